import { DAY, SECOND } from '../time/units.js';
import { askSchedule } from './ask.js';
import type { ISchedule } from './interfaces.js';

const LONGEST_LOOK_BACK = 100 * 366 * DAY;

/** The latest slot at or before `time`, or null if there is none in the century before it. */
export function previousSlot(schedule: ISchedule, time: number): number | null {
  for (let back = SECOND; back < LONGEST_LOOK_BACK; back *= 2) {
    const slot = askSchedule(schedule, time - back);
    if (slot !== null && slot <= time) return latestSlot(schedule, slot, time);
  }
  return null;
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
