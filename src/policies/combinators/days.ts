import { checkOptions } from '../../errors/checks.js';
import { checkZoneName } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import type { DaysData } from '../json/plain-data.js';
import type { ZoneOptions } from '../schedules/wall-times.js';
import { type Dates, endOfDays, toWholeDays, type WholeDays } from './whole-days.js';

/** Whole dates, for `except`. It is not a policy. */
export class Days {
  readonly #days: WholeDays;
  readonly #timeZone: string | undefined;

  /** @internal */
  constructor(wholeDays: WholeDays, timeZone: string | undefined) {
    this.#days = wholeDays;
    this.#timeZone = timeZone;
  }

  /** Undefined if it takes the zone of the schedule that it is excluded from. */
  get timeZone(): string | undefined {
    return this.#timeZone;
  }

  /** @internal */
  coveredUntil(zone: Zone, time: number): number | null {
    return endOfDays(this.#days, zone, time);
  }

  describe(): string {
    return `on ${this.#days.describe()}`;
  }

  toJSON(): DaysData {
    return {
      days: this.#days.toJSON(),
      ...(this.#timeZone !== undefined && { timeZone: this.#timeZone }),
    };
  }
}

/** Whole days, to leave out with `except`. The zone defaults to that of the schedule they are left out of. */
export function days(dates: Dates, options: ZoneOptions = {}): Days {
  checkOptions('days', options, ['timeZone']);
  return new Days(toWholeDays('days', dates), checkZoneName(options.timeZone));
}
