import { parse } from '#cron-parser';
import { BoundedCache } from '../time/bounded-cache.js';
import { badTerm, type FieldKind } from './field-kinds.js';

/** One item of a comma list. `to` is below `from` if the range wraps. */
export interface Range {
  readonly from: number;
  readonly to: number;
  readonly step: number;
}

const RANGE = /^(?:\*|(\d+|[A-Z]+)(?:-(\d+|[A-Z]+))?)(?:\/(\d+))?$/i;

/** The position of a full or three-letter name, or -1. */
export function indexOfName(names: readonly string[], word: string): number {
  const wanted = word.toLowerCase();
  return names.findIndex((name) => [name, name.slice(0, 3)].some((form) => form.toLowerCase() === wanted));
}

export function readValue(kind: FieldKind, term: string, word: string): number {
  if (/^\d+$/.test(word)) {
    const value = Number(word);
    if (value < kind.min || value > (kind.alias ?? kind.max)) throw badTerm(kind, term, 'is out of range');
    return value;
  }
  const index = indexOfName(kind.names ?? [], word);
  if (index < 0) throw badTerm(kind, term, kind.names ? `is not a known ${kind.label}` : 'is not valid');
  return kind.min + index;
}

/** @param text - The range, if it is only a part of the term that an error should name. */
export function readRange(kind: FieldKind, term: string, text = term): Range {
  const match = RANGE.exec(text);
  if (!match) throw badTerm(kind, term, term === '' ? 'is an empty item' : 'is not valid');
  const [, fromWord, toWord, stepWord] = match;

  const step = Number(stepWord ?? 1);
  const span = kind.max - kind.min + 1;
  if (step === 0) throw badTerm(kind, term, 'has a step of 0');
  if (step > span) {
    throw badTerm(kind, term, `steps further than the field's span of ${span}; for a longer interval use every()`);
  }
  if (fromWord === undefined) return { from: kind.min, to: kind.max, step };

  const written = readValue(kind, term, fromWord);
  const from = written === kind.alias ? kind.min : written;
  if (toWord === undefined) return { from, to: stepWord === undefined ? from : kind.max, step };
  const to = readValue(kind, term, toWord);
  return { from, to: to === written ? from : to, step };
}

// Every field's numbers fit in cron-parser's minute field, which adds no weekday or month rules of its own.
const expansions = /* @__PURE__ */ new BoundedCache<readonly number[]>(
  4096,
  (term) => parse(`${term} * * * *`).fields.minute.values,
);

function expand(from: number, to: number, step: number): readonly number[] {
  // A single value needs no expanding, so an expression with no range or step never has to load cron-parser.
  if (from === to) return [from];
  return from > to ? [] : expansions.get(`${from}-${to}/${step}`);
}

function everyValue({ min, max }: FieldKind): number[] {
  return Array.from({ length: max - min + 1 }, (_, index) => min + index);
}

/** The values of a standard term. cron-parser has no wrapping ranges, so one is read as two legs. */
export function valuesOfTerm(kind: FieldKind, term: string): readonly number[] {
  if (term === '*') return everyValue(kind);
  const { from, to, step } = readRange(kind, term);
  if (from <= to) return expand(from, to, step).map((value) => (value === kind.alias ? kind.min : value));
  const carry = (step - ((kind.max + 1 - from) % step)) % step;
  return [...expand(from, kind.max, step), ...expand(kind.min + carry, to, step)];
}
