// What happens to a job when an attempt ends, or its worker does.
import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import type { AttemptResult } from '../../runs/attempt.js';
import { retryDelay } from '../../runs/retry.js';
import { stopsAfter } from '../../runs/rules.js';
import { CRASHES_BEFORE_ALONE } from './advance.js';
import { appended, type Change } from './change.js';
import { runIdOf } from './history.js';
import { type Job, type OpenRun, runningWith } from './job.js';
import { cancellation, closeRun, endRun, move, recordRun } from './open-runs.js';
import { revise } from './revise.js';
import { holdOn } from './spec.js';

/** Nothing if the token is stale: the result has landed already, or the run was given to another worker. */
function runWithToken(change: Change, token: number): OpenRun | undefined {
  const run = runningWith(change.job, token);
  if (run) change.isDirty = true;
  return run;
}

function mayGoOn({ job }: Change, run: OpenRun): boolean {
  return !run.isLastAttempt && !run.isDetached && !run.isCancelled && holdOn(job.spec) === null;
}

/** Takes the result of an attempt, which ends the run or sets the time of its retry. */
export function complete(change: Change, token: number, given: AttemptResult, endTime: number): void {
  const run = runWithToken(change, token);
  if (run === undefined) return;
  const { spec, progress } = change.job;
  const time = Math.min(endTime, change.now);
  const result = run.isCancelled && given.outcome !== 'succeeded' ? cancellation() : given;
  const delay = mayGoOn(change, run) ? retryDelay(spec.rules.retry, run.attempts, result) : null;
  if (result.outcome === 'interrupted') interrupt(change, run, result.error);
  else if (delay === null) {
    endRun(change, run, result, time);
    if (stopsAfter(result.outcome, spec.rules) && !run.isDetached) revise(change, { paused: true }, change.now);
  } else {
    move(run, 'retrying');
    run.resumeAt = time + delay;
    run.failure = result.outcome === 'timedOut' ? 'timedOut' : 'failed';
    progress.position.lastError = result.error;
    change.emit({ type: 'retry', run, error: result.error, delay });
  }
}

/** Records the run as interrupted, and queues it again unless it has ended its process while it ran alone. */
function interrupt(change: Change, run: OpenRun, error: unknown): void {
  const { spec } = change.job;
  run.spansOutage = true;
  // A group carries on from where it was. It is the member that was cut off.
  if (spec.declared.kind === 'group' && !run.isDetached) {
    move(run, 'queued');
    return;
  }
  recordRun(change, { ...run }, { outcome: 'interrupted', error }, change.now);
  // A pause holds a backfill, and does not end it.
  const isWanted = mayGoOn(change, run) || (run.trigger === 'backfill' && !run.isDetached && !run.isCancelled);
  if (!isWanted || !spec.rules.rerunInterrupted || (run.crashes ?? 0) > CRASHES_BEFORE_ALONE) {
    closeRun(change, run, change.now);
    return;
  }
  move(run, 'queued');
  run.attempts = 0;
  run.late = 'down';
  run.waitingSince = change.now;
}

/** Takes back whatever a worker that has died was holding. */
export function rescue(change: Change, worker: string): void {
  for (const run of change.job.progress.runs.filter((run) => run.worker === worker)) {
    if (run.state === 'running') run.crashes = (run.crashes ?? 0) + 1;
    takeBack(change, run, (id) => `The process running ${id} ended, or lost its lease, before the run did.`);
  }
  releaseQuestion(change, worker);
}

/** The tokens of the runs, and of the question to its policy, that the job says this worker holds. */
export function tokensHeldBy({ progress: { runs, question } }: Job, worker: string | null): number[] {
  return [...runs, question].flatMap((held) => (held?.worker === worker ? (held.token ?? []) : []));
}

/** Takes back what this worker is on record as holding under that token, though it has let go of it. */
export function rescueLost(change: Change, token: number): void {
  const { runs, question } = change.job.progress;
  const { worker } = change.process;
  for (const run of runs.filter((run) => run.worker === worker && run.token === token))
    takeBack(change, run, (id) => `The result of ${id} was lost by the store, as in a crash or a failover.`);
  if (question?.token === token) releaseQuestion(change, worker);
}

function takeBack(change: Change, run: OpenRun, why: (id: string) => string): void {
  const { name, spec } = change.job;
  change.isDirty = true;
  run.worker = null;
  if (run.state !== 'running') return;
  if (run.isCancelled && spec.declared.kind !== 'group') endRun(change, run, cancellation());
  else interrupt(change, run, new RunInterruptedError(why(show(runIdOf(name, run.slot, run.trigger, run.request)))));
}

function releaseQuestion(change: Change, worker: string | null): void {
  const { progress } = change.job;
  if (progress.question?.worker !== worker) return;
  change.isDirty = true;
  progress.question = { since: progress.question.since, isFirst: progress.question.isFirst };
}

/** Undoes a claim whose attempt was never made. It always writes, so that a claim still on its way cannot land later. */
export function release(change: Change, token: number | undefined): void {
  const { progress } = change.job;
  change.isDirty = true;
  releaseQuestion(change, change.process.worker);
  for (const run of progress.runs)
    if (run.state === 'queued' && run.worker === change.process.worker) run.worker = null;
  const run = token === undefined ? undefined : runWithToken(change, token);
  if (run === undefined) return;
  move(run, 'queued');
  if (--run.attempts === 0 && !run.spansOutage) run.startTime = null;
  if (run.isDetached) closeRun(change, run, change.now);
  else if (run.isCancelled && change.job.spec.declared.kind !== 'group') endRun(change, run, cancellation());
}

/** Puts a group's run aside: until a member's retry is due or, with no time, until the member is resumed. */
export function suspend(change: Change, token: number, until: number | null): void {
  const run = runWithToken(change, token);
  if (run === undefined) return;
  const { progress } = change.job;
  const isMemberEdited = run.isMemberEdited ?? run.isCancelled;
  run.isMemberEdited = undefined;
  move(run, isMemberEdited || until === null ? 'queued' : 'retrying');
  if (run.isDetached) closeRun(change, run, change.now);
  else if (isMemberEdited) return;
  else if (until === null) progress.heldMembers = appended(progress.heldMembers, run.member ?? '');
  else run.resumeAt = until;
}
