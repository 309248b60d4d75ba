// The problems that `health()` reports and the log warns of, in words.
import { show } from '../../errors/show.js';
import { formatDuration } from '../../time/duration.js';
import { toIso } from '../../time/instant.js';
import type { LogFields, Logger } from '../logger.js';
import { toErrorData } from '../model/error-data.js';
import type { Job, OpenRun } from '../model/job.js';
import type { WakingJob } from '../store/store.js';

export type ProblemKind = 'overdue' | 'overrunning' | 'noHandler' | 'faulted' | 'stale';

export interface HealthProblem {
  /** The job's. */
  name: string;
  kind: ProblemKind;
  message: string;
}

export const MAX_OF_A_KIND = 100;

export function logProblem(logger: Logger, { name, kind, message }: HealthProblem, fields: LogFields = {}): void {
  logger.warn({ job: name, ...fields, kind }, `job ${show(name)}: ${message}`);
}

/** What is wrong with a queue whose due runs have no room. */
function noRoomIn(queue: string): string {
  const full = queue ? `The handler ${show(queue)} is full` : 'The scheduler is full';
  return `${full}: its runs in flight have taken every place that concurrency allows. If they can hang, give them a timeout.`;
}

export function overdue({ name, queue, wakeAt }: WakingJob, workers: number, isFull: boolean): HealthProblem {
  const busy = isFull ? noRoomIn(queue) : 'The schedulers are busy, blocked, stopping or unable to write to the store.';
  const why = workers === 0 ? 'No scheduler is started on this store.' : busy;
  return { name, kind: 'overdue', message: `It has been due since ${toIso(wakeAt)}, and has not started. ${why}` };
}

export function fullForTooLong(queue: string, since: number): Omit<HealthProblem, 'name'> {
  return { kind: 'overdue', message: `runs have been waiting since ${toIso(since)}. ${noRoomIn(queue)}` };
}

export function abandoned(name: string, { slot }: OpenRun): HealthProblem {
  const message = `The process that was running its slot of ${toIso(slot)} has ended, and no scheduler is started to take it over.`;
  return { name, kind: 'overdue', message };
}

export function inLine(name: string, key: string, since: number): HealthProblem {
  const message = `It has been waiting since ${toIso(since)}, and still needs a place under the limit ${show(key)}, which other jobs hold.`;
  return { name, kind: 'overdue', message };
}

export function limitPaused(name: string, key: string, until: number): HealthProblem {
  const message = `It is waiting under the limit ${show(key)}, which a RateLimitError has paused until ${toIso(until)}.`;
  return { name, kind: 'overdue', message };
}

export function overrunning(name: string, { startTime, slot, state }: OpenRun, time: number): HealthProblem {
  const what =
    state === 'running'
      ? `was still going at the slot of ${toIso(time)}. If it can hang, give it a timeout`
      : `is waiting to retry, which holds up the slots from ${toIso(time)} on`;
  const message = `The run that began at ${toIso(startTime ?? slot)} ${what}.`;
  return { name, kind: 'overrunning', message };
}

export function noHandler({ name, queue }: Pick<WakingJob, 'name' | 'queue'>): HealthProblem {
  const message = queue
    ? `No started process has its handler, ${show(queue)}. Define that handler, or remove the job.`
    : 'No started process has its code. Add the job again, or remove it from the store.';
  return { name, kind: 'noHandler', message };
}

/** @param timedBy - The job, or the group of a member. */
export function faulted(name: string, timedBy: Job): HealthProblem {
  const { message } = toErrorData(timedBy.progress.position.lastError);
  return { name, kind: 'faulted', message: `Its policy is at fault, so it has no next slot: ${message}` };
}

export function stale({ name, spec, progress }: Job): HealthProblem {
  const { lastSuccessTime } = progress.position;
  const since = lastSuccessTime === null ? `it was added at ${toIso(spec.addedAt)}` : toIso(lastSuccessTime);
  const within = formatDuration(spec.rules.expectSuccessWithin ?? 0);
  return {
    name,
    kind: 'stale',
    message: `It has not succeeded since ${since}, but should succeed at least every ${within}.`,
  };
}
