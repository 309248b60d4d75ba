// The library's errors are written for programmers. These put them in terms of the page.
import { TickwrightError } from '../errors/errors.js';

const REWORDINGS: readonly (readonly [RegExp, string])[] = [
  [/, or pass replace: true/, ''],
  [/pass force: true/, 'tick "Include slots that history no longer covers"'],
  [/use runNow/, 'use "Run now"'],
  [/pass dialect: .*?\.(?=\s|$)/, 'choose under "Syntax" whose text it is.'],
  [/Give cron the option dayRule: 'and'/, 'Under "Day of month and day of week", choose "and"'],
  [/or dayRule: 'or'/, 'or "or"'],
  [/^(cron|calendar|every|timer): /, ''],
];

export function forThePage(message: string): string {
  return REWORDINGS.reduce((text, [words, others]) => text.replace(words, others), message);
}

/** Has an error in the work name the field that it came from. */
export async function inField<Result>(field: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof TickwrightError && error.code !== 'ERR_STORAGE') {
      const label = error.code === 'ERR_INVALID_TIME_ZONE' && field === 'Schedule' ? 'Time zone' : field;
      error.message = `${label}: ${forThePage(error.message)}`;
    }
    throw error;
  }
}
