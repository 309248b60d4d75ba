// What a run that is in a limit's line is waiting for.
import { type Job, queueOf } from '../model/job.js';
import { limitKeyOf, runInLine } from '../model/line.js';
import { type LimitState, readLimitState } from '../model/turns.js';
import type { Store } from '../store/store.js';

export interface LineWait {
  readonly key: string;
  readonly heldBy: LimitState['heldBy'];
  /** 0 if the limit has never been paused. */
  readonly pausedUntil: number;
  /** When its line is next to be looked at. */
  readonly wakeAt: number;
  /** For how long its line has been due, with no worker coming to it. */
  readonly unattendedFor: number;
}

/** It has an entry for each of the jobs that is in a line, by name. */
export async function lineWaitsOf(
  store: Pick<Store, 'clock' | 'readLimits'>,
  jobs: readonly Job[],
): Promise<Map<string, LineWait>> {
  const waiting = jobs.filter((job) => runInLine(job) !== undefined);
  const keys = [...new Set(waiting.map((job) => limitKeyOf(job) ?? ''))];
  const limits = new Map((keys.length === 0 ? [] : await store.readLimits(keys)).map((limit) => [limit.key, limit]));
  const now = store.clock.now();
  return new Map(
    waiting.map((job) => {
      const key = limitKeyOf(job) ?? '';
      const { state = null, pausedUntil = 0, lines = [] } = limits.get(key) ?? {};
      const wakeAt = lines.find(({ queue }) => queue === queueOf(job))?.wakeAt ?? now;
      const heldBy = pausedUntil > now ? 'rate' : readLimitState(state).heldBy;
      return [job.name, { key, heldBy, pausedUntil, wakeAt, unattendedFor: Math.max(now - wakeAt, 0) }];
    }),
  );
}
