// What happens to a job when it is claimed.
import type { Policy } from '../../policies/interfaces.js';
import { planDue } from '../../runs/planner.js';
import { recordStart } from '../../runs/position.js';
import { SECOND } from '../../time/units.js';
import type { Change } from './change.js';
import type { LateReason } from './history.js';
import type { Job, OpenRun } from './job.js';
import { cancelRun, hasPermit, hasRoom, move, nextToStart, openRun, startableRuns, startAttempt } from './open-runs.js';
import { tryPlan, countFrom, dropDueSlots, dropLastSlots, plan, planAfter } from './planning.js';
import { nextRequest, openRequestedRun } from './requests.js';
import { ABSENT, holdOn } from './spec.js';

/** What the dispatcher knows of the time before a claim. */
export interface Claim {
  /** When this process was started. */
  readonly startedAt: number;
  /** Since when it has had more due jobs than it could take at once, if it has. Such a wait is not lateness. */
  readonly fullSince: number | null;
}

/** After this many crashes a run is made alone, so that another crash can be blamed on it. */
export const CRASHES_BEFORE_ALONE = 2;
const LATE_AFTER = SECOND;

/** Opens the run that is due, if there is one, and starts at most one attempt. */
export function advance(change: Change, claim: Claim): void {
  const { job, now } = change;
  change.isDirty = true;
  if ((expiryOf(change) ?? Infinity) <= now) {
    job.spec = ABSENT;
    return;
  }
  if (holdOn(job.spec) !== null) dropLastSlots(change);
  cancelOvertakenRuns(change);
  for (const run of job.progress.runs) {
    if (run.resumeAt === undefined || run.resumeAt > now) continue;
    if (run.resumeAt < claim.startedAt) run.spansOutage = true;
    move(run, 'queued');
  }
  plan(change);
  if (hasRoom(job)) openNextRun(change, wokenAtFor(now, claim));

  const run = nextToStart(job);
  if (run === undefined || !hasPermit(job)) return;
  if ((run.crashes ?? 0) >= CRASHES_BEFORE_ALONE) {
    run.worker = change.process.worker;
    change.hasReserved = true;
    return;
  }
  const hasWaited = run.startTime === null && run.waitingSince !== undefined;
  if (run.trigger === 'schedule' && hasWaited && now - run.slot > LATE_AFTER)
    run.late ??= job.spec.rules.limit === null ? 'overlap' : 'limit';
  if (run.spansOutage && run.waitingSince !== undefined) run.waitingSince = Math.max(run.waitingSince, claim.startedAt);
  startAttempt(change, run);
}

/** When a job that is claimed now could first have been, had there been room for it. */
export function wokenAtFor(now: number, { fullSince }: Pick<Claim, 'fullSince'>): number {
  return Math.min(now, fullSince ?? now);
}

/** Starts the run that this process reserved. */
export function startReserved(change: Change): void {
  const { job, process } = change;
  const run = job.progress.runs.find(({ state, worker }) => state === 'queued' && worker === process.worker);
  if (run === undefined) return;
  change.isDirty = true;
  // A backfill may have been paused since.
  if (startableRuns(job).includes(run)) startAttempt(change, run);
  else run.worker = null;
}

/** Under `overlap: 'cancel'`, a run makes way when its next slot has come. */
export function cancelOvertakenRuns(change: Change): void {
  for (const run of change.job.progress.runs) {
    if (run.cancelAt === undefined || run.cancelAt > change.now) continue;
    change.isDirty = true;
    cancelRun(change, run);
  }
}

/** When a job that was made by `create` is deleted. One whose last slot went wrong is kept. */
export function expiryOf({ job, process }: Change): number | null {
  const { end, runs, requests, lastOutcome, position } = job.progress;
  if (end === null || end.reason === 'fault' || job.spec.declared.handler === null) return null;
  if (runs.length + requests.length > 0 || !isGood(lastOutcome)) return null;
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
  // They take turns, so that neither a long backfill nor a job that is always due shuts the other out.
  if (request && (lastTrigger === 'schedule' || (due === null && !startSlot?.isOwed)))
    openRequestedRun(change, request);
  else if (policy === null) return;
  else if (startSlot?.isOwed && (due === null || due >= startSlot.time || job.spec.rules.missed !== 'all'))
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
  const { position } = job.progress;
  const judgedAt = Math.max(due, wokenAt);
  const plan = tryPlan(change, () => planDue(policy, position, due, judgedAt, job.spec.rules));
  if (plan === null) return;
  if (plan.slot === null) {
    countFrom(job, judgedAt);
    return;
  }
  const run = openPlannedSlot(change, policy, plan.slot, judgedAt);
  // While it waited for `concurrency`, it was in the way of any slot that came.
  const mayHaveHeldUpSlots = plan.following !== null && (plan.following ?? now) <= now;
  if (run.late && judgedAt < now && mayHaveHeldUpSlots) run.waitingSince = judgedAt;
  planAfter(change, run, judgedAt, plan.following);
}

/** Opens the due slot that is to run, and notes why it is late. A direct start that is stored is read through this. */
export function openPlannedSlot(change: Change, policy: Policy, slot: number, judgedAt: number): OpenRun {
  const { job, now } = change;
  const { progress } = job;
  // A job that was created with a time just past counts from right before it, but could not run until it was stored.
  const firstChance = job.spec.since === slot - 1 ? Math.max(slot, progress.updatedAt) : slot;
  const dueAt = progress.position.repeats > 0 ? judgedAt : firstChance;
  const late = now - dueAt > LATE_AFTER ? whyLate(job, dueAt, judgedAt) : undefined;
  const run = openSlot(change, policy, slot);
  run.late = late;
  // The slots that are still to be caught up were late for the same reason, though they now also wait for this run.
  if (slot > (progress.downUntil ?? -Infinity))
    progress.downUntil = late === 'down' && progress.position.catchUps > 0 ? judgedAt : null;
  return run;
}

function whyLate({ progress }: Job, slot: number, judgedAt: number): LateReason {
  const { lastEndTime } = progress.position;
  if (slot <= (progress.downUntil ?? -Infinity)) return 'down';
  if (lastEndTime !== null && lastEndTime > slot && judgedAt - lastEndTime <= LATE_AFTER) return 'overlap';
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
