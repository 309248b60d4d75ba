// The life of one run: it is opened as `queued`, moves by the table below, and leaves the job when it ends.
import { RunCancelledError } from '../../errors/errors.js';
import { type AttemptResult, isFailure } from '../../runs/attempt.js';
import { runsAllowed } from '../../runs/overlap.js';
import { cancelTime } from '../../runs/planner.js';
import { forgetWrongClock, recordEnd } from '../../runs/position.js';
import type { Change } from './change.js';
import { toErrorData } from './error-data.js';
import type { RunTrigger, StoredEntry } from './history.js';
import { countRuns, type Job, newToken, type OpenRun, type RunState } from './job.js';
import { dropSlotsHeldUp, isForSlot, planAfter } from './planning.js';
import { holdOn } from './spec.js';

const TRANSITIONS: Record<RunState, readonly RunState[]> = {
  queued: ['running'],
  running: ['retrying', 'queued'],
  retrying: ['queued'],
};

export function move(run: OpenRun, to: RunState): void {
  if (!TRANSITIONS[run.state].includes(to)) throw new Error(`A run cannot go from ${run.state} to ${to}.`);
  run.state = to;
  run.worker = null;
  run.resumeAt = undefined;
}

/** Has a run wait until this time. It gives up its place under a limit, and its turn. */
export function retryAt(run: OpenRun, time: number): void {
  move(run, 'retrying');
  run.resumeAt = time;
  run.limitKey = undefined;
  run.queuedAt = undefined;
}

export function openRun(
  { progress }: Job,
  slot: number,
  trigger: RunTrigger,
  request: number,
  missedCount: number,
): OpenRun {
  const run: OpenRun = {
    slot,
    trigger,
    request,
    missedCount,
    state: 'queued',
    worker: null,
    token: 0,
    attempts: 0,
    startTime: null,
  };
  progress.runs = [...progress.runs, run];
  progress.lastTrigger = trigger;
  return run;
}

export function startAttempt(change: Change, run: OpenRun, time = change.now): void {
  const { job, now, policy } = change;
  const { position } = job.progress;
  move(run, 'running');
  run.worker = change.process.worker;
  run.token = newToken();
  run.attempts++;
  if (run.attempts === 1) {
    run.startTime = time;
    position.lastTriggerTime = time;
    forgetWrongClock(position, now);
    const cancelAt = policy && cancelTime(policy, position, now, job.spec.rules);
    if (cancelAt !== null) run.cancelAt = cancelAt;
  }
  change.started = run;
}

/** Undoes `startAttempt`, for an attempt that is not to count. */
export function uncountAttempt(run: OpenRun): void {
  run.attempts--;
  if (run.attempts === 0 && !run.wasInterrupted) run.startTime = null;
}

export function removeRun({ progress }: Job, run: OpenRun): void {
  progress.runs = progress.runs.filter((other) => other !== run);
}

/** A one-off's next run stands in for those that it has had, and for any that is in flight. */
export function supersedeRuns({ progress }: Job): void {
  progress.failedSlot = null;
  for (const run of progress.runs) run.isSuperseded = true;
}

