// The edits that management calls make to a job that exists.
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { previousSlot } from '../../policies/latest-slot.js';
import { checkOverlapFits } from '../../runs/overlap.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import { openDueSlot } from './advance.js';
import type { Change } from './change.js';
import { isSamePolicy, mergeOptions } from './declare.js';
import type { Job } from './job.js';
import { cancelRun } from './open-runs.js';
import { rulesFor } from './options.js';
import { dropOwedSlots } from './owed-slots.js';
import { countFrom, dropDueSlots, isAtOverlapCap, isTimed } from './planning.js';
import type { PolicyRef } from './policy-ref.js';
import { revise } from './revise.js';
import { holdOn } from './spec.js';

export function update(change: Change, options: object, data: { data?: unknown }): void {
  const merged = mergeOptions(change.job.spec.options, options);
  const { policy } = change;
  if (policy !== null && 'overlap' in options) checkOverlapFits(rulesFor(merged).overlap, policy);
  revise(change, { options: merged, ...data }, change.now);
}

export function reschedule(change: Change, given: PolicyRef, since: number, isDurable: boolean): void {
  const { spec } = change.job;
  const [policy, hostZone] = isDurable ? given.inHostZone(spec.hostZone) : [given, null];
  if (policy.policy !== null) checkOverlapFits(spec.rules.overlap, policy.policy);
  if (policy.isOnlyInCode || !isSamePolicy(spec.policy, policy)) revise(change, { policy, hostZone }, since);
}

/** Says whether that has changed anything. */
export function setPaused(change: Change, paused: boolean): boolean {
  if (change.job.spec.paused === paused) return false;
  revise(change, { paused }, change.now);
  return true;
}

export function hasWorkToCancel({ progress }: Job, member?: string): boolean {
  const open = [...progress.requests, ...progress.runs.filter(({ isCancelled }) => !isCancelled)];
  return open.some((asked) => member === undefined || asked.member === member);
}

/** @param member - For a group: only the runs that were asked of this member. */
export function cancel(change: Change, member?: string): void {
  const { progress } = change.job;
  const isMeant = (asked: { member?: string }): boolean => member === undefined || asked.member === member;
  change.isDirty = true;
  if (member === undefined) dropOwedSlots(change, 'change');
  progress.requests = progress.requests.filter((request) => !isMeant(request));
  for (const run of progress.runs) if (isMeant(run)) cancelRun(change, run);
}

/** A slot that has come, and is waiting for a process to have room, is a run that `cancel` ends. */
export function openWaitingSlot(change: Change): void {
  const { job, now, policy } = change;
  const { next } = job.progress.position;
  if (!policy || next === null || next > now || job.progress.runs.length > 0) return;
  change.isDirty = true;
  openDueSlot(change, policy, next, next);
}

/** Decides now what becomes of the slots up to `until`, so that none of them runs both in a backfill and on schedule. */
export function settleSlots(change: Change, until: number, isUp: boolean): void {
  const { job, now, policy } = change;
  const { spec, progress } = job;
  const schedule = policy && scheduleOf(policy);
  if (!schedule || spec.rules.missed === 'all' || progress.end !== null || holdOn(spec) !== null) return;
  change.isDirty = true;
  const { next } = progress.position;
  // While a process is up, a slot that is due is waiting for room, which is not lateness.
  if (next !== null && next <= until) openDueSlot(change, policy, next, isUp ? next : now);
  if (!isAtOverlapCap(job) || hasReachedMaxCount(progress.position, spec.rules)) return;
  // Under 'cancel' the latest slot is going to run.
  const latest = spec.rules.overlap === 'cancel' ? (previousSlot(schedule, now) ?? now) - 1 : now;
  dropDueSlots(change, policy, progress.question?.since, Math.min(until, latest), 'overlap');
}

/** What a start means for a job: the slot of `runOnStart`, and another try for a policy that was at fault. */
export function noteStart(change: Change, isShared: boolean): void {
  const { job, now, process } = change;
  const { spec, progress } = job;
  if (!isTimed(job) || !process.canRun(job)) return;
  if (progress.end?.reason === 'fault' && progress.end.seenBy !== process.id) {
    change.isDirty = true;
    countFrom(job, now);
  }
  const { startSlot } = progress;
  // Replicas that start together are one start.
  const isRepeat =
    startSlot !== null && (startSlot.isOwed || (isShared && Math.abs(now - startSlot.time) <= spec.rules.grace));
  if (!spec.rules.runOnStart || isRepeat || holdOn(spec) !== null || hasReachedMaxCount(progress.position, spec.rules))
    return;
  change.isDirty = true;
  progress.startSlot = { time: now, isOwed: true };
}
