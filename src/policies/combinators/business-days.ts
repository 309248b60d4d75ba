import { listOf } from '../../calendar/english.js';
import { WEEKDAY_NAMES } from '../../calendar/field-kinds.js';
import { checkChoice, checkOptions, invalid } from '../../errors/checks.js';
import { InvalidArgumentError, SearchLimitError } from '../../errors/errors.js';
import { weekdayOfDay } from '../../time/civil.js';
import { formatDay } from '../../time/dates.js';
import { DAY } from '../../time/units.js';
import { dayAt, highestWallAt, instantOf, piecesShowing } from '../../time/wall.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { LAST_TIME, type Schedule } from '../built-in.js';
import type { ISchedule } from '../interfaces.js';
import { checkSchedule, innerZone } from './members.js';
import { type PolicyData, toPolicyData } from '../json/plain-data.js';
import { askMember } from './search-budget.js';
import { toWeekday, type Weekday } from '../schedules/wall-times.js';
import { type Dates, toWholeDays, type WholeDays } from './whole-days.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

export interface BusinessDaysOptions {
  /** Closed dates, such as `'2027-12-24'`, or a calendar of all-day events. */
  holidays?: Dates;
  /** Closed days of the week. Default: Saturday and Sunday. */
  weekend?: readonly Weekday[];
  /** Which open day a slot moves to. Default: `'next'`. */
  shift?: 'next' | 'previous';
  /** Default: that of the schedule. */
  timeZone?: string;
}

export const SHIFTS = ['next', 'previous'] as const;

// A calendar's rule may close every day for ever.
const MAX_CLOSED_DAYS = 10 * 366;

interface Office {
  readonly holidays: WholeDays;
  readonly weekend: readonly number[];
  readonly shift: 'next' | 'previous';
  readonly zone: Zone;
}

class BusinessDays extends Wrapper<readonly [ISchedule]> {
  readonly #office: Office;

  constructor(schedule: ISchedule, office: Office) {
    super([schedule]);
    this.#office = office;
  }

  get zone(): Zone {
    return this.#office.zone;
  }

  get timeZone(): string {
    return this.#office.zone.name;
  }

  // Shifting reorders slots, so it takes one open day at a time, with all the closed days that feed it.
  find(time: number, limit: number): number | null {
    const { zone, shift } = this.#office;
    let day = this.#openDayFrom(dayAt(zone, time), 1);
    // A slot that is moved back can come from beyond the limit.
    const lastUseful = limit > LAST_TIME ? Infinity : (this.#openDayFrom(dayAt(zone, limit) + 1, 1) + 1) * DAY;
    for (;;) {
      const first = shift === 'next' ? this.#openDayFrom(day - 1, -1) + 1 : day;
      const last = shift === 'next' ? day : this.#openDayFrom(day + 1, 1) - 1;
      let earliest = Infinity;
      for (let source = first; source <= last; source++)
        earliest = Math.min(earliest, this.#firstMoved(source, day, time));
      if (earliest !== Infinity) return earliest;

      const later = askMember(this.members[0], instantOf(zone, (last + 1) * DAY) - 1, lastUseful);
      if (later === null) return null;
      day = this.#openDayFrom(Math.max(dayAt(zone, later), last + 1), shift === 'next' ? 1 : -1);
    }
  }

  #openDayFrom(from: number, direction: 1 | -1): number {
    const { holidays, weekend } = this.#office;
    let day = from;
    while (weekend.includes(weekdayOfDay(day)) || holidays.lastCovered(day) !== null) {
      day += direction;
      if (holidays.count === null && Math.abs(day - from) > MAX_CLOSED_DAYS)
        throw new SearchLimitError(
          `The holidays leave no business day within 10 years of ${formatDay(from)}.`,
          from * DAY,
        );
    }
    return day;
  }

  /** The first instant after `time` that a slot of the day `source` has once it is on the day `target`, or `Infinity`. */
  #firstMoved(source: number, target: number, time: number): number {
    const { zone } = this.#office;
    const distance = (target - source) * DAY;
    const from = distance === 0 ? source * DAY : Math.max(source * DAY, highestWallAt(zone, time) + 1 - distance);
    let earliest = Infinity;
    for (const { start, end, offset } of piecesShowing(zone, from, (source + 1) * DAY)) {
      const slot = askMember(this.members[0], distance === 0 ? Math.max(start - 1, time) : start - 1, end - 1);
      if (slot === null || slot >= end) continue;
      earliest = Math.min(earliest, distance === 0 ? slot : instantOf(zone, slot + offset + distance));
    }
    return earliest;
  }

  #weekendNames(): string[] {
    return this.#office.weekend.map((weekday) => WEEKDAY_NAMES[weekday] ?? '');
  }

  describe(): string {
    const { holidays, shift } = this.#office;
    const { count } = holidays;
    const phrase = count === null ? holidays.describe() : `${count} holiday${count > 1 ? 's' : ''}`;
    const closed = [...this.#weekendNames(), ...(count === 0 ? [] : [phrase])];
    if (closed.length === 0) return nestedPhrase(this.members[0]);
    return `${nestedPhrase(this.members[0])}; moved from ${listOf(closed)} to the ${shift} business day (${this.timeZone})`;
  }

  toJSON(): PolicyData {
    const { holidays, shift } = this.#office;
    const businessDays = toPolicyData(this.members[0]);
    return {
      businessDays,
      holidays: holidays.toJSON(),
      weekend: this.#weekendNames(),
      shift,
      timeZone: this.timeZone,
    };
  }
}

export function toWeekend(what: string, weekend: unknown): number[] {
  if (!Array.isArray(weekend)) throw invalid(what, "an array such as ['Friday', 'Saturday']", weekend);
  const weekdays = new Set(Array.from(weekend, (weekday, index) => toWeekday(`${what}[${index}]`, weekday)));
  if (weekdays.size === 7) throw new InvalidArgumentError(`${what} has all seven days. Leave one open.`);
  return [...weekdays];
}

/** Moves each slot on a closed day to the same wall time on the next or previous open one. Slots that meet become one. */
export function businessDays(schedule: ISchedule, options: BusinessDaysOptions = {}): Schedule {
  checkSchedule('The first argument of businessDays', schedule);
  checkOptions('businessDays', options, ['holidays', 'weekend', 'shift', 'timeZone']);
  const { holidays = [], weekend = [6, 0], shift = 'next', timeZone } = options;
  return new BusinessDays(schedule, {
    holidays: toWholeDays('holidays', holidays),
    weekend: toWeekend('weekend', weekend),
    shift: checkChoice('shift', shift, SHIFTS),
    zone: timeZone === undefined ? innerZone('businessDays', schedule) : toZone(timeZone),
  });
}
