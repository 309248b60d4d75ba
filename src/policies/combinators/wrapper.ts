import { Schedule } from '../built-in.js';
import { phraseFor } from '../describe.js';
import type { ISchedule, Policy } from '../interfaces.js';

/** A schedule made from others. */
export abstract class Wrapper<Members extends readonly ISchedule[]> extends Schedule {
  readonly #members: Members;

  constructor(members: Members) {
    super();
    this.#members = Object.freeze(members);
  }

  get members(): Members {
    return this.#members;
  }

  /** The member that has every slot of this schedule, if it only takes slots away. */
  get superset(): ISchedule | null {
    return null;
  }
}

/** In brackets if it is itself made from others, so that the nesting can be read. */
export function nestedPhrase(member: Policy): string {
  return member instanceof Wrapper ? `[${phraseFor(member)}]` : phraseFor(member);
}
