import type { Answer } from '../ask.js';
import type { Schedule } from '../built-in.js';
import type { ISchedule } from '../interfaces.js';
import { checkSchedules } from './members.js';
import { type PolicyData, toPolicyData } from '../json/plain-data.js';
import { askMember, search } from './search-budget.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

export class Intersection extends Wrapper<readonly ISchedule[]> {
  override get superset(): ISchedule | null {
    return this.members[0] ?? null;
  }

  // Each member in turn pushes the candidate on to its own next slot, until none moves it.
  find(time: number, limit: number): number | null {
    return search('intersection', time + 1, limit, (candidate) => {
      let pushed: Answer = candidate;
      for (const member of this.members) if (pushed !== null) pushed = askMember(member, pushed - 1, limit);
      return pushed;
    });
  }

  describe(): string {
    return this.members.map(nestedPhrase).join('; if that coincides with ');
  }

  toJSON(): PolicyData {
    return { intersection: this.members.map(toPolicyData) };
  }
}

/** The instants that are in all of the schedules. */
export function intersection(...schedules: ISchedule[]): Schedule {
  return new Intersection(checkSchedules('intersection', schedules));
}
