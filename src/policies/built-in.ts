import { invalid, isDate } from '../errors/checks.js';
import { toDate } from '../time/instant.js';
import { MAX_TIME } from '../time/units.js';
import type { ISchedule, ITriggerPolicy, TriggerContext } from './interfaces.js';
import type { PolicyData } from './json/plain-data.js';

/** What every built-in policy has. They are immutable, so one may serve many tasks. */
export abstract class BuiltInPolicy implements ITriggerPolicy {
  abstract calcNextTime(triggerCount: number, lastTime: Date, context?: TriggerContext): Date | null;

  /** In English, starting in lower case. */
  abstract describe(): string;

  /** Its plain-data form, which `policyFromJSON` reads. */
  abstract toJSON(): PolicyData;

  /** @internal */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `[Policy: ${this.describe()}]`;
  }
}

// Leaves room for zone offsets on either side of what a `Date` can hold.
export const LAST_TIME = MAX_TIME - 1e11;

/** What every built-in schedule has. */
export abstract class Schedule extends BuiltInPolicy implements ISchedule {
  /**
   * As `nextAfter`, for a whole number well within the range of a date. Nothing after `limit` matters to the caller,
   * so a search may give null when it gets that far.
   *
   * @internal
   */
  abstract find(time: number, limit: number): number | null;

  nextAfter(time: number): number | null {
    // A bad argument must not give null, which reads as "finished".
    if (typeof time !== 'number' || Number.isNaN(time))
      throw invalid('The time for nextAfter', 'epoch milliseconds', time);
    const slot = time < LAST_TIME ? this.find(time > -LAST_TIME ? Math.floor(time) : -LAST_TIME, Infinity) : null;
    return slot !== null && slot > MAX_TIME ? null : slot;
  }

  calcNextTime(_triggerCount: number, lastTime: Date): Date | null {
    if (!isDate(lastTime)) throw invalid('lastTime', 'a Date', lastTime);
    return toDate(this.nextAfter(lastTime.getTime()));
  }
}
