import { SearchLimitError } from '../../errors/errors.js';
import type { Schedule } from '../built-in.js';
import type { ISchedule } from '../interfaces.js';
import { checkSchedules } from './members.js';
import { type PolicyData, toPolicyData } from '../json/plain-data.js';
import { askMember } from './search-budget.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

export class Union extends Wrapper<readonly ISchedule[]> {
  // Members that never search go first, and their answers bound the others.
  readonly #inAskingOrder = this.members.toSorted(
    (a, b) => Number(a instanceof Wrapper) - Number(b instanceof Wrapper),
  );

  find(time: number, limit: number): number | null {
    let earliest = Infinity;
    let givenUp: SearchLimitError | null = null;
    for (const member of this.#inAskingOrder) {
      try {
        earliest = Math.min(earliest, askMember(member, time, Math.min(limit, earliest)) ?? Infinity);
      } catch (error) {
        if (!(error instanceof SearchLimitError)) throw error;
        if (givenUp === null || error.searchedUntil < givenUp.searchedUntil) givenUp = error;
      }
    }
    // A member that has run dry does not matter if another has a slot in the stretch that it searched.
    if (givenUp !== null && givenUp.searchedUntil < earliest) throw givenUp;
    return earliest === Infinity ? null : earliest;
  }

  describe(): string {
    return this.members.map(nestedPhrase).join('; and also ');
  }

  toJSON(): PolicyData {
    return { union: this.members.map(toPolicyData) };
  }
}

/** The instants that are in any of the schedules. */
export function union(...schedules: ISchedule[]): Schedule {
  return new Union(checkSchedules('union', schedules));
}
