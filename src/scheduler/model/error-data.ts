import { messageOf, withoutPasswords } from '../../errors/show.js';

/** What was thrown, as plain data. */
export interface ErrorData {
  name: string;
  message: string;
  code?: string;
  stack?: string;
  cause?: ErrorData;
  /** The parts of an `AggregateError`. */
  errors?: ErrorData[];
}

const MAX_TEXT = 4000;
// Causes and parts together, since they may be many.
const MAX_INNER = 10;

const tidy = (text: string): string => withoutPasswords(text.slice(0, 2 * MAX_TEXT)).slice(0, MAX_TEXT);

function contentsOf(thrown: unknown): string {
  const hasMessage = typeof (thrown as { message?: unknown } | null | undefined)?.message === 'string';
  if (hasMessage || typeof thrown !== 'object') return messageOf(thrown);
  return process.getBuiltinModule('node:util').inspect(thrown, { breakLength: Infinity, maxStringLength: MAX_TEXT });
}

/** It never throws, whatever it is given. */
export function toErrorData(thrown: unknown, seen = new Set<unknown>()): ErrorData {
  seen.add(thrown);
  try {
    const { name, code, stack, cause, errors } = Object(thrown) as Record<string, unknown>;
    const inner = (values: unknown[]): ErrorData[] =>
      values
        .slice(0, MAX_INNER)
        .flatMap((value) => (seen.size > MAX_INNER || seen.has(value) ? [] : toErrorData(value, seen)));
    const [causeData] = cause === undefined || cause === null ? [] : inner([cause]);
    return {
      name: typeof name === 'string' ? name.slice(0, 100) : 'Error',
      message: tidy(contentsOf(thrown)),
      ...(typeof code === 'string' && { code: code.slice(0, 100) }),
      ...(typeof stack === 'string' && { stack: tidy(stack) }),
      ...(causeData && { cause: causeData }),
      ...(Array.isArray(errors) && { errors: inner(errors) }),
    };
  } catch {
    return { name: 'Error', message: 'A value was thrown that cannot be read.' };
  }
}

/** The nearest thing to the original, for code in a process that did not see it thrown. */
export function fromErrorData({ cause, errors, stack, ...rest }: ErrorData): Error {
  const error = new Error(rest.message, cause && { cause: fromErrorData(cause) });
  return Object.assign(error, rest, { stack }, errors && { errors: errors.map(fromErrorData) });
}
