import { invalid } from '../errors/checks.js';
import { firstDayOfMonth, isRealDate } from './civil.js';
import { toIso } from './instant.js';
import { sortedSet } from './sorted.js';
import { DAY } from './units.js';

/** Reads `'2027-12-24'` as days from 1970-01-01. A `Date` is refused, since its day depends on a zone. */
export function toDayNumber(what: string, date: unknown): number {
  const parts = typeof date === 'string' ? /^(\d{4})-(\d\d)-(\d\d)$/.exec(date.trim()) : null;
  const [, year = 0, month = 0, day = 0] = parts?.map(Number) ?? [];
  if (isRealDate(year, month, day)) return firstDayOfMonth(year, month) + day - 1;
  throw invalid(what, "a real date written as '2027-12-24'", date);
}

/** In order, less repeats. */
export function toDayNumbers(what: string, dates: readonly unknown[]): number[] {
  return sortedSet(Array.from(dates, (date, index) => toDayNumber(`${what}[${index}]`, date)));
}

export function formatDay(day: number): string {
  return toIso(day * DAY).slice(0, 10);
}
