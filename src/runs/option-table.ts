// An option is declared once, with its check, its default and the shape that a settings file allows.
import { checkBoolean, checkChoice, checkFactor, checkInteger, checkOptions, invalid } from '../errors/checks.js';
import type { Shape } from '../policies/shape.js';
import { toDelay, toInterval } from '../time/duration.js';

export interface Option<Value> {
  readonly shape: Shape;
  /** Undefined if the option must be given. */
  readonly fallback: Value | undefined;
  read(what: string, given: unknown): Value;
}

export type OptionTable = Readonly<Record<string, Option<unknown>>>;

/** The options of a table, checked, with defaults filled in and durations in milliseconds. */
export type ValuesOf<Table> = {
  readonly [Name in keyof Table]: Table[Name] extends Option<infer Value> ? Value : never;
};

export function readOptions<Table extends OptionTable>(table: Table, given: object, prefix = ''): ValuesOf<Table> {
  const values: Record<string, unknown> = {};
  for (const [name, option] of Object.entries(table)) {
    const value = (given as Record<string, unknown>)[name];
    const isLeftOut = value === undefined && option.fallback !== undefined;
    values[name] = isLeftOut ? option.fallback : option.read(prefix + name, value);
  }
  return values as ValuesOf<Table>;
}

export function flag(fallback: boolean): Option<boolean> {
  return { shape: { type: 'boolean' }, fallback, read: checkBoolean };
}

export function count(fallback?: number, min = 1): Option<number> {
  return { shape: { type: 'integer', min }, fallback, read: (what, given) => checkInteger(what, given, min) };
}

export function factor(fallback: number): Option<number> {
  return { shape: { type: 'factor' }, fallback, read: checkFactor };
}

export function delay(fallback: number): Option<number> {
  return { shape: { type: 'delay' }, fallback, read: toDelay };
}

export function interval(): Option<number | null> {
  return { shape: { type: 'interval' }, fallback: null, read: toInterval };
}

export function choice<Choice extends string>(choices: readonly Choice[], fallback: Choice): Option<Choice> {
  return { shape: { type: 'choice', choices }, fallback, read: (what, given) => checkChoice(what, given, choices) };
}

/** An object of further options, which is null if it is left out. */
export function nested<Table extends OptionTable>(table: Table, example: string): Option<ValuesOf<Table> | null> {
  const names = Object.keys(table);
  const fields = Object.fromEntries(Object.entries(table).map(([name, { shape }]) => [name, shape]));
  return {
    shape: { type: 'object', fields, required: names.filter((name) => table[name]?.fallback === undefined) },
    fallback: null,
    read(what, given) {
      if (typeof given !== 'object' || given === null) throw invalid(what, `an object such as ${example}`, given);
      checkOptions(what, given, names);
      return readOptions(table, given, `${what}.`);
    },
  };
}
