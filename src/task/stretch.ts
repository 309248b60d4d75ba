import { askSchedule } from '../policies/ask.js';
import type { ISchedule } from '../policies/interfaces.js';

/** Consecutive slots. `from` and `until` are the first and last of them. */
export interface Stretch {
  readonly from: number;
  readonly until: number;
  /** Stops at the limit that it was measured with. */
  readonly count: number;
}

/** The latest slot at or before `limit`, given one that is. It bisects, so a long gap is cheap. */
export function latestSlot(schedule: ISchedule, known: number, limit: number): number {
  let latest = known;
  let noneAfter = limit;
  while (noneAfter > latest) {
    const middle = latest + Math.floor((noneAfter - latest) / 2);
    const slot = askSchedule(schedule, middle);
    if (slot !== null && slot <= limit) latest = slot;
    else noneAfter = middle;
  }
  return latest;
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
