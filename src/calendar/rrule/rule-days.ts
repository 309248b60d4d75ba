// The days that a rule's BYDAY, BYMONTHDAY, BYYEARDAY, BYWEEKNO and BYMONTH allow. rrule-temporal expands them.
import { type LibraryRule, readRule } from '#rrule-temporal';
import { BoundedCache } from '../../time/bounded-cache.js';
import { firstDayOfMonth, monthLength, weekdayOfDay, yearOfDay } from '../../time/civil.js';
import { indexOfFirstFrom } from '../../time/sorted.js';
import { DAY } from '../../time/units.js';
import { type Rule, WEEKDAY_CODES } from './rule-parts.js';

export const LAST_YEAR = 9999;
export const LAST_DAY = firstDayOfMonth(LAST_YEAR + 1, 1) - 1;
const ALL_MONTHS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];

/**
 * Years of one shape have the same days, so each shape is expanded once, and a rule that matches no day is soon known.
 * Week numbers also depend on whether the year before or after is a leap year.
 */
function yearShape(year: number, countsWeeks: boolean): number {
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

export class RuleDays {
  private readonly rule: LibraryRule;
  private readonly countsWeeks: boolean;
  private readonly daysByShape: (readonly number[] | undefined)[] = [];
  /** A search mostly stays in one year. */
  private lastYear: Year = { first: 0, end: 0, days: [] };

  constructor(parts: string) {
    this.rule = readRule(`DTSTART:19980101T000000Z\nRRULE:FREQ=YEARLY${parts}`);
    this.countsWeeks = parts.includes('BYWEEKNO');
  }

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
    // The calendar repeats every 400 years.
    const days = (this.daysByShape[yearShape(year, this.countsWeeks)] ??= this.expand(2000 + (year % 400)));
    return (this.lastYear = { first: firstDayOfMonth(year, 1), end: firstDayOfMonth(year + 1, 1), days });
  }

  private expand(year: number): number[] {
    const [start, end] = [Date.UTC(year, 0), Date.UTC(year + 1, 0)];
    // A year's first and last days may be in the weeks of its neighbours, which the library expands with those years.
    const margin = this.countsWeeks ? 366 * DAY : 0;
    return this.rule
      .between(new Date(start - margin), new Date(end + margin), true)
      .filter(({ epochMilliseconds }) => epochMilliseconds >= start && epochMilliseconds < end)
      .map(({ epochMilliseconds }) => (epochMilliseconds - start) / DAY);
  }
}

const shared = /* @__PURE__ */ new BoundedCache(512, (parts) => new RuleDays(parts));

/** The day parts of a rule of any frequency, restated as a yearly rule. Rules that have the same ones share them. */
export function daysOf({ frequency, weekdays, monthDays, yearDays, weeks, months, weekStart }: Rule): RuleDays {
  // In a yearly rule, 1MO is the first Monday of each month only if there is a BYMONTH.
  const countsInMonths = frequency === 'MONTHLY' && months.length === 0 && weekdays.some(({ nth }) => nth !== 0);
  const namesNoDay = weekdays.length + monthDays.length + yearDays.length === 0;
  const lists = {
    BYDAY: namesNoDay
      ? WEEKDAY_CODES
      : weekdays.map(({ weekday, nth }) => `${nth || ''}${WEEKDAY_CODES[weekday] ?? ''}`),
    BYMONTHDAY: monthDays,
    BYYEARDAY: yearDays,
    BYWEEKNO: weeks,
    BYMONTH: countsInMonths ? ALL_MONTHS : months,
    WKST: weeks.length === 0 ? [] : [WEEKDAY_CODES[weekStart]],
  };
  const parts = Object.entries(lists).map(([name, values]) => (values.length === 0 ? '' : `;${name}=${values.join()}`));
  return shared.get(parts.join(''));
}
