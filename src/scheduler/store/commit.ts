// What one commit writes. A store applies the parts in the order in which they stand here, all at once.
// One that has only jobs, and is not all-or-none, may be split, as long as each job's write is whole.
import type { LimitPause, LimitWrite } from '../model/change.js';
import type { Write } from '../model/write.js';

export type { LimitWrite };

/** It is made only if the line still has this version, so that a wake which came meanwhile is not undone. */
export interface LineWrite {
  readonly key: string;
  readonly queue: string;
  readonly version: number;
  /** Null deletes the line's record. */
  readonly wakeAt: number | null;
}

/**
 * Makes lines due now, unless they are due already, and gives each a new version. With both members it is for one line,
 * whose record is made if it has none. With one member it is for every line that has that key, or that queue.
 */
export type LineWake =
  { readonly key: string; readonly queue?: string } | { readonly key?: undefined; readonly queue: string };

export interface Commit {
  readonly limits: readonly LimitWrite[];
  /** At most `BATCH_SIZE`, for distinct jobs. One whose `needsLimit` was refused is refused too. */
  readonly jobs: readonly Write[];
  /** If so, each write is for a job that was not stored, the commit has no other part, and one refusal stops them all. */
  readonly isAllOrNone: boolean;
  /** Each raises its limit's `pausedUntil` and gives it a new version. It makes a record with no state if there is none. */
  readonly pauses: readonly LimitPause[];
  readonly lines: readonly LineWrite[];
  /** These are applied whatever has been refused. */
  readonly wakes: readonly LineWake[];
}

/** The jobs that were not written. After an all-or-none commit, it may name only some of the jobs that stopped it. */
export interface Refusals {
  /** They no longer have the version that was read. */
  readonly conflicts: readonly string[];
  /** Another transaction has them, so they are worth trying again soon. */
  readonly locked: readonly string[];
}

export const NONE_REFUSED: Refusals = { conflicts: [], locked: [] };

/** A commit of these writes, with what they call for under limits. No two of those are alike. */
export function commitOf(jobs: readonly Write[], more: Partial<Commit> = {}): Commit {
  const wakes = new Map<string, LineWake>();
  const limits = new Map(more.limits?.map((limit) => [limit.key, limit]));
  const pauses = new Map<string, LimitPause>();
  const addWake = (wake: LineWake): unknown => wakes.set(JSON.stringify([wake.key, wake.queue]), wake);
  for (const { index, joinsLine, freesLimit, limitPause, limitWrite } of jobs) {
    if (limitWrite) limits.set(limitWrite.key, limitWrite);
    if (joinsLine && index.limitKey !== null) addWake({ key: index.limitKey, queue: index.queue });
    if (freesLimit !== null) addWake({ key: freesLimit });
    if (limitPause && limitPause.until > (pauses.get(limitPause.key)?.until ?? -Infinity))
      pauses.set(limitPause.key, limitPause);
  }
  more.wakes?.forEach(addWake);
  return {
    limits: [...limits.values()],
    jobs,
    isAllOrNone: more.isAllOrNone ?? false,
    pauses: [...pauses.values()],
    lines: more.lines ?? [],
    wakes: [...wakes.values()],
  };
}

export function isEmpty({ limits, jobs, lines, wakes }: Commit): boolean {
  return limits.length + jobs.length + lines.length + wakes.length === 0;
}

/** The earliest time at which the commit makes anything due. It is 0 for "now", and `Infinity` for never. */
export function earliestWakeIn({ jobs, lines, wakes }: Commit): number {
  let earliest = wakes.length > 0 ? 0 : Infinity;
  for (const { index } of jobs) earliest = Math.min(earliest, index.wakeAt ?? Infinity);
  for (const { wakeAt } of lines) earliest = Math.min(earliest, wakeAt ?? Infinity);
  return earliest;
}
