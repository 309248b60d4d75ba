// The days that a rule's BYDAY, BYMONTHDAY, BYYEARDAY, BYWEEKNO and BYMONTH allow.
import { BoundedCache } from '../../time/bounded-cache.js';
import { firstDayOfMonth, monthLength, weekdayOfDay, yearOfDay } from '../../time/civil.js';
import { indexOfFirstFrom } from '../../time/sorted.js';
import type { Rule } from './rule-parts.js';

export const LAST_YEAR = 9999;
export const LAST_DAY = firstDayOfMonth(LAST_YEAR + 1, 1) - 1;

/**
 * Years of one shape have the same days, so each shape is expanded once, and a rule that matches no day is soon known.
 * Week numbers also depend on whether the year before or after is a leap year.
 */
export function yearShape(year: number, countsWeeks: boolean): number {
  const isLeap = (offset: number): boolean => monthLength(year + offset, 2) === 29;
  const leap = isLeap(0) ? 1 : !countsWeeks ? 0 : isLeap(-1) ? 2 : isLeap(1) ? 3 : 0;
  return leap * 7 + weekdayOfDay(firstDayOfMonth(year, 1));
}

interface Year {
  readonly first: number;
  /** The first day of the next. */
  readonly end: number;
  /** The allowed days, counted from `first`. */
  readonly days: readonly number[];
}

/** Whether a list of places is empty, or has this one of `count`, counted from either end. */
function hasPlace(places: ReadonlySet<number>, index: number, count: number, unit = 1): boolean {
  const fromStart = Math.floor(index / unit) + 1;
  const fromEnd = -Math.floor((count - 1 - index) / unit) - 1;
  return places.size === 0 || places.has(fromStart) || places.has(fromEnd);
}

const yearLength = (year: number): number => firstDayOfMonth(year + 1, 1) - firstDayOfMonth(year, 1);

/** The allowed days of a year, counted from its first. */
function expand(rule: Rule, year: number): number[] {
  const [monthDays, yearDays, weeks] = [new Set(rule.monthDays), new Set(rule.yearDays), new Set(rule.weeks)];
  const nthsByWeekday = new Map<number, Set<number>>();
  for (const { weekday, nth } of rule.weekdays)
    nthsByWeekday.set(weekday, (nthsByWeekday.get(weekday) ?? new Set<number>()).add(nth));
  const first = firstDayOfMonth(year, 1);
  const length = yearLength(year);

  const isWeekday = (day: number, dayOfMonth: number, daysInMonth: number): boolean => {
    const nths = nthsByWeekday.get(weekdayOfDay(day));
    if (nths === undefined || nths.has(0)) return nths !== undefined || nthsByWeekday.size === 0;
    return countsInMonths(rule) ? hasPlace(nths, dayOfMonth, daysInMonth, 7) : hasPlace(nths, day - first, length, 7);
  };
  // A week belongs to the year that has its fourth day.
  const isInWeeks = (day: number): boolean => {
    const fourth = day - ((weekdayOfDay(day) - rule.weekStart + 7) % 7) + 3;
    const owner = yearOfDay(fourth);
    return hasPlace(weeks, fourth - firstDayOfMonth(owner, 1), yearLength(owner), 7);
  };

  const days: number[] = [];
  for (let month = 1; month <= 12; month++) {
    if (rule.months.length > 0 && !rule.months.includes(month)) continue;
    const daysInMonth = monthLength(year, month);
    for (let index = 0, day = firstDayOfMonth(year, month); index < daysInMonth; index++, day++) {
      const isDate = hasPlace(monthDays, index, daysInMonth) && hasPlace(yearDays, day - first, length);
      if (isDate && isWeekday(day, index, daysInMonth) && (weeks.size === 0 || isInWeeks(day))) days.push(day - first);
    }
  }
  return days;
}

/** In a yearly rule, 1MO is the first Monday of each month only if there is a BYMONTH. */
function countsInMonths({ frequency, months }: Rule): boolean {
  return frequency === 'MONTHLY' || months.length > 0;
}

export class RuleDays {
  private readonly daysByShape: (readonly number[] | undefined)[] = [];
  /** A search mostly stays in one year. */
  private lastYear: Year = { first: 0, end: 0, days: [] };

  constructor(private readonly rule: Rule) {}

  /** The first allowed day that is `day` or later, or `Infinity`. */
  from(day: number): number {
    while (day <= LAST_DAY) {
      const { first, end, days } = this.yearAt(day);
      const found = days[indexOfFirstFrom(days, day - first)];
      if (found !== undefined) return first + found;
      day = end;
    }
    return Infinity;
  }

  /** How many allowed days there are from `start` up to, but not including, `end`. */
  count(start: number, end: number): number {
    let count = 0;
    for (let day = start; day < end;) {
      const year = this.yearAt(day);
      count += indexOfFirstFrom(year.days, end - year.first) - indexOfFirstFrom(year.days, start - year.first);
      day = year.end;
    }
    return count;
  }

  private yearAt(day: number): Year {
    if (day >= this.lastYear.first && day < this.lastYear.end) return this.lastYear;
    const year = yearOfDay(day);
    const days = (this.daysByShape[yearShape(year, this.rule.weeks.length > 0)] ??= expand(this.rule, year));
    return (this.lastYear = { first: firstDayOfMonth(year, 1), end: firstDayOfMonth(year + 1, 1), days });
  }
}

const shared = /* @__PURE__ */ new BoundedCache(512, (_, rule: Rule) => new RuleDays(rule));

/** Rules that have the same day parts share them. */
export function daysOf(rule: Rule): RuleDays {
  const { weekdays, monthDays, yearDays, weeks, months, weekStart } = rule;
  return shared.get(
    JSON.stringify([weekdays, monthDays, yearDays, weeks, months, weekStart, countsInMonths(rule)]),
    rule,
  );
}
