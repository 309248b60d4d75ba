// The search for two slots that are too close. Every figure is a wall time or a length, in milliseconds.
import { InvalidExpressionError } from '../errors/errors.js';
import { DAY, SECOND } from '../time/units.js';
import type { Pattern } from './pattern.js';
import { nextWallSecond } from './wall-search.js';

/** A schedule as a wall clock with no clock changes shows it. */
export interface WallSlots {
  /** The first slot strictly after `wall`, or `Infinity`. */
  after(wall: number): number;
  /** Days of one kind have their slots at the same times. Null for a day that is like no other. */
  kindOfDay(day: number): string | null;
  /** The last listed time, or the latest start of a rule. From then on, the slots repeat with the calendar. */
  readonly lastChange: number;
  /** The work of one question, where a cron pattern's is 1. */
  readonly weight: number;
}

export type Pair = readonly [first: number, second: number];

// Every arrangement of dates and weekdays comes within 28 years. A rare schedule is followed for a few days more.
const ENOUGH_TIME = 28 * 366 * DAY;
const ENOUGH_DAYS = 8;
const MAX_WORK = 100_000;

export function wallSlotsOf(pattern: Pattern): WallSlots {
  return {
    after: (wall) => nextWallSecond(pattern, Math.floor(wall / SECOND) + 1) * SECOND,
    kindOfDay: () => '',
    lastChange: -Infinity,
    weight: 1 + (pattern.dates.years.ranges.length - 1) / 10,
  };
}

/** Goes through one day of each kind slot by slot, and leaps from the first slot to the last on the others. */
export function findClosePair(slots: WallSlots, least: number, from: number): Pair | null {
  // Slots fall on whole seconds.
  if (least <= SECOND) return null;
  const lastTimeByKind = new Map<string | null, number>();
  let work = 0;
  let slot = slots.after(Math.floor(from / DAY) * DAY - 1);
  const until = Math.max(slot, slots.lastChange) + ENOUGH_TIME;
  for (let days = 0; slot < Infinity && (days < ENOUGH_DAYS || slot < until); days++) {
    const day = Math.floor(slot / DAY);
    const kind = slots.kindOfDay(day);
    const lastTime = lastTimeByKind.get(kind);
    if (lastTime !== undefined) slot = day * DAY + lastTime;
    while (slot < (day + 1) * DAY) {
      const following = slots.after(slot);
      if (following - slot < least) return [slot, following];
      if (kind !== null && following >= (day + 1) * DAY) lastTimeByKind.set(kind, slot - day * DAY);
      slot = following;
      work += slots.weight;
      if (work > MAX_WORK)
        throw new InvalidExpressionError(
          'This schedule has too many rules or times to check against minInterval. Make it simpler.',
        );
    }
  }
  return null;
}
