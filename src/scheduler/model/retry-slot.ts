// What `retry` does to a job. Each function says whether it has done anything.
import type { Change } from './change.js';
import type { FailedSlot, Job, Request } from './job.js';
import { move } from './open-runs.js';
import { requestBackfill } from './requests.js';

export function retryWaitingRuns(change: Change): boolean {
  const waiting = change.job.progress.runs.filter(({ state }) => state === 'retrying');
  for (const run of waiting) move(run, 'queued');
  if (waiting.length === 0) return false;
  change.isDirty = true;
  // These runs are now the latest to have failed, so a second call must not go on to an older slot.
  change.job.progress.failedSlot = null;
  return true;
}

function isComing({ progress }: Job, slot: number, member: string | undefined): boolean {
  const isForIt = (asked: { member?: string }): boolean => asked.member === undefined || asked.member === member;
  const covers = (request: Request): boolean =>
    request.trigger === 'runNow'
      ? request.slot === slot
      : request.ranges.some(([from, until]) => from <= slot && slot <= until);
  return (
    progress.runs.some((run) => run.slot === slot && isForIt(run)) ||
    progress.requests.some((request) => covers(request) && isForIt(request))
  );
}

/** @param member - For a group: the one member whose slot it is. */
export function retrySlot(change: Change, { slot, runNow }: FailedSlot, member?: string): boolean {
  const { job } = change;
  const { progress } = job;
  if (isComing(job, slot, member)) return false;
  change.isDirty = true;
  if (runNow === undefined) requestBackfill(change, { member, ranges: [[slot, slot]] });
  // The id of a `runNow` holds its number.
  else progress.requests = [...progress.requests, { trigger: 'runNow', number: runNow, slot, count: 1 }];
  return true;
}

export function retry(change: Change): boolean {
  const failedSlot = slotToRetry(change.job);
  return retryWaitingRuns(change) || (failedSlot !== null && retrySlot(change, failedSlot));
}

/** While a run that has failed an attempt goes on, that one is the latest. */
export function slotToRetry({ progress }: Job): FailedSlot | null {
  return progress.runs.some(({ failure }) => failure !== undefined) ? null : progress.failedSlot;
}
