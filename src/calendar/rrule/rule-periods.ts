// FREQ and INTERVAL choose periods, such as every second week. BYHOUR, BYMINUTE, BYSECOND and BYSETPOS choose times in them.
import { BoundedCache } from '../../time/bounded-cache.js';
import { firstDayOfMonth, monthOfDay, yearOfDay } from '../../time/civil.js';
import { sortedSet } from '../../time/sorted.js';
import { SECONDS_PER_DAY } from '../../time/units.js';
import { LAST_YEAR, type RuleDays } from './rule-days.js';
import type { Frequency, Rule } from './rule-parts.js';

export interface Periods {
  /** The first day, from `day` on, that a chosen period touches. */
  dayFrom(day: number): number;
  /** The rule's times on such a day, if its day parts allow that day: seconds from midnight, in order. */
  timesOn(day: number): readonly number[];
  /** How far this day is from the next chosen period. Years of one shape that start at one phase have the same times. */
  phaseOn(day: number): number;
}

/** The frequencies that are shorter than a day. */
export const SECONDS_IN: Partial<Record<Frequency, number>> = { SECONDLY: 1, MINUTELY: 60, HOURLY: 3600 };

const modulo = (value: number, divisor: number): number => ((value % divisor) + divisor) % divisor;

function combine(hours: readonly number[], minutes: readonly number[], seconds: readonly number[]): number[] {
  const times: number[] = [];
  for (const hour of hours)
    for (const minute of minutes) for (const second of seconds) times.push(hour * 3600 + minute * 60 + second);
  return times;
}

/** Those of `times` that BYSETPOS picks, where they come after `before` others in a period that has `total`. */
function pick(times: readonly number[], positions: readonly number[], before: number, total: number): number[] {
  return sortedSet(positions.flatMap((nth) => times[(nth > 0 ? nth - 1 : total + nth) - before] ?? []));
}

/** Numbers the days, weeks, months or years in order. */
interface Numbering {
  numberOf(day: number): number;
  firstDayOf(number: number): number;
}

function byDays(length: number, firstOfZero: number): Numbering {
  return {
    numberOf: (day) => Math.floor((day - firstOfZero) / length),
    firstDayOf: (number) => number * length + firstOfZero,
  };
}

function byMonths(length: number): Numbering {
  return {
    numberOf(day) {
      const year = yearOfDay(day);
      return Math.floor((year * 12 + monthOfDay(day, year) - 1) / length);
    },
    firstDayOf: (number) =>
      firstDayOfMonth(Math.min(Math.floor((number * length) / 12), LAST_YEAR + 1), ((number * length) % 12) + 1),
  };
}

const FIRST_SUNDAY = 3;

function numberingOf({ frequency, weekStart }: Rule): Numbering {
  if (frequency === 'DAILY') return byDays(1, 0);
  if (frequency === 'WEEKLY') return byDays(7, FIRST_SUNDAY + weekStart);
  return byMonths(frequency === 'MONTHLY' ? 1 : 12);
}

const timesKey = ({ hours, minutes, seconds }: Rule): string => `${hours.join()};${minutes.join()};${seconds.join()}`;
// A list may hold every second of a day, so rules share them.
const sharedTimes = /* @__PURE__ */ new BoundedCache(256, (_, rule: Rule) =>
  combine(rule.hours, rule.minutes, rule.seconds),
);

/** Periods of a day or longer. */
class LongPeriods implements Periods {
  private readonly numbering: Numbering;
  private readonly first: number;
  private readonly times: readonly number[];
  private readonly picked = new Map<number, readonly number[]>();

  constructor(
    private readonly rule: Rule,
    private readonly days: RuleDays,
    startDay: number,
  ) {
    this.numbering = numberingOf(rule);
    this.first = this.numbering.numberOf(startDay);
    this.times = sharedTimes.get(timesKey(rule), rule);
  }

  dayFrom(day: number): number {
    const ahead = this.phaseOn(day);
    return ahead === 0 ? day : this.numbering.firstDayOf(this.numbering.numberOf(day) + ahead);
  }

  phaseOn(day: number): number {
    return modulo(this.first - this.numbering.numberOf(day), this.rule.interval);
  }

  timesOn(day: number): readonly number[] {
    const { rule, times, numbering, days } = this;
    if (rule.positions.length === 0) return times;
    const number = numbering.numberOf(day);
    const start = numbering.firstDayOf(number);
    const [before, total] = [days.count(start, day), days.count(start, numbering.firstDayOf(number + 1))];
    const key = total * 366 + before;
    let picked = this.picked.get(key);
    if (!picked)
      this.picked.set(key, (picked = pick(times, rule.positions, before * times.length, total * times.length)));
    return picked;
  }
}

// For each rule, a day's times by the start of that day's first period. Together they hold each second of a day once at most.
const sharedTables = /* @__PURE__ */ new BoundedCache(256, () => new Map<number, readonly number[]>());

/** Hours, minutes or seconds. A part for a longer unit leaves periods out, and one for a shorter unit fills them. */
class ShortPeriods implements Periods {
  private readonly step: number;
  private readonly first: number;
  private readonly table: Map<number, readonly number[]>;
  /** The times in each period, from its start. */
  private readonly offsets: readonly number[];

  constructor(
    private readonly rule: Rule,
    private readonly length: number,
    startSecond: number,
  ) {
    this.step = length * rule.interval;
    this.first = startSecond - modulo(startSecond, length);
    this.table = sharedTables.get(`${length};${this.step};${timesKey(rule)};${rule.positions.join()}`);
    const filling = combine([0], length > 60 ? rule.minutes : [0], length > 1 ? rule.seconds : [0]);
    this.offsets = rule.positions.length === 0 ? filling : pick(filling, rule.positions, 0, filling.length);
  }

  dayFrom(day: number): number {
    return day + Math.floor(this.phaseOn(day) / SECONDS_PER_DAY);
  }

  timesOn(day: number): readonly number[] {
    const phase = this.phaseOn(day);
    let times = this.table.get(phase);
    if (!times) this.table.set(phase, (times = this.expand(phase)));
    return times;
  }

  /** In seconds, from this day's midnight. */
  phaseOn(day: number): number {
    return modulo(this.first - day * SECONDS_PER_DAY, this.step);
  }

  private expand(phase: number): number[] {
    const { hours, minutes, seconds } = this.rule;
    const [fillsMinutes, fillsSeconds] = [this.length > 60, this.length > 1];
    const allows = (values: readonly number[], value: number): boolean => values.length === 0 || values.includes(value);
    const times: number[] = [];
    for (let start = phase; start < SECONDS_PER_DAY; start += this.step) {
      if (!allows(hours, Math.floor(start / 3600))) continue;
      if (!fillsMinutes && !allows(minutes, Math.floor(start / 60) % 60)) continue;
      if (!fillsSeconds && !allows(seconds, start % 60)) continue;
      for (const offset of this.offsets) times.push(start + offset);
    }
    return times;
  }
}

/** @param rule - With its implied parts. */
export function periodsOf(rule: Rule, days: RuleDays, startSecond: number): Periods {
  const length = SECONDS_IN[rule.frequency];
  return length === undefined
    ? new LongPeriods(rule, days, Math.floor(startSecond / SECONDS_PER_DAY))
    : new ShortPeriods(rule, length, startSecond);
}
