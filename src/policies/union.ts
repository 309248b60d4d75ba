import type { Schedule } from './built-in.js';
import type { ISchedule } from './interfaces.js';
import { checkSchedules } from './members.js';
import { type PolicyData, toPolicyData } from './plain-data.js';
import { askMember } from './search-budget.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

export class Union extends Wrapper<readonly ISchedule[]> {
  protected find(time: number): number | null {
    let earliest = Infinity;
    for (const member of this.members) earliest = Math.min(earliest, askMember(member, time) ?? Infinity);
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
