// What is under way: for each handler, and for one job.
import { askSchedule } from '../../policies/ask.js';
import { scheduleOf } from '../../policies/combinators/jitter.js';
import type { Policy } from '../../policies/interfaces.js';
import { toDate } from '../../time/instant.js';
import { entryOf } from '../../time/maps.js';
import { runIdOf, type RunTrigger } from '../model/history.js';
import { CODE_QUEUE, exists, type Job, type OpenRun, queueOf, type Request } from '../model/job.js';
import { isRunning } from '../model/open-runs.js';
import { readAll } from '../store/read-all.js';
import type { Store } from '../store/store.js';
import { MAX_BACKFILL_SLOTS } from './backfill.js';
import type { Subject } from './job-info.js';
import { lineWaitsOf } from './waits.js';

const MAX_HELD = 5000;

/** The jobs of one handler that have a run open. */
export interface HandlerActivity {
  readonly handler: string | null;
  /** The names of those in a worker's hands. */
  readonly running: readonly string[];
  /** How many others wait for a place under a limit, or for a retry. */
  readonly waiting: number;
  /** If a `RateLimitError` holds back the handler's limit, until when. */
  readonly heldUntil: number | null;
}

export interface RunInProgress<Time = Date> {
  readonly id: string;
  readonly trigger: RunTrigger;
  readonly state: 'queued' | 'running' | 'retrying';
  readonly scheduledTime: Time;
  readonly startTime: Time | null;
  readonly attempts: number;
  /** What its attempts that have ended gave to `run.log`. */
  readonly output?: string;
  /** If a `RateLimitError` holds it back, until when. */
  readonly heldUntil: Time | null;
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
  store: Pick<Store, 'clock' | 'watched' | 'read' | 'count' | 'queues' | 'readLimits'>,
  workers: ReadonlySet<string>,
  keyOfHandlerLimit: (handler: string) => string,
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
    const waiting = Math.max(open - running.length, 0);
    const [limit] = waiting > 0 && queue !== CODE_QUEUE ? await store.readLimits([keyOfHandlerLimit(queue)]) : [];
    const heldUntil = limit && limit.pausedUntil > store.clock.now() ? limit.pausedUntil : null;
    activity.push({ handler: queue || null, running, waiting, heldUntil });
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

export async function jobActivity(
  store: Pick<Store, 'clock' | 'readLimits'>,
  { job, timedBy }: Subject,
  policyFor: (job: Job) => Policy | null,
): Promise<JobActivity> {
  const pausedUntil = (await lineWaitsOf(store, [job])).get(job.name)?.pausedUntil ?? 0;
  const heldUntil = ({ state, wasRateLimited, failure, resumeAt }: OpenRun): number | null => {
    if (state === 'queued' && pausedUntil > store.clock.now()) return pausedUntil;
    return wasRateLimited && failure === undefined ? (resumeAt ?? null) : null;
  };
  const { runs, successEntries, otherEntries } = job.progress;
  const requests = timedBy.progress.requests.filter(({ member }) => timedBy === job || member === job.name);
  return {
    runs: runs
      .filter(({ isDetached }) => !isDetached)
      .map((run) => ({
        id: runIdOf(job.name, run.slot, run.trigger, run.request),
        trigger: run.trigger,
        state: run.state,
        scheduledTime: new Date(run.slot),
        startTime: toDate(run.startTime),
        attempts: run.attempts,
        output: run.output,
        heldUntil: toDate(heldUntil(run)),
      })),
    requested: requests.reduce((count, request) => count + sizeOf(request, policyFor(timedBy)), 0),
    entries: successEntries + otherEntries,
  };
}
