import { InvalidArgumentError } from './errors.js';
import { show } from './show.js';
import { suggest } from './suggest.js';

export function invalid(what: string, expected: string, given: unknown): InvalidArgumentError {
  return new InvalidArgumentError(`${what} must be ${expected}; got ${show(given)}.`);
}

/** Unlike `instanceof`, this knows a date from another realm. */
export function isDate(value: unknown): value is Date {
  return (
    value instanceof Date || (typeof value === 'object' && Object.prototype.toString.call(value) === '[object Date]')
  );
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Refuses unknown keys too: a misspelt `timezone` that was ignored would run at the wrong hour. */
export function checkOptions(what: string, options: unknown, allowed: readonly string[]): void {
  if (!isRecord(options) || isDate(options)) throw invalid(`The options of ${what}`, 'an object', options);
  for (const key in options) {
    if (!allowed.includes(key) && Object.hasOwn(options, key)) {
      throw new InvalidArgumentError(`${what} has no option ${show(key)}. ${suggest(key, allowed)}`);
    }
  }
}

export function checkChoice<Choice extends string>(what: string, value: unknown, choices: readonly Choice[]): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw invalid(what, `one of ${choices.map(show).join(', ')}`, value);
}

export function checkInteger(what: string, value: unknown, min = 1, max = Infinity): number {
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= min && value <= max) return value;
  throw invalid(what, `a whole number ${max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`}`, value);
}

/** A positive whole number, where `Infinity` or nothing means no limit. */
export function checkLimit(what: string, value: unknown): number {
  return value === undefined || value === Infinity ? Infinity : checkInteger(what, value);
}

export function checkFactor(what: string, value: unknown): number {
  if (typeof value === 'number' && Number.isFinite(value) && value >= 1) return value;
  throw invalid(what, 'a number of at least 1', value);
}

export function checkBoolean(what: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw invalid(what, 'true or false', value);
}

export function checkName(what: string, value: unknown): string {
  if (typeof value === 'string' && value !== '') return value;
  throw invalid(what, 'a non-empty string', value);
}

function tagOf(value: unknown): unknown {
  return (value as { [Symbol.toStringTag]?: unknown } | null | undefined)?.[Symbol.toStringTag];
}

export function checkFunction(what: string, value: unknown): void {
  if (typeof value !== 'function') throw invalid(what, 'a function', value);
  const tag = tagOf(value);
  if (tag !== 'GeneratorFunction' && tag !== 'AsyncGeneratorFunction') return;
  throw new InvalidArgumentError(
    `${what} is a generator function, and calling one does not run its body. Remove the *, and use async and await.`,
  );
}

export function isGenerator(value: unknown): boolean {
  const tag = tagOf(value);
  return tag === 'Generator' || tag === 'AsyncGenerator';
}

export function hasMethod(value: unknown, name: string): boolean {
  return typeof (value as Record<string, unknown> | null | undefined)?.[name] === 'function';
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}
