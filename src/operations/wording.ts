// The library's errors are written for programmers. This puts them in the terms of the page or of the command.
import { TickwrightError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';

/** For each option or call that an error may offer as its cure, the words to use in its place. */
export type CureWords = Readonly<Partial<Record<string, string>>>;

export function wordError(error: unknown, cureWords: CureWords): string {
  if (!(error instanceof TickwrightError) || error.cure === undefined) return messageOf(error);
  const { name, words } = error.cure;
  return error.message.split(words).join(cureWords[name] ?? words);
}
