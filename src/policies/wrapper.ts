import { Schedule } from './built-in.js';
import { phraseFor } from './describe.js';
import type { ISchedule } from './interfaces.js';

/** A schedule made from others. */
export abstract class Wrapper<Members extends readonly ISchedule[]> extends Schedule {
  readonly #members: Members;

  constructor(members: Members) {
    super();
    this.#members = Object.freeze(members);
  }

  override get members(): Members {
    return this.#members;
  }
}

/** In brackets if it is itself made from others, so that the nesting can be read. */
export function nestedPhrase(member: ISchedule): string {
  return member instanceof Wrapper ? `[${phraseFor(member)}]` : phraseFor(member);
}