/** Puts what became of a run on record. The run stays open if it is to be run again. */
export function recordRun(change: Change, run: OpenRun, result: AttemptResult, endTime: number): void {
  const { trigger, slot, startTime, request, late, waitingSince, output } = run;
  // A group that waits for a member's retry comes back to the same pass through its members.
  const attempts = isGroupUnderWay(change.job, run) ? 1 : run.attempts;
  const { outcome, error } = result;
  const stored = outcome === 'succeeded' || outcome === 'cancelled' ? null : toErrorData(error);
  const entry: StoredEntry = {
    outcome,
    trigger,
    scheduledTime: slot,
    startTime,
    endTime,
    attempts,
    error: stored,
    request,
    late,
    waitingSince,
    output,
  };
  // One member run by name is no run of the group.
  if (run.member !== undefined) return;
  const { job, process } = change;
  // An edit can end a run's retries, and the process that makes it may have no listener or `error` method to tell.
  const canTell = process.isWorker && process.announces && process.canRun(job);
  const isLeftToWorker = isFailure(outcome) && run.state !== 'running' && !canTell;
  if (isLeftToWorker) job.progress.unreported = [...job.progress.unreported, { run, entry }];
  else change.emit({ type: 'ended', run, entry, error });
  if (run.isDetached) return;
  // A run that is cancelled between attempts keeps what the last one threw.
  const { lastError } = job.progress.position;
  const keepsError = outcome === 'cancelled' && run.failure !== undefined && !isRunning(run) && lastError !== null;
  recordEnd(job.progress.position, trigger === 'runNow' ? null : slot, result, endTime);
  change.record(keepsError ? { ...entry, error: toErrorData(lastError) } : entry);
  if (run.isSuperseded) job.progress.failedSlot = null;
}

export function closeRun(change: Change, run: OpenRun, endTime: number): void {
  removeRun(change.job, run);
  change.job.progress.detachedRunEndedAt = run.isDetached && !run.spansOutage ? endTime : null;
  if (isForSlot(run)) planAfter(change, run, endTime);
  else if (!run.spansOutage) dropSlotsHeldUp(change, endTime);
}

export function endRun(change: Change, run: OpenRun, result: AttemptResult, endTime = change.now): void {
  recordRun(change, run, result, endTime);
  closeRun(change, run, endTime);
}

/** Whether the run is that of a group which is part of the way through its members. */
function isGroupUnderWay({ spec }: Job, run: OpenRun): boolean {
  return spec.declared.kind === 'group' && run.startTime !== null;
}

/** A run in a worker's hands is marked, for that worker to abort. Any other ends here. */
export function cancelRun(change: Change, run: OpenRun): void {
  run.cancelAt = undefined;
  run.isCancelled = true;
  if (run.state === 'running') return;
  if (!isGroupUnderWay(change.job, run)) endRun(change, run, cancellation());
  else if (run.state === 'retrying') move(run, 'queued');
}

export function cancellation(): AttemptResult & { error: Error } {
  return {
    outcome: 'cancelled',
    error: new RunCancelledError('The run was cancelled, by cancel() or for its next slot.'),
  };
}

/** Ends a run between two attempts, with the failure of the last. */
export function endRetries(change: Change, run: OpenRun): void {
  if (run.failure === undefined) closeRun(change, run, change.now);
  else endRun(change, run, { outcome: run.failure, error: change.job.progress.position.lastError });
}

/** A backfill waits while its job, or the member that it is for, is paused. */
export function isHeldBack(job: Job, { trigger, member }: { trigger: RunTrigger; member?: string }): boolean {
  return trigger === 'backfill' && (holdOn(job.spec) !== null || job.progress.heldMembers.includes(member ?? ''));
}

export const isRunning = (run: OpenRun): boolean => run.state === 'running';
const isQueued = (run: OpenRun): boolean => run.state === 'queued';
const takesRoom = (run: OpenRun, job: Job): boolean => !isQueued(run) || !isHeldBack(job, run);

/** Whether the job may open another run. */
export function hasRoom(job: Job): boolean {
  return countRuns(job, takesRoom) < runsAllowed(job.spec.rules.overlap);
}

/** The queued run that is to start next, if the job's `overlap` lets one. It may still need a place under a limit. */
export function nextToStart(job: Job): OpenRun | undefined {
  const { runs } = job.progress;
  const underWay = runs.length - countRuns(job, isQueued);
  if (underWay >= runsAllowed(job.spec.rules.overlap)) return undefined;
  return runs.find((run) => isQueued(run) && (!isHeldBack(job, run) || run.isCancelled));
}

/** The run of a job that is waiting for its next attempt after a failed one. */
export function retryingRun({ progress }: Job): OpenRun | undefined {
  return progress.runs.find((run) => run.failure !== undefined && !isRunning(run));
}
