// Every change to the spec of a job that exists goes through here, so that no edit can lose a slot.
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { dropSlots, type MissedReason } from '../../runs/missed.js';
import { cancelTime, peek, underNewPolicy } from '../../runs/planner.js';
import { isFromWrongClock } from '../../runs/position.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import type { Change } from './change.js';
import { finishedSince, type OpenRun } from './job.js';
import { endRetries, move, removeRun } from './open-runs.js';
import { rulesFor } from './options.js';
import { countFrom, isFull, isTimed, dropSlotsForEdit, planAfter, recordMissed } from './planning.js';
import { holdOn, NOTHING, type Period, type Spec } from './spec.js';

const PERIODS_KEPT = 20;

export type SpecChanges = Partial<Pick<Spec, 'declared' | 'policy' | 'options' | 'data' | 'paused' | 'hostZone'>>;

/** @param since - What a new policy, or one that is resumed, counts from. */
export function revise(change: Change, changes: SpecChanges, since: number, restartsCounts = false): void {
  const { job, now } = change;
  const { spec: old, progress } = job;
  const spec: Spec = { ...old, ...changes, rules: changes.options ? rulesFor(changes.options) : old.rules };
  const [oldHold, hold] = [holdOn(old), holdOn(spec)];
  const isNewPolicy = spec.policy !== old.policy;
  const oldPolicy = change.policy;
  change.isDirty = true;

  const isSpent = hasReachedMaxCount(progress.position, spec.rules) && progress.end === null;
  if (isNewPolicy || hold !== oldHold || isSpent) {
    const reason = hold !== null && oldHold === null ? 'paused' : 'change';
    for (const run of progress.runs) dropIfUnstarted(change, run, reason);
    if (isTimed(job)) dropSlotsForEdit(change, reason);
  }
  if (restartsCounts) Object.assign(progress.position, { triggerCount: 0, consecutiveFailures: 0 });
  const passedSlot = restartsCounts ? onlySlotPassed(spec, since, progress.position.cursor) : null;
  const hasRunIt = passedSlot !== null && passedSlot === progress.position.lastSlot;
  if (passedSlot !== null && !hasRunIt) progress.position.cursor = since;
  const { end } = progress;
  const isRevived = end?.reason === 'maxCount' && !hasReachedMaxCount(progress.position, spec.rules);
  const isNewPeriod = isNewPolicy || hold !== oldHold || isRevived;
  // The clock may have been set back past slots that the old period has had.
  const cursor = old.policy?.isSchedule ? (progress.position.cursor ?? since) : since;
  const from = isFromWrongClock(cursor, now) ? since : Math.max(since, cursor);
  job.spec = isNewPeriod ? { ...spec, since: from, past: pastOf(change, old) } : spec;

  if (isNewPolicy) progress.position = underNewPolicy(oldPolicy, change.policy, progress.position);
  if (
    isTimed(job) &&
    (isNewPolicy || isRevived || (isNewPeriod && end?.reason !== 'policy' && end?.reason !== 'maxCount'))
  )
    countFrom(job, since, isNewPolicy && hold === null && !hasRunIt);
  if (hold !== null && oldHold === null) endAllRetries(change);
  if (isNewPeriod || spec.rules.overlap !== old.rules.overlap) resetCancelTimes(change);
  // A higher `allow` makes room for the next slot at once.
  const [run] = progress.runs;
  if (run && isFull({ ...job, spec: old }) && !isFull(job)) planAfter(change, run, now);
}

/** The one slot that a new schedule has left, if the old schedule had already got that far. */
function onlySlotPassed({ policy }: Spec, since: number, cursor: number | null): number | null {
  const schedule = policy?.policy && scheduleOf(policy.policy);
  if (!schedule || cursor === null || cursor <= since) return null;
  const slot = peek(schedule, since) ?? Infinity;
  return slot <= cursor && peek(schedule, slot) === null ? slot : null;
}

function pastOf({ job }: Change, old: Spec): Period[] {
  const { end } = job.progress;
  const periods: Period[] = [...old.past, { from: old.since, policy: old.policy, hold: holdOn(old) }];
  if (end !== null)
    periods.push({ from: Math.max(finishedSince(job) ?? 0, old.since), policy: old.policy, hold: 'finished' });
  return periods.slice(-PERIODS_KEPT);
}

/** A slot that is waiting for its `limit` has not run, so it does not count. */
function dropIfUnstarted(change: Change, run: OpenRun, reason: MissedReason): void {
  const { progress } = change.job;
  if (run.trigger !== 'schedule' || run.startTime !== null) return;
  removeRun(change.job, run);
  progress.position.triggerCount = Math.max(progress.position.triggerCount - 1, 0);
  progress.position.policyTriggerCount = Math.max(progress.position.policyTriggerCount - 1, 0);
  recordMissed(change, dropSlots(null, run.slot, run.slot, 1, reason));
}

/** Like a task's shutdown, a pause lets an attempt finish and allows no other. */
function endAllRetries(change: Change): void {
  const { job } = change;
  for (const run of job.progress.runs) {
    run.isLastAttempt = true;
    if (job.spec.declared.kind === 'group' || run.state === 'running' || run.startTime === null) continue;
    if (run.failure !== undefined || run.trigger !== 'backfill') endRetries(change, run);
  }
  for (const run of job.progress.runs) if (run.startTime === null || run.attempts === 0) run.isLastAttempt = undefined;
  reconsiderMembers(change);
}

/** Has a group that is waiting on a member look at that member again. */
export function reconsiderMembers(change: Change): void {
  const { spec, progress } = change.job;
  if (spec.declared.kind !== 'group' || progress.runs.length + progress.heldMembers.length === 0) return;
  change.isDirty = true;
  progress.heldMembers = NOTHING;
  for (const run of progress.runs) {
    if (run.state === 'retrying') move(run, 'queued');
    else if (run.state === 'running') run.isMemberEdited = true;
  }
}

export function resetCancelTimes(change: Change): void {
  const { job, now, policy } = change;
  const time =
    policy && holdOn(job.spec) === null ? cancelTime(policy, job.progress.position, now, job.spec.rules) : null;
  for (const run of job.progress.runs) if (run.startTime !== null && !run.isCancelled) run.cancelAt = time ?? undefined;
}
