// Errors in the terms of the page: its fields and its buttons.
import { TickwrightError } from '../errors/errors.js';
import { formatPath } from '../errors/path.js';
import { type CureWords, wordError } from '../operations/wording.js';

const CURES: CureWords = {
  replace: '',
  force: 'tick "Include slots that history no longer covers" under "Backfill"',
  runNow: 'use "Run now"',
  dialect: 'choose under "Syntax" whose text it is',
  dayRule: 'Under "Day of month and day of week", choose "and" if a day must match both, or "or" if one is enough',
};

/** These belong to one field, whichever was being read. */
const FIELD_BY_CODE: Partial<Record<string, string>> = {
  ERR_DUPLICATE_JOB: 'Name',
  ERR_INVALID_TIME_ZONE: 'Time zone',
};

/** The keys that the editor puts around what was typed, which the operator has never seen. */
const EDITOR_KEYS: readonly unknown[] = ['every', 'timer'];

const fields = new WeakMap<TickwrightError, string>();

export function forThePage(error: TickwrightError): string {
  const { code, path = [] } = error;
  const message = wordError(error, CURES);
  const field = fields.get(error);
  if (field === undefined || code === 'ERR_STORAGE') return message;
  const hidden = path.length === 1 && EDITOR_KEYS.includes(path[0]) ? `${formatPath(path)}: ` : '';
  return `${FIELD_BY_CODE[code] ?? field}: ${message.slice(hidden.length)}`;
}

/** Has an error in the work name the field that it came from. */
export async function inField<Result>(field: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof TickwrightError && !fields.has(error)) fields.set(error, field);
    throw error;
  }
}
