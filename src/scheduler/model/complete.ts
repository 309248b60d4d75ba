// What happens to a job when an attempt ends, or its worker does.
import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import type { AttemptResult } from '../../runs/attempt.js';
import { isRateLimited, type RateLimitError, retryDelay } from '../../runs/retry.js';
import { stopsAfter } from '../../runs/rules.js';
import { SECOND } from '../../time/units.js';
import type { Change } from './change.js';
import { runIdOf } from './history.js';
import { type Job, type OpenRun, runningWith } from './job.js';
import { cancellation, closeRun, endRun, move, recordRun, retryAt, uncountAttempt } from './open-runs.js';
import { addLine, cutOutput } from './output.js';
import { endUnbegunAttempt, revise } from './revise.js';
import { holdOn } from './spec.js';

/** A run is given up when its process has died during it this many times. */
const MOST_CRASHES = 8;
const LONGEST_WAIT_AFTER_SECOND_CRASH = 10 * SECOND;

/** Nothing if the token is stale: the result has landed already, or the run was given to another worker. */
function runWithToken(change: Change, token: number): OpenRun | undefined {
  const run = runningWith(change.job, token);
  if (run) change.isDirty = true;
  return run;
}

function mayGoOn({ job }: Change, run: OpenRun): boolean {
  return !run.isLastAttempt && !run.isDetached && !run.isCancelled && holdOn(job.spec) === null;
}

/** Adds what an attempt has logged to what its run has. */
export function keepOutput({ job }: Change, token: number, output: string): void {
  const run = runningWith(job, token);
  if (run) run.output = cutOutput(addLine(run.output, output));
}

/** Takes the result of an attempt, which ends the run or sets the time of its retry. */
export function complete(change: Change, token: number, given: AttemptResult, endTime: number): void {
  const run = runWithToken(change, token);
  if (run === undefined) return;
  const { job } = change;
  const time = Math.min(endTime, change.now);
  const result = run.isCancelled && given.outcome !== 'succeeded' ? cancellation() : given;
  if (result.outcome === 'interrupted') {
    interrupt(change, run, result.error);
    return;
  }
  if (isRateLimited(result) && !run.isDetached) {
    waitOutRateLimit(change, run, result.error, time);
    return;
  }
  const delay = mayGoOn(change, run) ? retryDelay(change.process.rulesOf(job).retry, run.attempts, result) : null;
  if (delay === null) {
    endRun(change, run, result, time);
    if (stopsAfter(result.outcome, job.spec.rules) && !run.isDetached) revise(change, { paused: true }, change.now);
    return;
  }
  change.emit({ type: 'retry', run, error: result.error, delay });
  retryAt(run, time + delay);
  run.failure = result.outcome === 'timedOut' ? 'timedOut' : 'failed';
  job.progress.position.lastError = result.error;
}

/** The attempt counts as one that was never made. */
function waitOutRateLimit(change: Change, run: OpenRun, error: RateLimitError, time: number): void {
  // Under a limit, the whole line waits until then, so the run keeps its place in it.
  if (run.limitKey === undefined) retryAt(run, time + error.delay);
  else move(run, 'queued');
  uncountAttempt(run);
  run.wasRateLimited = true;
  if (run.trigger === 'schedule' && run.attempts === 0) run.late = 'rate';
  if (run.isLastAttempt) endUnbegunAttempt(change, run);
  else change.emit({ type: 'retry', run, error, delay: error.delay });
}

/** Records the run as interrupted, and has it made again unless it is to be given up. */
function interrupt(change: Change, run: OpenRun, error: unknown, wait = 0): void {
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
  if (!isWanted || !spec.rules.rerunInterrupted || (run.crashes ?? 0) >= MOST_CRASHES) {
    closeRun(change, run, change.now);
    return;
  }
  if (wait > 0) retryAt(run, change.now + wait);
  else move(run, 'queued');
  run.wasInterrupted = true;
  run.attempts = 0;
  run.failure = undefined;
  run.wasRateLimited = undefined;
  run.output = undefined;
  run.late = 'down';
  run.waitingSince = change.now;
}

/** One of the runs that were cut off together may be what kills its process. Random waits part it from the others. */
function waitAfterCrash(crashes: number): number {
  return crashes < 2 ? 0 : Math.ceil(Math.random() * LONGEST_WAIT_AFTER_SECOND_CRASH * 2 ** (crashes - 2));
}

/** Takes back whatever a worker that has died was holding. */
export function rescue(change: Change, worker: string): void {
  for (const run of change.job.progress.runs.filter((run) => run.worker === worker)) {
    run.crashes = (run.crashes ?? 0) + 1;
    const message = `The process running ${idOf(change, run)} ended, or lost its lease, before the run did.`;
    takeBack(change, run, message, waitAfterCrash(run.crashes));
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
    takeBack(change, run, `The result of ${idOf(change, run)} was lost by the store, as in a crash or a failover.`, 0);
  if (question?.token === token) releaseQuestion(change, worker);
}

function idOf({ job }: Change, run: OpenRun): string {
  return show(runIdOf(job.name, run.slot, run.trigger, run.request));
}

function takeBack(change: Change, run: OpenRun, message: string, wait: number): void {
  change.isDirty = true;
  if (run.isCancelled && change.job.spec.declared.kind !== 'group') endRun(change, run, cancellation());
  else interrupt(change, run, new RunInterruptedError(message), wait);
}

function releaseQuestion(change: Change, worker: string | null): void {
  const { progress } = change.job;
  if (progress.question?.worker !== worker) return;
  change.isDirty = true;
  progress.question = { since: progress.question.since, isFirst: progress.question.isFirst };
}

/** Undoes a claim whose attempt was never made. It always writes, so that a claim still on its way cannot land later. */
export function release(change: Change, claim: Change): void {
  const token = claim.started?.token;
  change.isDirty = true;
  releaseQuestion(change, change.process.worker);
  const run = token === undefined ? undefined : runWithToken(change, token);
  if (run === undefined) return;
  change.limitWrite = claim.undoesTurn;
  move(run, 'queued');
  uncountAttempt(run);
  if (run.isDetached) closeRun(change, run, change.now);
  else if (run.isCancelled && change.job.spec.declared.kind !== 'group') endRun(change, run, cancellation());
  else if (run.isLastAttempt) endUnbegunAttempt(change, run);
}

/** Puts a group's run aside: until a member's retry is due or, with no time, until the member is resumed. */
export function suspend(change: Change, token: number, until: number | null): void {
  const run = runWithToken(change, token);
  if (run === undefined) return;
  const { progress } = change.job;
  const mustLookAgain = run.isMemberEdited ?? run.isCancelled;
  run.isMemberEdited = undefined;
  if (mustLookAgain || until === null) move(run, 'queued');
  else retryAt(run, until);
  if (run.isDetached) closeRun(change, run, change.now);
  else if (!mustLookAgain && until === null) progress.heldMembers = [...progress.heldMembers, run.member ?? ''];
}
