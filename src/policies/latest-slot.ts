// A schedule can only be asked forward, so a slot in the past is found by asking from ever earlier instants.
import { FIRST_INSTANT } from '../time/instant.js';
import { SECOND } from '../time/units.js';
import { askMember } from './combinators/search-budget.js';
import type { ISchedule } from './interfaces.js';

/** The first slot after `time` and at most `limit`, or null. */
function slotWithin(schedule: ISchedule, time: number, limit: number): number | null {
  const slot = askMember(schedule, time, limit);
  return slot !== null && slot <= limit ? slot : null;
}

/** The latest slot at or before `time`, or null if there is none since the year 1. */
export function previousSlot(schedule: ISchedule, time: number): number | null {
  for (let limit = Math.floor(time), length = SECOND; limit >= FIRST_INSTANT; limit -= length, length *= 2) {
    const slot = slotWithin(schedule, Math.max(limit - length, FIRST_INSTANT - 1), limit);
    if (slot !== null) return latestSlot(schedule, slot, limit);
  }
  return null;
}

/** The latest slot at or before `limit`, given one that is. It bisects, so a long gap is cheap. */
export function latestSlot(schedule: ISchedule, known: number, limit: number): number {
  let latest = known;
  let noneAfter = limit;
  for (let next; (next = slotWithin(schedule, latest, noneAfter)) !== null;) {
    const middle = next + Math.floor((noneAfter - next) / 2);
    const later = slotWithin(schedule, middle, noneAfter);
    latest = later ?? next;
    if (later === null) noneAfter = middle;
  }
  return latest;
}
