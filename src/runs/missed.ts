import { askSchedule } from '../policies/ask.js';
import type { ISchedule } from '../policies/interfaces.js';
import { latestSlot } from '../policies/latest-slot.js';

/** Why slots were dropped. */
export type MissedReason = 'late' | 'overlap' | 'catchUpLimit' | 'change' | 'shutdown' | 'paused';

/** A stretch of slots that did not run. */
export interface MissedSlots<Time = Date> {
  /** The first slot dropped. */
  readonly from: Time;
  /** The last slot dropped. */
  readonly until: Time;
  /** How many, up to `catchUpLimit`. */
  readonly count: number;
  readonly reason: MissedReason;
}

export type Dropped = MissedSlots<number>;

/** The slots from `first` up to the time `limit`. A policy that is not a schedule has only the one. */
export function dropSlots(
  schedule: ISchedule | null,
  first: number,
  limit: number,
  countLimit: number,
  reason: MissedReason,
): Dropped {
  if (schedule === null) return { from: first, until: first, count: 1, reason };
  let until = first;
  for (let count = 1; count < countLimit; count++) {
    const slot = askSchedule(schedule, until);
    if (slot === null || slot > limit) return { from: first, until, count, reason };
    until = slot;
  }
  return { from: first, until: latestSlot(schedule, until, limit), count: countLimit, reason };
}

export function toMissedSlots({ from, until, count, reason }: Dropped): MissedSlots {
  return { from: new Date(from), until: new Date(until), count, reason };
}
