// What happens to a job when it is claimed.
import type { Policy } from '../../policies/interfaces.js';
import { planDue } from '../../runs/planner.js';
import { recordStart } from '../../runs/position.js';
import { SECOND } from '../../time/units.js';
import type { Change } from './change.js';
import { fromErrorData } from './error-data.js';
import type { LateReason } from './history.js';
import { lastRunEndedAt, type Job, type OpenRun } from './job.js';
import { cancelRun, hasRoom, move, nextToStart, openRun, startAttempt } from './open-runs.js';
import { countFrom, dropDueSlots, dropLastSlots, plan, planAfter, tryPlan } from './planning.js';
import { nextRequest, openRequestedRun } from './requests.js';
import { ABSENT, holdOn } from './spec.js';

/** What the worker knows of the time before a claim. */
export interface Circumstances {
  /** When this process was started. */
  readonly startedAt: number;
  /** When it could first have claimed the job, had it had room. A wait for room is not lateness. */
  readonly wokenAt: number;
}

const LATE_AFTER = SECOND;

/** Whether the job is due only for something that has come after this time. */
export function isDueOnlyAfter({ progress }: Job, time: number): boolean {
  const { position, runs, requests, question, unreported } = progress;
  const since = [
    position.next ?? Infinity,
    ...runs.map(({ state, resumeAt }) => (state === 'queued' ? -Infinity : (resumeAt ?? Infinity))),
    ...requests.map((request) => (request.trigger === 'runNow' ? request.slot : -Infinity)),
  ].reduce((a, b) => Math.min(a, b));
  return since > time && since < Infinity && question === null && unreported.length === 0;
}

/** Opens the run that is due, if there is one. Then it starts one attempt, or puts one run in its limit's line. */
export function advance(change: Change, { startedAt, wokenAt }: Circumstances): void {
  const { job, now } = change;
  change.isDirty = true;
  if ((expiryOf(change) ?? Infinity) <= now) {
    job.spec = ABSENT;
    return;
  }
  reportFailures(change);
  if (holdOn(job.spec) !== null) dropLastSlots(change);
  cancelOvertakenRuns(change);
  for (const run of job.progress.runs) {
    if (run.resumeAt === undefined || run.resumeAt > now) continue;
    if (run.resumeAt < startedAt) run.spansOutage = true;
    move(run, 'queued');
  }
  plan(change);
  const waitingAlready = nextToStart(job);
  if (hasRoom(job)) openNextRun(change, wokenAt);

  const run = nextToStart(job);
  if (run === undefined || run.limitKey !== undefined) return;
  const { limit } = change.process.rulesOf(job);
  if (limit !== null) joinLine(change, run, limit.key);
  else if (run === waitingAlready)
    startAfterWait(change, run, startedAt, run.queuedAt === undefined ? 'overlap' : 'limit');
  else startAttempt(change, run);
}

function joinLine({ now }: Change, run: OpenRun, key: string): void {
  const isFirstAttemptAtSlot = run.trigger === 'schedule' && run.startTime === null;
  run.limitKey = key;
  run.queuedAt ??= Math.floor(isFirstAttemptAtSlot ? run.slot : now);
}

/** Starts a run that an earlier claim opened, and notes `reason` if the wait has made it late. */
export function startAfterWait(change: Change, run: OpenRun, startedAt: number, reason: LateReason): void {
  const { slot, waitingSince } = run;
  const time = change.startWindow?.from ?? change.now;
  if (waitingSince !== undefined) {
    const isLate = run.trigger === 'schedule' && run.startTime === null && time - slot > LATE_AFTER;
    // It may have been late before this wait too. The longer of the two is the one to name.
    const isLongerWait = time - waitingSince > waitingSince - slot;
    const wasInLine = run.limitKey !== undefined;
    if (isLate && (run.late === undefined || (wasInLine && isLongerWait))) run.late = reason;
    if (run.spansOutage && run.attempts === 0) run.waitingSince = Math.max(waitingSince, startedAt);
  }
  startAttempt(change, run, time);
}

function reportFailures(change: Change): void {
  const { progress } = change.job;
  if (progress.unreported.length === 0) return;
  for (const { run, entry } of progress.unreported)
    change.emit({ type: 'ended', run, entry, error: entry.error && fromErrorData(entry.error) });
  progress.unreported = [];
}

/** Under `overlap: 'cancel'`, a run makes way when its next slot has come. */
export function cancelOvertakenRuns(change: Change): void {
  for (const run of change.job.progress.runs) {
    if (run.cancelAt === undefined || run.cancelAt > change.now) continue;
    change.isDirty = true;
    cancelRun(change, run);
  }
}

