import { listOf, rangesOf, runsOf } from '../../calendar/english.js';
import { checkOptions } from '../../errors/checks.js';
import { formatDay, toDayNumbers } from '../../time/dates.js';
import { DAY } from '../../time/units.js';
import { dayAt, instantOf } from '../../time/wall.js';
import { checkZoneName } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import type { DaysData } from '../json/plain-data.js';
import type { ZoneOptions } from '../schedules/wall-times.js';

/** Whole dates, for `except`. It is not a policy. */
export class Days {
  /** For each date, the last of the consecutive ones that it is among. */
  readonly #runEnds = new Map<number, number>();
  readonly #timeZone: string | undefined;

  /** @internal */
  constructor(dayNumbers: readonly number[], timeZone: string | undefined) {
    for (const [first, last] of runsOf(dayNumbers))
      for (let day = first; day <= last; day++) this.#runEnds.set(day, last);
    this.#timeZone = timeZone;
  }

  /** Undefined if it takes the zone of the schedule that it is excluded from. */
  get timeZone(): string | undefined {
    return this.#timeZone;
  }

  /**
   * The last instant of the consecutive dates that `time` falls in, or null if it is on none of them.
   *
   * @internal
   */
  coveredUntil(zone: Zone, time: number): number | null {
    const last = this.#runEnds.get(dayAt(zone, time));
    return last === undefined ? null : Math.max(instantOf(zone, (last + 1) * DAY) - 1, time);
  }

  describe(): string {
    return `on ${listOf(rangesOf([...this.#runEnds.keys()], formatDay)) || 'no dates'}`;
  }

  toJSON(): DaysData {
    return {
      days: [...this.#runEnds.keys()].map(formatDay),
      ...(this.#timeZone !== undefined && { timeZone: this.#timeZone }),
    };
  }
}

/** Dates such as `'2027-12-24'`, to leave out with `except`. The zone defaults to that of the schedule they are left out of. */
export function days(dates: readonly string[], options: ZoneOptions = {}): Days {
  checkOptions('days', options, ['timeZone']);
  return new Days(toDayNumbers('days', dates), checkZoneName(options.timeZone));
}
