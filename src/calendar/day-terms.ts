import { badTerm, type FieldKind, MONTH_DAYS } from './field-kinds.js';
import { readValue, valuesOfTerm } from './terms.js';

/** One way of naming a day in a month. Weekdays count from Sunday, 0. */
export type DayTerm =
  | { readonly type: 'date'; readonly day: number; readonly nearestWeekday: boolean }
  | { readonly type: 'dateOrLast'; readonly day: number }
  | { readonly type: 'fromEnd'; readonly daysBefore: number; readonly nearestWeekday: boolean }
  | { readonly type: 'weekday'; readonly weekday: number }
  | { readonly type: 'nthWeekday'; readonly weekday: number; readonly nth: number }
  | { readonly type: 'lastWeekday'; readonly weekday: number };

export function readMonthDayTerm(term: string): DayTerm[] {
  const fromEnd = /^L(?:-(\d+))?(W)?$/i.exec(term);
  if (fromEnd) {
    const daysBefore = Number(fromEnd[1] ?? 0);
    if (daysBefore > 30) throw badTerm(MONTH_DAYS, term, 'counts back more than 30 days');
    return [{ type: 'fromEnd', daysBefore, nearestWeekday: fromEnd[2] !== undefined }];
  }
  const near = /^(\d+)W$/i.exec(term)?.[1];
  if (near !== undefined) return [{ type: 'date', day: readValue(MONTH_DAYS, term, near), nearestWeekday: true }];
  return valuesOfTerm(MONTH_DAYS, term).map((day) => ({ type: 'date', day, nearestWeekday: false }));
}

export function readWeekdayTerm(kind: FieldKind, term: string): DayTerm[] {
  const toWeekday = (value: number): number => (value - kind.min) % 7;
  const [, word, nthWord] = /^(\d+|[A-Z]{3,})(?:L|#(\d+))$/i.exec(term) ?? [];
  if (word === undefined)
    return valuesOfTerm(kind, term).map((value) => ({ type: 'weekday', weekday: toWeekday(value) }));

  const weekday = toWeekday(readValue(kind, term, word));
  if (nthWord === undefined) return [{ type: 'lastWeekday', weekday }];
  const nth = Number(nthWord);
  if (nth < 1 || nth > 5) throw badTerm(kind, term, 'must have 1 to 5 after the #');
  return [{ type: 'nthWeekday', weekday, nth }];
}
