import { askSchedule } from './ask.js';
import type { ISchedule } from './interfaces.js';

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