/** Whether the job was made by `create`, has nothing more to do, and is not kept by a pause. */
export function isSpent({ spec, progress }: Job): boolean {
  const { end, runs, requests, unreported } = progress;
  if (end === null || end.reason === 'fault' || spec.declared.handler === null || spec.paused) return false;
  return runs.length + requests.length + unreported.length === 0;
}

/** When a job that is spent is deleted. One whose last slot went wrong is kept. */
export function expiryOf({ job, process }: Change): number | null {
  const { end, lastOutcome, position } = job.progress;
  if (end === null || !isSpent(job) || !isGood(lastOutcome)) return null;
  return Math.max(end.time, position.lastEndTime ?? end.time) + process.retention;
}

export function isGood(outcome: Job['progress']['lastOutcome']): boolean {
  return outcome === null || outcome === 'succeeded' || outcome === 'cancelled';
}

function openNextRun(change: Change, wokenAt: number): void {
  const { job, now, policy } = change;
  const { position, startSlot, lastTrigger } = job.progress;
  const request = nextRequest(job);
  const due = position.next !== null && position.next <= now ? position.next : null;
  const hasSlotWaiting = due !== null || startSlot?.isOwed === true;
  // Requests and slots take turns, so that neither a long backfill nor a job that is always due shuts the other out.
  const isRequestsTurn = !hasSlotWaiting || lastTrigger === 'schedule' || request?.trigger === 'schedule';
  if (request && isRequestsTurn) {
    const run = openRequestedRun(change, request, wokenAt);
    if (run?.isOwed && now - run.slot > LATE_AFTER) run.late = whyLate(job, run.slot, wokenAt);
    return;
  }
  if (policy === null) return;
  if (startSlot?.isOwed && (due === null || due >= startSlot.time || job.spec.rules.missed !== 'all'))
    openStartSlot(change, policy, startSlot.time);
  else if (due !== null) openDueSlot(change, policy, due, wokenAt);
}

/** The slot of `runOnStart` stands in for the slots that were due before it. */
function openStartSlot(change: Change, policy: Policy, slot: number): void {
  const { progress } = change.job;
  progress.startSlot = { time: slot, isOwed: false };
  if (progress.position.next !== null && progress.position.next !== slot)
    dropDueSlots(change, policy, undefined, slot - 1, 'late');
  if (progress.end?.reason === 'policy') progress.end = null;
  planAfter(change, openSlot(change, policy, slot), slot);
}

/** @param wokenAt - Lateness is judged by this, so that a wait for `concurrency` costs no slot. */
export function openDueSlot(change: Change, policy: Policy, due: number, wokenAt: number): void {
  const { job, now } = change;
  const { progress } = job;
  const { position } = progress;
  const judgedAt = Math.max(due, wokenAt);
  const plan = tryPlan(change, () => planDue(policy, position, due, judgedAt, job.spec.rules));
  if (plan === null) return;
  const { slot, following } = plan;
  if (slot === null) {
    countFrom(job, judgedAt);
    return;
  }
  const firstChance = position.repeats > 0 ? due : firstChanceAt(job, slot);
  const late = now - firstChance > LATE_AFTER ? whyLate(job, firstChance, judgedAt) : undefined;
  const run = openSlot(change, policy, slot);
  run.late = late;
  // The slots that are still to be caught up were late for the same reason, though they now also wait for this run.
  if (slot > (progress.downUntil ?? -Infinity))
    progress.downUntil = late === 'down' && position.catchUps > 0 ? judgedAt : null;
  // While it waited for `concurrency`, it was in the way of any slot that came.
  const mayHaveHeldUpSlots = following !== null && (following ?? now) <= now;
  if (late && judgedAt < now && mayHaveHeldUpSlots) run.waitingSince = judgedAt;
  planAfter(change, run, judgedAt, following);
}

/** A job that was created with a time just past counts from right before it, but could not run until it was stored. */
function firstChanceAt({ spec, progress }: Job, slot: number): number {
  return spec.since === slot - 1 ? Math.max(slot, progress.updatedAt) : slot;
}

function whyLate(job: Job, slot: number, judgedAt: number): LateReason {
  const freeSince = lastRunEndedAt(job);
  if (slot <= (job.progress.downUntil ?? -Infinity)) return 'down';
  if (freeSince > slot && judgedAt - freeSince <= LATE_AFTER) return 'overlap';
  return judgedAt - slot > LATE_AFTER ? 'down' : 'concurrency';
}

function openSlot({ job, now }: Change, policy: Policy, slot: number): OpenRun {
  const { progress } = job;
  const { missedCount, lastTriggerTime } = progress.position;
  recordStart(progress.position, policy, slot, now);
  // The run may have to wait. It has begun only when its first attempt has.
  progress.position.lastTriggerTime = lastTriggerTime;
  progress.question = null;
  return openRun(job, slot, 'schedule', 0, missedCount);
}
