import { DAY, MINUTE } from '../../time/units.js';
import type { Outcome } from './history.js';

/** The runs of one queue that ended with one outcome, in the stretch of time that begins at `step`. */
export interface Tally {
  readonly step: number;
  readonly queue: string;
  readonly outcome: Outcome;
  readonly count: number;
  /** Their total, in whole milliseconds. */
  readonly duration: number;
}

/** Runs are counted in stretches of this length. */
export const TALLY_STEP = 10 * MINUTE;
export const KEEP_TALLIES_FOR = 8 * DAY;

export function startOfStep(time: number, step: number): number {
  return Math.floor(time / step) * step;
}

/** Adds the tally to the one in the map that has its step, queue and outcome. */
export function mergeTally(tallies: Map<string, Tally>, tally: Tally): void {
  const key = `${tally.step} ${tally.outcome} ${tally.queue}`;
  const { count = 0, duration = 0 } = tallies.get(key) ?? {};
  tallies.set(key, { ...tally, count: count + tally.count, duration: duration + tally.duration });
}
