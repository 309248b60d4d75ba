import { DAY, MINUTE } from '../../time/units.js';

/** Runs are counted in stretches of this length. */
export const TALLY_STEP = 10 * MINUTE;
export const KEEP_TALLIES_FOR = 8 * DAY;

export function startOfStep(time: number, step: number): number {
  return Math.floor(time / step) * step;
}
