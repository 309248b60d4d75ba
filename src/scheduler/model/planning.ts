// Keeps a job's position in step with its policy. Every decision is the planner's, as it is for a task.
import { TickwrightError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import type { Answer } from '../../policies/ask.js';
import { scheduleOf, slotBeforeJitter } from '../../policies/combinators/jitter.js';
import type { Policy } from '../../policies/interfaces.js';
import { type Dropped, dropSlots, type MissedReason } from '../../runs/missed.js';
import { runsAllowed } from '../../runs/overlap.js';
import * as planner from '../../runs/planner.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import type { Change } from './change.js';
import { missedEntry } from './history.js';
import { countRuns, type Job, newToken, type OpenRun, type Question } from './job.js';
import { holdOn, isAbsent } from './spec.js';

/** Whether the run is for a slot of the policy in force, so that the next slot is planned from it. */
export function isForSlot(run: OpenRun): boolean {
  return run.trigger === 'schedule' && !run.isDetached && !run.isOwed;
}

/** Whether the job has slots of its own to wait for. */
export function isTimed({ spec }: Job): boolean {
  return !isAbsent(spec) && spec.declared.kind !== 'member';
}

/** While it is, the job has no next slot: that is planned when a run ends, with the slots that passed meanwhile. */
export function isAtOverlapCap(job: Job): boolean {
  return countRuns(job, isForSlot) >= runsAllowed(job.spec.rules.overlap);
}

export function recordMissed(change: Change, dropped: Dropped): void {
  change.record(missedEntry(dropped));
  change.emit({ type: 'missed', dropped });
}

/** Takes slots that were counted, and are not going to run after all, off the job's count of runs. */
export function uncountSlots({ progress }: Job, count: number): void {
  progress.position.triggerCount = Math.max(progress.position.triggerCount - count, 0);
}

function reportFault(change: Change, fault: unknown): void {
  if (fault instanceof TickwrightError) fault.message = `Job ${show(change.job.name)}: ${fault.message}`;
  change.emit({ type: 'fault', error: fault });
}

/** Leaves the job with no next slot, and no question to its policy. */
export function stopWaiting({ progress }: Job): void {
  progress.position.next = null;
  progress.question = null;
}

function endInFault(change: Change, fault: unknown): void {
  const { progress } = change.job;
  reportFault(change, fault);
  stopWaiting(change.job);
  progress.position.lastError = fault;
  progress.end = { time: change.now, reason: 'fault', seenBy: change.process.id };
}

/** Makes a plan and applies it. Null if the policy was at fault, which ends the job. */
export function tryPlan<Made extends planner.NextPlan>(change: Change, makePlan: () => Made): Made | null {
  const { progress, spec } = change.job;
  try {
    const plan = makePlan();
    planner.applyPlan(progress.position, plan, spec.rules);
    if (plan.dropped) recordMissed(change, plan.dropped);
    return plan;
  } catch (error) {
    if (!planner.isPolicyFault(error)) throw error;
    endInFault(change, error);
    return null;
  }
}

/** Waits for the slot that a plan names, or ends the job if it names none. */
export function followPlan(change: Change, makePlan: () => planner.NextPlan): void {
  const { progress, spec } = change.job;
  const { question } = progress;
  progress.question = null;
  const plan = tryPlan(change, makePlan);
  if (plan?.askAgainAt !== undefined) {
    progress.question = { since: plan.askAgainAt, isFirst: false, notBefore: plan.askAgainAt };
    return;
  }
  if (plan?.slot !== null || spec.policy === null) return;
  progress.end = { time: change.now, reason: 'policy' };
  if (!question?.isFirst || progress.lastOutcome === 'missed') return;
  progress.position.lastError = planner.noTimeAtAll(question.since);
  reportFault(change, progress.position.lastError);
}

/** Has the policy count from this time, as soon as it can be asked. */
export function countFrom({ progress }: Job, since: number, isFirst = false): void {
  progress.position.next = null;
  progress.end = null;
  progress.question = { since, isFirst };
}

/** Whether the job's question is ready to be asked, and nobody is asking it. */
export function hasOpenQuestion(job: Job): boolean {
  const { question } = job.progress;
  return question !== null && question.worker === undefined && holdOn(job.spec) === null && !isAtOverlapCap(job);
}

/** Finds the next slot, if that is not known. A policy that may be slow or keep state is asked after the commit. */
export function plan(change: Change): void {
  const { job, now } = change;
  const { progress, spec } = job;
  if (!isTimed(job)) return;
  if (hasReachedMaxCount(progress.position, spec.rules)) {
    progress.end ??= { time: now, reason: 'maxCount' };
    stopWaiting(job);
  }
  const { question } = progress;
  const policy = question && hasOpenQuestion(job) && change.policy;
  if (policy) ask(change, policy, question);
}

function ask(change: Change, policy: Policy, question: Question): void {
  const { job, now, process } = change;
  const { progress, spec } = job;
  if (scheduleOf(policy) || spec.policy?.isTimer) {
    followPlan(change, () => planner.planFrom(policy, progress.position, question.since));
  } else if (process.worker !== null && (question.notBefore ?? now) <= now && process.canRun(job)) {
    progress.question = { ...question, worker: process.worker, token: newToken() };
    change.isAsking = true;
  }
}

/** Plans the slot after a run: when the run has ended or, if others may run beside it, when it has been opened. */
export function planAfter(change: Change, run: OpenRun, time: number, following?: Answer): void {
  const { job, policy } = change;
  const { progress, spec } = job;
  const { position, question } = progress;
  const isOver = progress.end !== null || hasReachedMaxCount(position, spec.rules);
  if (!isTimed(job) || isOver || position.next !== null || holdOn(spec) !== null || isAtOverlapCap(job)) return;
  if (!spec.policy?.isSchedule) {
    // A timer counts from the end of the run, even one that was given during it.
    countFrom(job, time, question?.isFirst);
    return;
  }
  const cursor = Math.max(position.cursor ?? question?.since ?? time, question?.since ?? -Infinity);
  position.cursor = cursor;
  if (policy === null || run.spansOutage) countFrom(job, Math.min(cursor, time));
  else followSchedule(change, policy, time, following);
}

function followSchedule(change: Change, policy: Policy, time: number, following?: Answer): void {
  const { progress, spec } = change.job;
  const { position, question } = progress;
  followPlan(change, () => {
    const plan = planner.planAfterRun(policy, position, time, spec.rules, following);
    // A one-off that was given during the run is late, and not overlapped: it has no other chance.
    const isOnlyChance = question?.isFirst && plan.slot === null && plan.dropped;
    return isOnlyChance ? planner.waitFor(isOnlyChance.from, position.cursor) : plan;
  });
}

/** A slot that came during a run that was for no slot has waited. What `missed` drops of those was overlapped. */
export function dropSlotsHeldUp(change: Change, time: number): void {
  const { job, policy } = change;
  const { position } = job.progress;
  const { next } = position;
  if (policy === null || next === null || next > time || job.spec.rules.missed === 'all') return;
  const plan = tryPlan(change, () => {
    const plan = planner.planDue(policy, position, next, time, job.spec.rules);
    return { ...plan, dropped: plan.dropped && { ...plan.dropped, reason: 'overlap' as const } };
  });
  if (plan?.slot === null) countFrom(job, time);
}

/** Gives up the slots that are due and have not run, because of an edit. */
export function dropSlotsForEdit(change: Change, reason: MissedReason): void {
  const { job, now, policy } = change;
  const { progress, spec } = job;
  const { question, startSlot } = progress;
  if (startSlot?.isOwed) {
    recordMissed(change, dropSlots(null, startSlot.time, now, 1, reason));
    progress.startSlot = { ...startSlot, isOwed: false };
  }
  if (holdOn(spec) !== null) dropLastSlots(change);
  else if (progress.end === null) dropDueSlots(change, policy, question?.since, now, reason);
  stopWaiting(job);
}

export function dropDueSlots(
  change: Change,
  policy: Policy | null,
  since: number | undefined,
  limit: number,
  reason: MissedReason,
): void {
  const { progress, spec } = change.job;
  const { position } = progress;
  const { next } = position;
  if (policy === null) {
    // With the policy's code in another process, only the first slot that is due is known.
    if (next === null || next > limit || position.repeats > 0) return;
    const until = spec.policy?.isSchedule ? limit : next;
    recordMissed(change, { from: next, until, count: 1, reason });
    return;
  }
  if (since !== undefined && scheduleOf(policy)) position.cursor = Math.max(position.cursor ?? since, since);
  // A slot that has come, and is only waiting out its jitter, is due too.
  const until = next !== null && next > limit && slotBeforeJitter(policy, next) <= limit ? next : limit;
  tryPlan(change, () => planner.planLeave(policy, position, until, spec.rules, reason));
}

function firstSlotUnderHold(change: Change): Answer {
  const { progress, spec } = change.job;
  const schedule = progress.end === null && change.policy && scheduleOf(change.policy);
  return schedule
    ? (planner.peek(schedule, Math.max(spec.since, progress.position.cursor ?? -Infinity)) ?? null)
    : null;
}

function hasSlotAfter(change: Change, time: number): boolean {
  const schedule = change.policy && scheduleOf(change.policy);
  return !schedule || planner.peek(schedule, time) !== null;
}

/** The slot of a paused job that has only one left. The job wakes then, to record it as missed. */
export function lastSlotUnderHold(change: Change): Answer {
  const slot = firstSlotUnderHold(change);
  return slot === null || hasSlotAfter(change, slot) ? null : slot;
}

/** A pause owes no slots. But a schedule that runs out during one has never done its last work, which must show. */
export function dropLastSlots(change: Change): void {
  const { job, now, policy } = change;
  const first = firstSlotUnderHold(change);
  if (policy === null || first === null || first > now || hasSlotAfter(change, now)) return;
  job.progress.position.next = first;
  job.progress.question = null;
  followPlan(change, () => planner.planLeave(policy, job.progress.position, now, job.spec.rules, 'paused'));
}

/** What a policy that was asked outside the transaction gave. A fault by way of a promise may pass. */
export type Reply = { readonly slot: Answer } | { readonly fault: unknown; readonly mayPass: boolean };

export function takeReply(change: Change, token: number | undefined, reply: Reply): void {
  const { progress } = change.job;
  const { question, position } = progress;
  if (question === null || question.token !== token) return;
  change.isDirty = true;
  if ('slot' in reply) followPlan(change, () => planner.planAnswer(reply.slot, position, question.since));
  else if (!reply.mayPass) endInFault(change, reply.fault);
  else {
    reportFault(change, reply.fault);
    const { since, isFirst } = question;
    progress.question = { since, isFirst, notBefore: change.now + planner.ASK_AGAIN_AFTER };
  }
}
