// Every change to the spec of a job that exists goes through here, so that no edit can lose a slot.
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { dropSlots, type MissedReason } from '../../runs/missed.js';
import { cancelTime, peek, underNewPolicy } from '../../runs/planner.js';
import { isFromWrongClock } from '../../runs/position.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import type { Change } from './change.js';
import { finishedSince, type OpenRun } from './job.js';
import { leaveLine } from './line.js';
import { endRetries, hasRoom, move, removeRun, supersedeRuns } from './open-runs.js';
import { rulesFor } from './options.js';
import { dropOwedSlots, oweDueSlots } from './owed-slots.js';
import {
  countFrom,
  dropSlotsForEdit,
  dropSlotsHeldUp,
  isForSlot,
  isAtOverlapCap,
  isTimed,
  planAfter,
  recordMissed,
  uncountSlots,
} from './planning.js';
import { holdOn, isOneOff, type PolicyPeriod, type Spec } from './spec.js';

const PERIODS_KEPT = 20;

export type SpecChanges = Partial<
  Pick<Spec, 'declared' | 'declaredBy' | 'policy' | 'options' | 'data' | 'paused' | 'hostZone'>
>;

/** @param since - What a new policy, or one that is resumed, counts from. */
export function revise(change: Change, changes: SpecChanges, since: number, restartsCounts = false): void {
  const { job, now } = change;
  const { spec: old, progress } = job;
  const spec: Spec = { ...old, ...changes, rules: changes.options ? rulesFor(changes.options) : old.rules };
  const oldHold = holdOn(old);
  const hold = holdOn(spec);
  const isNewPolicy = spec.policy !== old.policy;
  const oldPolicy = change.policy;
  change.isDirty = true;

  settleWaitingSlots(change, spec);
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
  const hasFinished = end !== null && end.reason !== 'fault';
  const needsPlan = isNewPolicy || isRevived || (isNewPeriod && !hasFinished);
  if (isTimed(job) && needsPlan) countFrom(job, since, isNewPolicy && hold === null && !hasRunIt);
  if (hold !== null && oldHold === null) endAllRetries(change);
  if (isNewPeriod || spec.rules.overlap !== old.rules.overlap) resetCancelTimes(change);
  // Only a worker knows the handler's limit, so one puts the run in line again. The run keeps its turn.
  if (spec.options !== old.options || spec.declared.handler !== old.declared.handler || hold !== oldHold)
    leaveLine(job);
  // A higher `allow` makes room for the next slot at once.
  const [run] = progress.runs;
  const before = { ...job, spec: old };
  if (run && isAtOverlapCap(before) && !isAtOverlapCap(job)) planAfter(change, run, now);
  else if (run && !run.spansOutage && !hasRoom(before) && hasRoom(job)) dropSlotsHeldUp(change, now);
}

/** Decides what becomes of the slots that have come and have not run, now that the job is to have this spec. */
function settleWaitingSlots(change: Change, spec: Spec): void {
  const { job } = change;
  const { spec: old, progress } = job;
  const isNewPolicy = spec.policy !== old.policy;
  const isNewHold = holdOn(spec) !== holdOn(old);
  const reachesMaxCount = hasReachedMaxCount(progress.position, spec.rules) && progress.end === null;
  if (!isNewPolicy && !isNewHold && !reachesMaxCount) return;

  const reason = holdOn(spec) !== null && holdOn(old) === null ? 'paused' : 'change';
  const isMove = isNewPolicy && isOneOff(old);
  const keepsSlots = isNewPolicy && !isMove && holdOn(spec) === null && holdOn(old) === null;
  if (keepsSlots) oweDueSlots(change, spec.rules);
  else {
    dropOwedSlots(change, reason);
    for (const run of progress.runs) dropIfUnstarted(change, run, reason);
  }
  if (isMove) for (const run of progress.runs) if (isForSlot(run)) allowNoMoreAttempts(change, run);
  if (isTimed(job)) dropSlotsForEdit(change, reason);
  if (isMove) supersedeRuns(job);
}

/** The one slot that a new schedule has left, if the old schedule had already got that far. */
function onlySlotPassed({ policy }: Spec, since: number, cursor: number | null): number | null {
  const schedule = policy?.policy && scheduleOf(policy.policy);
  if (!schedule || cursor === null || cursor <= since) return null;
  const slot = peek(schedule, since) ?? Infinity;
  return slot <= cursor && peek(schedule, slot) === null ? slot : null;
}

function pastOf({ job }: Change, old: Spec): PolicyPeriod[] {
  const { end } = job.progress;
  const periods: PolicyPeriod[] = [...old.past, { from: old.since, policy: old.policy, hold: holdOn(old) }];
  if (end !== null)
    periods.push({ from: Math.max(finishedSince(job) ?? 0, old.since), policy: old.policy, hold: 'finished' });
  return periods.slice(-PERIODS_KEPT);
}

/** A slot that is waiting for its `limit` has not run, so it does not count. */
function dropIfUnstarted(change: Change, run: OpenRun, reason: MissedReason): void {
  const { position } = change.job.progress;
  if (run.trigger !== 'schedule' || run.startTime !== null) return;
  removeRun(change.job, run);
  uncountSlots(change.job, 1);
  if (!run.isOwed) position.policyTriggerCount = Math.max(position.policyTriggerCount - 1, 0);
  recordMissed(change, dropSlots(null, run.slot, run.slot, 1, reason));
}

/** An attempt in flight finishes. A run that is between two attempts ends here. */
function allowNoMoreAttempts(change: Change, run: OpenRun): void {
  // A group is between two of its members, so it is they that get no more.
  if (run.state === 'running' || change.job.spec.declared.kind === 'group') run.isLastAttempt = true;
  else endRetries(change, run);
}

/** The job was paused or moved when the attempt had been claimed. Since that was never made, the edit applies to it. */
export function endUnbegunAttempt(change: Change, run: OpenRun): void {
  const { job } = change;
  run.isLastAttempt = undefined;
  if (run.startTime === null && run.trigger === 'schedule') {
    dropIfUnstarted(change, run, holdOn(job.spec) === null ? 'change' : 'paused');
    planAfter(change, run, change.now);
  } else if (!waitsOutPause(run)) allowNoMoreAttempts(change, run);
}

/** A pause lets a run that was asked for begin, and only holds a backfill that was interrupted. */
function waitsOutPause({ startTime, trigger, attempts }: OpenRun): boolean {
  return startTime === null || (trigger === 'backfill' && attempts === 0);
}

/** Like a task's shutdown, a pause lets an attempt finish and allows no other. */
function endAllRetries(change: Change): void {
  for (const run of change.job.progress.runs) if (!waitsOutPause(run)) allowNoMoreAttempts(change, run);
  reconsiderMembers(change);
}

/** Has a group that is waiting on a member look at that member again. */
export function reconsiderMembers(change: Change): void {
  const { spec, progress } = change.job;
  if (spec.declared.kind !== 'group' || progress.runs.length + progress.heldMembers.length === 0) return;
  change.isDirty = true;
  progress.heldMembers = [];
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
