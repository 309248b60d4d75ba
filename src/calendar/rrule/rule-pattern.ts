// The search for a rule's times on a wall clock with no zone, before COUNT and UNTIL.
import { firstDayOfMonth, yearOfDay } from '../../time/civil.js';
import { indexOfFirstFrom } from '../../time/sorted.js';
import { SECONDS_PER_DAY } from '../../time/units.js';
import type { TimesOfDay } from '../search.js';
import { daysOf, LAST_DAY, LAST_YEAR, type RuleDays, yearShape } from './rule-days.js';
import type { Rule } from './rule-parts.js';
import { type Periods, periodsOf, SECONDS_IN } from './rule-periods.js';

const FIRST_DAY = firstDayOfMonth(1, 1);
/** The calendar repeats after this many days. */
const FOUR_CENTURIES = 146_097;

const startOfYear = (year: number): number => firstDayOfMonth(year, 1) * SECONDS_PER_DAY;

export class RulePattern implements TimesOfDay {
  readonly hours: TimesOfDay['hours'];
  readonly minutes: TimesOfDay['minutes'];
  readonly neverRepeats: boolean;
  private readonly days: RuleDays;
  private readonly periods: Periods;

  /** @param rule - With its implied parts. */
  constructor(rule: Rule, startSecond: number) {
    // Across a clock change, the rule does what cron text with the same times would do.
    const step = (SECONDS_IN[rule.frequency] ?? Infinity) * rule.interval;
    const isEveryHour = rule.hours.length === 0 ? step <= 3600 : rule.hours.length === 24;
    this.hours = { isFull: isEveryHour };
    this.minutes = { isSweep: step < 3600 && rule.minutes.length === 0 };
    // COUNT names an exact list of times, and an extra one in a repeated hour would push the last off it.
    this.neverRepeats = rule.count !== null;
    this.days = daysOf(rule);
    this.periods = periodsOf(rule, this.days, startSecond);
  }

  /** The first wall second that is `from` or later. It is `Infinity` if there is none, or none within `maxDays` tries. */
  next(from: number, maxDays = FOUR_CENTURIES): number {
    let day = Math.max(Math.floor(from / SECONDS_PER_DAY), FIRST_DAY);
    for (let tried = 0; tried < maxDays && day <= LAST_DAY; tried++) {
      const allowed = this.days.from(day);
      if (allowed === Infinity) break;
      day = this.periods.dayFrom(allowed);
      if (day !== allowed) continue;
      const times = this.periods.timesOn(day);
      const time = times[indexOfFirstFrom(times, from - day * SECONDS_PER_DAY)];
      if (time !== undefined) return day * SECONDS_PER_DAY + time;
      day++;
    }
    return Infinity;
  }

  /** Counts up to `max` wall seconds from `from` and before `end`, a day at a time, and gives the last that it counted. */
  count(from: number, end: number, max: number): { count: number; last: number } {
    let count = 0;
    let last = from;
    for (let wall = this.next(from); wall < end && count < max; wall = this.next(last + 1)) {
      const day = Math.floor(wall / SECONDS_PER_DAY);
      const midnight = day * SECONDS_PER_DAY;
      const times = this.periods.timesOn(day);
      const first = indexOfFirstFrom(times, wall - midnight);
      const taken = Math.min(indexOfFirstFrom(times, end - midnight) - first, max - count);
      count += taken;
      last = midnight + (times[first + taken - 1] ?? 0);
    }
    return { count, last };
  }

  /** The wall second that is number `nth` from `from` on, or `Infinity`. Years that are alike are counted only once. */
  nth(from: number, nth: number): number {
    const countsByKind = new Map<number, number>();
    let left = nth;
    for (let wall = this.next(from); wall !== Infinity;) {
      const year = yearOfDay(Math.floor(wall / SECONDS_PER_DAY));
      const end = startOfYear(year + 1);
      // BYSETPOS may count in a week that reaches into a neighbouring year. The first year is not a whole one.
      const kind = left === nth ? -1 : this.periods.phaseOn(firstDayOfMonth(year, 1)) * 28 + yearShape(year, true);
      const count = countsByKind.get(kind) ?? this.count(wall, end, left).count;
      if (count >= left) return this.count(wall, end, left).last;
      countsByKind.set(kind, count);
      left -= count;
      wall = year === LAST_YEAR ? Infinity : this.next(end);
    }
    return Infinity;
  }
}
