import { InvalidArgumentError } from '../../errors/errors.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import type { Schedule } from '../built-in.js';
import { coveredUntil, widened } from './coverage.js';
import { Days } from './days.js';
import type { ISchedule } from '../interfaces.js';
import { checkSchedule, innerZone } from './members.js';
import { type DaysData, type PolicyData, toPolicyData } from '../json/plain-data.js';
import { askMember, search } from './search-budget.js';
import { calendarOf, toWholeDays } from './whole-days.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

interface Exclusion {
  /** Null if the slot is kept. Otherwise an instant up to which every slot is left out. */
  coveredUntil(slot: number): number | null;
  describe(): string;
  toJSON(): PolicyData | DaysData;
}

class Except extends Wrapper<readonly [kept: ISchedule, ...excluded: ISchedule[]]> {
  readonly #exclusion: Exclusion;

  constructor(members: [ISchedule, ...ISchedule[]], exclusion: Exclusion) {
    super(members);
    this.#exclusion = exclusion;
  }

  override get superset(): ISchedule {
    return this.members[0];
  }

  find(time: number, limit: number): number | null {
    const [schedule] = this.members;
    return search('exclusion', askMember(schedule, time, limit), limit, (slot) => {
      const until = this.#exclusion.coveredUntil(slot);
      return until === null ? slot : askMember(schedule, until, limit);
    });
  }

  describe(): string {
    return `${nestedPhrase(this.members[0])}; except ${this.#exclusion.describe()}`;
  }

  toJSON(): PolicyData {
    return { except: [toPolicyData(this.members[0]), this.#exclusion.toJSON()] };
  }
}

function ofDays(days: Days, zone: Zone): Exclusion {
  return {
    coveredUntil: (slot) => days.coveredUntil(zone, slot),
    describe: () => `${days.describe()} (${zone.name})`,
    toJSON: () => ({ ...days.toJSON(), timeZone: zone.name }),
  };
}

/** A schedule without the instants of another, or without whole days: `days`, or a calendar's all-day events. */
export function except(schedule: ISchedule, excluded: ISchedule | Days, ...more: never[]): Schedule {
  if (more.length > 0 || Array.isArray(excluded)) {
    throw new InvalidArgumentError(
      'except takes one thing to leave out. Join schedules with union(), and wrap dates in days().',
    );
  }
  checkSchedule('except[0]', schedule);
  if (excluded instanceof Days) {
    const zone = excluded.timeZone === undefined ? innerZone('days', schedule) : toZone(excluded.timeZone);
    return new Except([schedule], ofDays(excluded, zone));
  }
  checkSchedule('except[1]', excluded);
  const kept = widened(schedule);
  const isAllDay = calendarOf(excluded)?.events.every(({ wholeDays }) => wholeDays > 0);
  return new Except([schedule, excluded], {
    coveredUntil: (slot) => coveredUntil(excluded, kept, slot),
    describe: () => (isAllDay ? `on ${toWholeDays('except[1]', excluded).describe()}` : nestedPhrase(excluded)),
    toJSON: () => toPolicyData(excluded),
  });
}
