import type { Pattern } from '../calendar/pattern.js';
import { nextMatch } from '../calendar/search.js';
import type { Zone } from '../time/zone.js';
import { checkTime, Schedule } from './schedule.js';

/** A schedule that the calendar engine answers. */
export abstract class PatternSchedule extends Schedule {
  readonly #pattern: Pattern;
  readonly #zone: Zone;

  /** @internal */
  constructor(pattern: Pattern, zone: Zone) {
    super();
    this.#pattern = pattern;
    this.#zone = zone;
  }

  /** The zone that it was given, or else the host's when it was made. */
  get timeZone(): string {
    return this.#zone.name;
  }

  nextAfter(time: number): number | null {
    checkTime(time);
    return nextMatch(this.#pattern, this.#zone, time);
  }
}
