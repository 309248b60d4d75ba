import { restrictsDays } from './cron-text.js';
import type { DayTerm } from './day-terms.js';

/** A month's length (28 to 31) and first weekday decide every day term, so there are 28 shapes of month. */
export function monthShape(length: number, firstWeekday: number): number {
  return (length - 28) * 7 + firstWeekday;
}

function nearestWeekday(day: number, length: number, firstWeekday: number): number {
  const weekday = (firstWeekday + day - 1) % 7;
  if (weekday === 6) return day === 1 ? 3 : day - 1;
  if (weekday === 0) return day === length ? day - 2 : day + 1;
  return day;
}

function daysOfTerm(term: DayTerm, length: number, firstWeekday: number): number[] {
  if (term.type === 'dateOrLast') return [Math.min(term.day, length)];
  if (term.type === 'date' || term.type === 'fromEnd') {
    const day = term.type === 'date' ? term.day : length - term.daysBefore;
    if (day < 1 || day > length) return [];
    return [term.nearestWeekday ? nearestWeekday(day, length, firstWeekday) : day];
  }
  const days: number[] = [];
  for (let day = 1 + ((term.weekday - firstWeekday + 7) % 7); day <= length; day += 7) days.push(day);
  if (term.type === 'nthWeekday') return days.slice(term.nth - 1, term.nth);
  return term.type === 'lastWeekday' ? days.slice(-1) : days;
}

/** The days that a day-of-month or day-of-week field names, worked out for every shape of month. */
export class DaySet {
  /** False only for a lone `*` or `?`. */
  readonly isRestricted: boolean;
  /** The terms, less repeats. */
  readonly terms: readonly DayTerm[];
  private readonly bitsByShape: number[] = [];

  constructor(field: string, readTerm: (term: string) => DayTerm[]) {
    this.isRestricted = restrictsDays(field);
    const terms = (this.isRestricted ? field : '*').split(',').flatMap(readTerm);
    this.terms = [...new Map(terms.map((term) => [Object.values(term).join(), term])).values()];
    for (let length = 28; length <= 31; length++) {
      for (let firstWeekday = 0; firstWeekday < 7; firstWeekday++) {
        let bits = 0;
        for (const term of this.terms) for (const day of daysOfTerm(term, length, firstWeekday)) bits |= 1 << (day - 1);
        this.bitsByShape.push(bits);
      }
    }
  }

  /** Bit 0 is the first of the month. */
  bitsFor(shape: number): number {
    return this.bitsByShape[shape] ?? 0;
  }
}
