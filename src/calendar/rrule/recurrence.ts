// The instants of one event: those of its rules and of RDATE, less those of EXDATE.
import type { Start } from '../../time/local-time.js';
import { indexOfFirstFrom, sortedSet } from '../../time/sorted.js';
import { DAY } from '../../time/units.js';
import { dayAt, instantOf, wallAt } from '../../time/wall.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import type { DateValue } from './date-values.js';
import type { EventTimes } from './event-times.js';
import { LastAnswer } from './last-answer.js';
import { type Rule, withImpliedParts } from './rule-parts.js';
import { RuleSlots } from './rule-slots.js';
import type { ZoneIds } from './zone-ids.js';

/** The times of one RRULE line. */
export interface Series {
  /** With its implied parts. */
  readonly rule: Rule;
  /** The last instant that the rule may give, by its UNTIL. */
  readonly until: number;
  readonly slots: RuleSlots;
}

/** An event's times, as instants. */
interface Resolved {
  readonly start: Start;
  /** That of the start. */
  readonly zone: Zone;
  readonly rules: readonly Omit<Series, 'slots'>[];
  readonly added: readonly number[];
  readonly excludedTimes: Iterable<number>;
  readonly excludedDays: Iterable<number>;
  readonly wholeDays: number;
}

export class Recurrence {
  readonly start: Start;
  readonly zone: Zone;
  readonly series: readonly Series[];
  readonly added: readonly number[];
  readonly excludedTimes: ReadonlySet<number>;
  readonly excludedDays: ReadonlySet<number>;
  readonly wholeDays: number;
  private readonly slots = new LastAnswer((time) => this.search(time));

  constructor({ start, zone, rules, added, excludedTimes, excludedDays, wholeDays }: Resolved) {
    this.start = start;
    this.zone = zone;
    this.series = rules.map(({ rule, until }) => ({ rule, until, slots: new RuleSlots(rule, zone, start, until) }));
    this.added = sortedSet(added);
    this.excludedTimes = new Set(excludedTimes);
    this.excludedDays = new Set(excludedDays);
    this.wholeDays = wholeDays;
  }

  /** The first instant strictly after `time`, or `Infinity`. */
  after(time: number): number {
    return this.slots.after(time);
  }

  private search(time: number): number {
    for (;;) {
      let slot = this.added[indexOfFirstFrom(this.added, time + 1)] ?? Infinity;
      for (const { slots } of this.series) slot = Math.min(slot, slots.after(time) ?? Infinity);
      if (slot === Infinity) return slot;
      const day = this.excludedDays.size === 0 ? NaN : dayAt(this.zone, slot);
      if (this.excludedDays.has(day)) time = Math.max(slot, instantOf(this.zone, (day + 1) * DAY) - 1);
      else if (this.excludedTimes.has(slot)) time = slot;
      else return slot;
    }
  }

  /** Its instants that are written out, and not left out again. */
  listed(): number[] {
    const isExcluded = (time: number): boolean =>
      this.excludedTimes.has(time) || (this.excludedDays.size > 0 && this.excludedDays.has(dayAt(this.zone, time)));
    return this.added.filter((time) => !isExcluded(time));
  }

  /** The same event, with each instant replaced by what this zone's clocks show then. */
  onWallClockOf(zone: Zone): Recurrence {
    const wall = (time: number): number => (time === Infinity ? time : wallAt(zone, time));
    return new Recurrence({
      start: { time: this.start.wall, wall: this.start.wall },
      zone: toZone('UTC'),
      rules: this.series.map(({ rule, until }) => ({ rule, until: wall(until) })),
      added: this.added.map(wall),
      excludedTimes: Array.from(this.excludedTimes, wall),
      excludedDays: this.excludedDays,
      wholeDays: this.wholeDays,
    });
  }
}

/** @param zone - That of the start. Floating times and dates are in it. */
export function recurrenceOf(times: EventTimes, start: Start, zone: Zone, zones: ZoneIds): Recurrence {
  const instant = ({ zoneId, wall }: DateValue, shift = 0): number =>
    instantOf(zoneId === null ? zone : zones.get(zoneId), wall + shift);
  const lastAllowed = ({ until }: Rule): number =>
    until === null ? Infinity : until.isDate ? instant(until, DAY) - 1 : instant(until);
  const timeOfDay = start.wall - Math.floor(start.wall / DAY) * DAY;
  const extra = times.added.map((value) => instant(value, value.isDate ? timeOfDay : 0));
  // An all-day occurrence may be named by its midnight in any zone, or by that instant in UTC.
  const dayOf = (value: DateValue): number => {
    if (value.zoneId !== 'UTC') return Math.floor(value.wall / DAY);
    const local = wallAt(zone, value.wall);
    return local % DAY === 0 ? local / DAY : Math.round(value.wall / DAY);
  };
  const isDay = ({ isDate }: DateValue): boolean => isDate || (times.wholeDays > 0 && times.start?.isDate === true);
  return new Recurrence({
    start,
    zone,
    rules: times.rules.map((rule) => ({ rule: withImpliedParts(rule, start.wall), until: lastAllowed(rule) })),
    added: times.rules.length > 0 ? extra : [start.time, ...extra],
    excludedTimes: times.excluded.filter((value) => !isDay(value)).map((value) => instant(value)),
    excludedDays: times.excluded.filter(isDay).map(dayOf),
    wholeDays: times.wholeDays,
  });
}
