import { describePattern } from '../../calendar/describe-pattern.js';
import type { DayRule, Pattern } from '../../calendar/pattern.js';
import { nextMatch } from '../../calendar/search.js';
import { nextWallSecond } from '../../calendar/wall-search.js';
import type { Zone } from '../../time/zone.js';
import { Schedule } from '../built-in.js';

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

  /** @internal */
  get pattern(): Pattern {
    return this.#pattern;
  }

  /** @internal */
  get zone(): Zone {
    return this.#zone;
  }

  describe(): string {
    return `${describePattern(this.#pattern)} (${this.timeZone})`;
  }

  /** @internal */
  find(time: number): number | null {
    return nextMatch(this.#pattern, nextWallSecond, this.#zone, time);
  }

  /** The options that matter, for the plain-data form. */
  protected get optionData(): { timeZone: string; dayRule?: DayRule } {
    const { monthDays, weekdays, eitherDay } = this.#pattern.dates;
    const needsBoth = monthDays.isRestricted && weekdays.isRestricted && !eitherDay;
    return { timeZone: this.timeZone, ...(needsBoth && { dayRule: 'and' }) };
  }
}
