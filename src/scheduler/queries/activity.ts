// What is under way: for each handler, and for one job.
import { askSchedule } from '../../policies/ask.js';
import { scheduleOf } from '../../policies/combinators/jitter.js';
import type { Policy } from '../../policies/interfaces.js';
import { toDate } from '../../time/instant.js';
import { entryOf } from '../../time/maps.js';
import { runIdOf, type RunTrigger } from '../model/history.js';
import { exists, type Job, queueOf, type Request } from '../model/job.js';
import { isRunning } from '../model/open-runs.js';
import { readAll } from '../store/read-all.js';
import type { Store } from '../store/store.js';
import { MAX_BACKFILL_SLOTS } from './backfill.js';
import type { Subject } from './job-info.js';

const MAX_HELD = 5000;

/** The jobs of one handler that have a run open. */
export interface HandlerActivity {
  readonly handler: string | null;
  /** The names of those in a worker's hands. */
  readonly running: readonly string[];
  /** How many others wait for a place under a limit, or for a retry. */
  readonly waiting: number;
}

export interface RunInProgress<Time = Date> {
  readonly id: string;
  readonly trigger: RunTrigger;
  readonly state: 'queued' | 'running' | 'retrying';
  readonly scheduledTime: Time;
  readonly startTime: Time | null;
  readonly attempts: number;
}

export interface JobActivity {
  readonly runs: readonly RunInProgress[];
  /** How many runs have been asked for, as by a backfill, and have not been opened yet. */
  readonly requested: number;
  /** How many entries its history has ever had. */
  readonly entries: number;
}

/** The jobs that these workers are running, up to a few thousand. */
export async function heldNames(store: Pick<Store, 'watched'>, workers: ReadonlySet<string>): Promise<Set<string>> {
  const held = new Set<string>();
  for (const worker of workers)
    for (const name of await store.watched({ kind: 'heldBy', worker }, Math.ceil(MAX_HELD / workers.size)))
      held.add(name);
  return held;
}

export async function handlerActivity(
  store: Pick<Store, 'watched' | 'read' | 'count' | 'queues'>,
  workers: ReadonlySet<string>,
): Promise<HandlerActivity[]> {
  const held = (await readAll(store, [...(await heldNames(store, workers))])).filter(exists);
  const byQueue = new Map<string, string[]>();
  for (const job of held)
    if (job.spec.declared.kind !== 'member' && job.progress.runs.some(isRunning))
      entryOf(byQueue, queueOf(job), () => []).push(job.name);
  const activity: HandlerActivity[] = [];
  for (const queue of await store.queues()) {
    const running = byQueue.get(queue) ?? [];
    const open = await store.count({ states: ['running'], queues: [queue] });
    activity.push({ handler: queue || null, running, waiting: Math.max(open - running.length, 0) });
  }
  return activity;
}

/** Counting stops at the size of the largest backfill, though a change of policy may leave more slots. */
function sizeOf(request: Request, ownPolicy: Policy | null): number {
  if (request.trigger === 'runNow') return request.count;
  const policy = request.policy?.policy ?? ownPolicy;
  const schedule = policy && scheduleOf(policy);
  let count = 0;
  for (const [from, until] of request.ranges)
    for (let slot: number | null = from; slot !== null && slot <= until && count < MAX_BACKFILL_SLOTS; count++)
      slot = schedule && askSchedule(schedule, slot);
  return count;
}

export function jobActivity({ job, timedBy }: Subject, policyFor: (job: Job) => Policy | null): JobActivity {
  const { runs, successEntries, otherEntries } = job.progress;
  const requests = timedBy.progress.requests.filter(({ member }) => timedBy === job || member === job.name);
  return {
    runs: runs
      .filter(({ isDetached }) => !isDetached)
      .map(({ slot, trigger, request, state, startTime, attempts }) => ({
        id: runIdOf(job.name, slot, trigger, request),
        trigger,
        state,
        scheduledTime: new Date(slot),
        startTime: toDate(startTime),
        attempts,
      })),
    requested: requests.reduce((count, request) => count + sizeOf(request, policyFor(timedBy)), 0),
    entries: successEntries + otherEntries,
  };
}
