import { askSchedule } from '../policies/ask.js';
import type { ISchedule } from '../policies/interfaces.js';
import { latestSlot } from '../policies/latest-slot.js';

/** Consecutive slots. `from` and `until` are the first and last of them. */
export interface Stretch {
  readonly from: number;
  readonly until: number;
  /** Stops at the limit that it was measured with. */
  readonly count: number;
}

/** The slots from `first` up to the time `limit`. */
export function measureStretch(schedule: ISchedule, first: number, limit: number, countLimit: number): Stretch {
  let until = first;
  for (let count = 1; count < countLimit; count++) {
    const slot = askSchedule(schedule, until);
    if (slot === null || slot > limit) return { from: first, until, count };
    until = slot;
  }
  return { from: first, until: latestSlot(schedule, until, limit), count: countLimit };
}
