import { checkName, invalid } from '../../errors/checks.js';
import type { Option } from '../../runs/option-table.js';

const MAX_NAME_LENGTH = 200;

/** Control characters would forge lines in a log, and half a surrogate pair does not survive storage. */
export function hasForbiddenCharacter(text: string): boolean {
  return /[\p{Cc}\p{Cs}]/u.test(text);
}

/** For the name of a job, a handler, a limit or a tenant. */
export function checkJobName(what: string, name: unknown): string {
  const text = checkName(what, name);
  if (text.length <= MAX_NAME_LENGTH && !hasForbiddenCharacter(text)) return text;
  throw invalid(what, `at most ${MAX_NAME_LENGTH} characters, with no control characters or unpaired surrogates`, name);
}

export const NAME_OPTION: Option<string | null> = { shape: { type: 'text' }, fallback: null, read: checkJobName };
