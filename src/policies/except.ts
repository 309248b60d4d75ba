import { toZone } from '../time/zone-names.js';
import type { Zone } from '../time/zone.js';
import type { Schedule } from './built-in.js';
import { coveredUntil } from './coverage.js';
import { Days } from './days.js';
import type { ISchedule } from './interfaces.js';
import { checkSchedule, innerZone } from './members.js';
import { type DaysData, type PolicyData, toPolicyData } from './plain-data.js';
import { askMember, search } from './search-budget.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

interface Exclusion {
  /** Null if the slot is kept. Otherwise an instant up to which every slot is left out. */
  coveredUntil(slot: number): number | null;
  describe(): string;
  toJSON(): PolicyData | DaysData;
}

class Except extends Wrapper<readonly [ISchedule]> {
  readonly #exclusion: Exclusion;

  constructor(schedule: ISchedule, exclusion: Exclusion) {
    super([schedule]);
    this.#exclusion = exclusion;
  }

  protected find(time: number): number | null {
    const [schedule] = this.members;
    return search('exclusion', askMember(schedule, time), (slot) => {
      const until = this.#exclusion.coveredUntil(slot);
      return until === null ? slot : askMember(schedule, until);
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

/** A schedule without the instants of another, or without whole `days`. */
export function except(schedule: ISchedule, excluded: ISchedule | Days): Schedule {
  checkSchedule('except[0]', schedule);
  if (excluded instanceof Days) {
    const zone = excluded.timeZone === undefined ? innerZone('days', schedule) : toZone(excluded.timeZone);
    return new Except(schedule, ofDays(excluded, zone));
  }
  checkSchedule('except[1]', excluded);
  return new Except(schedule, {
    coveredUntil: (slot) => coveredUntil(excluded, schedule, slot),
    describe: () => nestedPhrase(excluded),
    toJSON: () => toPolicyData(excluded),
  });
}
