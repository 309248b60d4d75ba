// Whole days, which are either listed or covered by the all-day events of a calendar.
import { listOf, rangesOf, runsOf } from '../../calendar/english.js';
import type { Calendar } from '../../calendar/rrule/calendar.js';
import { invalid } from '../../errors/checks.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { formatDay, toDayNumbers } from '../../time/dates.js';
import { DAY } from '../../time/units.js';
import { dayAt, instantOf } from '../../time/wall.js';
import type { Zone } from '../../time/zone.js';
import { Schedule } from '../built-in.js';
import type { ISchedule } from '../interfaces.js';
import type { PolicyData } from '../json/plain-data.js';
import { Union } from './union.js';

/** Dates such as `'2027-12-24'`, or what `rrule` makes of a calendar with all-day events. */
export type Dates = readonly string[] | ISchedule;

/** @internal */
export interface WholeDays {
  /** The last of some consecutive days that this one is among, or null if it is not one of the days. */
  lastCovered(day: number): number | null;
  /** How many are listed. Null for a calendar. */
  readonly count: number | null;
  describe(): string;
  toJSON(): string[] | PolicyData;
}

/**
 * It goes by the property and not the class, so that a bundle with `except` need not hold `rrule`.
 *
 * @internal
 */
export function calendarOf(schedule: unknown): Calendar | null {
  return schedule instanceof Schedule && 'calendar' in schedule ? (schedule.calendar as Calendar) : null;
}

/**
 * The last instant of the consecutive days that `time` falls in, or null if it is on none of them.
 *
 * @internal
 */
export function endOfDays(days: Pick<WholeDays, 'lastCovered'>, zone: Zone, time: number): number | null {
  const last = days.lastCovered(dayAt(zone, time));
  return last === null ? null : Math.max(instantOf(zone, (last + 1) * DAY) - 1, time);
}

function listed(dayNumbers: readonly number[]): WholeDays {
  const runEnds = new Map<number, number>();
  for (const [first, last] of runsOf(dayNumbers)) for (let day = first; day <= last; day++) runEnds.set(day, last);
  return {
    lastCovered: (day) => runEnds.get(day) ?? null,
    count: dayNumbers.length,
    describe: () => listOf(rangesOf(dayNumbers, formatDay)) || 'no dates',
    toJSON: () => dayNumbers.map(formatDay),
  };
}

/** @internal */
export function toWholeDays(what: string, dates: unknown): WholeDays {
  if (Array.isArray(dates)) return listed(toDayNumbers(what, dates));
  const parts = dates instanceof Union ? dates.members : [dates];
  const calendars = parts.flatMap((part) => calendarOf(part) ?? []);
  if (calendars.length < parts.length)
    throw invalid(
      what,
      "an array of dates such as '2027-12-24', a calendar from rrule(), or a union of calendars",
      dates,
    );
  const { length } = calendars.flatMap(({ allDay }) => allDay);
  if (length === 0)
    throw new InvalidArgumentError(
      `${what} has no all-day event. Such an event starts on a date, with no time of day.`,
    );
  return {
    lastCovered: (day) => calendars.reduce<number | null>((last, calendar) => last ?? calendar.lastCovered(day), null),
    count: null,
    describe: () => `the days of ${length} all-day event${length > 1 ? 's' : ''}`,
    toJSON: () => (dates as Schedule).toJSON(),
  };
}
