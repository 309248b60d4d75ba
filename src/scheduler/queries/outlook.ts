// What a store has in view for one process's code, as `runDue` needs to know it.
import { MINUTE } from '../../time/units.js';
import { CODE_QUEUE } from '../model/job.js';
import { runInLine } from '../model/line.js';
import { isRunning } from '../model/open-runs.js';
import type { Registry } from '../registry.js';
import { jobBatches, namePages, readAll } from '../store/read-all.js';
import { LOOK_AT_MOST, type QueueStatus, type Store, type WakingJob } from '../store/store.js';
import { type LineWait, lineWaitsOf } from './waits.js';

export interface OutlookParts {
  readonly store: Pick<Store, 'clock' | 'leaseDuration' | 'peek' | 'earliest' | 'names' | 'read' | 'readLimits'>;
  readonly registry: Pick<Registry, 'queues' | 'jobs' | 'canRun'>;
}

export interface Outlook {
  readonly isDue: boolean;
  readonly hasLines: boolean;
  readonly nextTime: number | null;
}

const SAMPLE = 100;
const FOR_EVER = Number.MAX_SAFE_INTEGER;

const firstWakeOf = ({ dueSince, nextWake }: QueueStatus['jobs']): number | null => dueSince ?? nextWake;

export async function lookAhead({ store, registry }: OutlookParts): Promise<Outlook> {
  const queues = registry.queues.map((queue) => ({ queue, count: 1 }));
  const hasLeftCode = ({ name, queue }: WakingJob): boolean => queue === CODE_QUEUE && !registry.jobs.has(name);
  let statuses = queues.length === 0 ? [] : await store.peek(queues, []);
  // These leave out the finished jobs, which wake only to be deleted.
  let active = statuses.some(({ jobs }) => firstWakeOf(jobs) !== null) ? await store.earliest(FOR_EVER, 1) : [];
  if (registry.jobs.size > 0 && active.some(hasLeftCode)) {
    active = await store.earliest(FOR_EVER, LOOK_AT_MOST);
    const skip = active.filter(hasLeftCode).map(({ name }) => name);
    statuses = await store.peek(queues, skip);
  }

  const names =
    queues.length === 0 ? [] : await store.names({ states: ['running'], queues: registry.queues }, '', SAMPLE);
  const running = (await readAll(store, names)).flatMap((job) => job ?? []);
  const mayBeMore = names.length === SAMPLE;
  const hasLines = mayBeMore || running.some((job) => runInLine(job));
  const hasRunsElsewhere = mayBeMore || running.some(({ progress }) => progress.runs.some(isRunning));
  // An empty line wakes only to be deleted.
  const times = hasLines ? statuses.flatMap(({ lines }) => firstWakeOf(lines) ?? []) : [];
  // If the worker that has a run has died, that can be seen by then.
  if (hasRunsElsewhere) times.push(Math.ceil(store.clock.now()) + Math.min(store.leaseDuration, MINUTE));
  for (const { queue, jobs } of statuses) {
    const firstWake = firstWakeOf(jobs);
    const first = active.find((job) => job.queue === queue && !hasLeftCode(job));
    if (first) times.push(first.wakeAt);
    else if (firstWake !== null && queue !== CODE_QUEUE) {
      // Many finished jobs may have hidden the first of the others.
      const others = await store.names({ states: ['scheduled', 'running'], queues: [queue] }, '', 1);
      if (others.length > 0) times.push(firstWake);
    }
  }
  return {
    isDue: statuses.some(({ jobs, lines }) => jobs.due + lines.due > 0),
    hasLines,
    nextTime: times.length === 0 ? null : Math.min(...times),
  };
}

/** Whether a run that was due by this time waits in a line. One whose limit is paused, or whose rate is slow, does not count. */
export async function hasRunsInLine(
  { store, registry }: OutlookParts,
  dueBy: number,
  patience: number,
): Promise<boolean> {
  const isWorthWaiting = ({ pausedUntil, heldBy, wakeAt }: LineWait): boolean =>
    pausedUntil <= store.clock.now() && (heldBy !== 'rate' || wakeAt - store.clock.now() < Math.min(patience, MINUTE));
  for await (const names of namePages(store, { states: ['running'], queues: registry.queues })) {
    for await (const batch of jobBatches(store, names)) {
      const jobs = batch.flatMap((job) => job ?? []);
      const waiting = jobs.filter((job) => (runInLine(job)?.slot ?? Infinity) <= dueBy && registry.canRun(job));
      const waits = await lineWaitsOf(store, waiting);
      if ([...waits.values()].some(isWorthWaiting)) return true;
    }
  }
  return false;
}
