// What to run, drop or wait for, from a position and a time. It reads no clock, and only `applyPlan` changes anything.
import { PolicyExhaustedError, PolicyFaultError, SearchLimitError } from '../errors/errors.js';
import { type Answer, askPolicy, askSchedule, isRepeat, meansAtOnce } from '../policies/ask.js';
import { scheduleOf, slotBeforeJitter, withJitter } from '../policies/combinators/jitter.js';
import type { ISchedule, Policy } from '../policies/interfaces.js';
import { latestSlot } from '../policies/latest-slot.js';
import { CORRECTION } from '../time/clock.js';
import { grownDelay } from '../time/duration.js';
import { toDate, toIso } from '../time/instant.js';
import { MINUTE, SECOND } from '../time/units.js';
import { type Dropped, dropSlots, type MissedReason } from './missed.js';
import { isFromWrongClock, type Position } from './position.js';
import { hasReachedMaxCount, type RunRules } from './rules.js';

/** How long after an async policy's fault it is asked again. */
export const ASK_AGAIN_AFTER = MINUTE;
const FIRST_REPEAT_DELAY = SECOND;
const LONGEST_REPEAT_DELAY = MINUTE;

export interface Plan<Slot = Answer> {
  readonly slot: Slot;
  readonly dropped: Dropped | null;
  readonly cursor: number | null;
  readonly catchUps: number;
  readonly repeats: number;
  /** If it is there, the slot is not known yet. The policy is to be asked again at this time, and to count from it. */
  readonly askAgainAt?: number;
}

/** An async policy's slot is a promise. */
export type NextPlan = Plan<Answer | Promise<Answer>>;

export interface DuePlan extends Plan {
  /** The schedule's slot after the one to run, if it was looked up. `planAfterRun` then need not search again. */
  readonly following: Answer | undefined;
}

export function waitFor<Slot>(slot: Slot, cursor: number | null): Plan<Slot> {
  return { slot, dropped: null, cursor, catchUps: 0, repeats: 0 };
}

/** The first slot after a start. */
export function planStart(policy: Policy, position: Position, now: number, rules: RunRules): NextPlan {
  return rules.runOnStart ? waitFor(now, position.cursor) : planFrom(policy, position, now);
}

/** The slot to wait for, counting from `now`: after a change of policy, a pause or a dropped slot. */
export function planFrom(policy: Policy, position: Position, now: number): NextPlan {
  const schedule = scheduleOf(policy);
  if (schedule) {
    // With the clock set back it repeats no slot, unless that was a correction.
    const cursor = isFromWrongClock(position.cursor ?? now, now) ? null : position.cursor;
    return waitFor(withJitter(policy, askSchedule(schedule, Math.max(now, cursor ?? now))), cursor);
  }
  const answer = askForNext(policy, position, now);
  // While an async policy thinks, the count of repeats is kept for its answer.
  if (answer instanceof Promise) return { ...waitFor(answer, position.cursor), repeats: position.repeats };
  return planAnswer(answer, position, now);
}

/** Asks a policy that is not a schedule. Its answer goes to `planAnswer`. */
export function askForNext(policy: Policy, position: Position, lastTime: number): Answer | Promise<Answer> {
  const { cursor, consecutiveFailures } = position;
  const context = {
    lastSlot: toDate(position.lastSlot),
    previousSlot: toDate(cursor),
    lastError: consecutiveFailures > 0 ? position.lastError : null,
    consecutiveFailures,
  };
  return askPolicy(policy, { triggerCount: position.policyTriggerCount, lastTime, context });
}

/** Waits for the slot that a policy gave or, if it asked for a failed run again, for a delay that grows. */
export function planAnswer(slot: Answer, position: Position, lastTime: number): Plan {
  const { cursor, repeats } = position;
  if (slot === null || !isRepeat(slot, cursor, lastTime)) return waitFor(slot, cursor);
  if (position.consecutiveFailures === 0 && meansAtOnce(slot, cursor, lastTime))
    return { ...waitFor(null, cursor), askAgainAt: slot + 1 };
  const delay = grownDelay(FIRST_REPEAT_DELAY, 2, repeats, LONGEST_REPEAT_DELAY);
  return { ...waitFor(lastTime + delay, cursor), repeats: repeats + 1 };
}

/** The slot to run now that `due` has come, or null if every due slot is dropped. */
export function planDue(policy: Policy, position: Position, due: number, now: number, rules: RunRules): DuePlan {
  const { cursor, catchUps, repeats } = position;
  // Like a retry, a run that is made again is for its old slot, and is never too late.
  if (repeats > 0) return { slot: cursor, dropped: null, cursor, catchUps, repeats, following: undefined };
  const schedule = scheduleOf(policy);
  const following = schedule ? peek(schedule, due) : undefined;
  const isBehind = schedule !== null && (following ?? Infinity) <= now;
  const runDue = { slot: due, dropped: null, cursor, catchUps, repeats, following };
  if (rules.missed === 'all') return isBehind && catchUps === 0 ? { ...runDue, catchUps: 1 } : runDue;

  const latest = isBehind ? latestSlot(schedule, due, now) : due;
  const isSkipped = rules.missed === 'skip' && now - latest > rules.grace;
  if (!isBehind && !isSkipped) return runDue;
  const dropped = dropSlots(schedule, due, isSkipped ? latest : latest - 1, rules.catchUpLimit, 'late');
  return { slot: isSkipped ? null : latest, dropped, cursor: dropped.until, catchUps, repeats, following: undefined };
}

/**
 * The slot to wait for after a run that ended at `now`, and the slots that passed while it ran.
 *
 * @param following - The schedule's slot after the cursor, if that is known.
 */
export function planAfterRun(
  policy: Policy,
  position: Position,
  now: number,
  rules: RunRules,
  following?: Answer,
): NextPlan {
  const { next, cursor, catchUps } = position;
  // A slot from `runOnStart` has been waiting for the run to end.
  if (next !== null) return waitFor(next, cursor);
  const schedule = scheduleOf(policy);
  if (!schedule || cursor === null || cursor > now) return planFrom(policy, position, now);
  const slot = following === undefined ? askSchedule(schedule, cursor) : following;
  if (slot === null || slot > now) return waitFor(withJitter(policy, slot), cursor);

  const catchesUp = rules.missed === 'all';
  if (catchesUp && catchUps < rules.catchUpLimit) return { ...waitFor(slot, cursor), catchUps: catchUps + 1 };
  // Under 'cancel' the run has made way for the latest slot, so that one is kept.
  const kept = rules.overlap === 'cancel' ? latestSlot(schedule, slot, now) : null;
  if (kept === slot) return waitFor(slot, cursor);
  const reason = catchesUp ? 'catchUpLimit' : 'overlap';
  const dropped = dropSlots(schedule, slot, kept === null ? now : kept - 1, rules.catchUpLimit, reason);
  return { ...waitFor(kept ?? withJitter(policy, askSchedule(schedule, now)), dropped.until), dropped };
}

/** When the run in flight must make way for the next slot, or null if it need not. */
export function cancelTime(policy: Policy, position: Position, now: number, rules: RunRules): number | null {
  const schedule = rules.overlap === 'cancel' && !hasReachedMaxCount(position, rules) ? scheduleOf(policy) : null;
  const cursor = position.cursor ?? now;
  return (schedule && peek(schedule, isFromWrongClock(cursor, now) ? now : Math.max(now, cursor))) ?? null;
}

/** Gives up waiting, and drops the slots that are due by `now` and have not run. */
export function planLeave(
  policy: Policy,
  position: Position,
  now: number,
  rules: RunRules,
  reason: MissedReason,
): Plan {
  const { next, cursor } = position;
  const schedule = scheduleOf(policy);
  const due = next ?? (schedule && cursor !== null ? askSchedule(schedule, cursor) : null);
  if (due === null || due > now || position.repeats > 0) return waitFor(null, cursor);
  const dropped = dropSlots(schedule, due, now, rules.catchUpLimit, reason);
  return { ...waitFor(null, schedule ? dropped.until : cursor), dropped };
}

/** What to wait for, now that the clock went back by `step` during the wait for `due`. */
export function planSetBack(policy: Policy, position: Position, due: number, step: number, now: number): NextPlan {
  const { cursor, catchUps, repeats } = position;
  if (policy.relative || repeats > 0) return { slot: due - step, dropped: null, cursor, catchUps, repeats };
  if (step > CORRECTION) return planFrom(policy, { ...position, cursor: null }, now);
  // A slot that is still past, and is only waiting out its jitter, is kept.
  return scheduleOf(policy) && slotBeforeJitter(policy, due) > now
    ? planFrom(policy, position, now)
    : { slot: due, dropped: null, cursor, catchUps, repeats };
}

/** The position that a new policy starts from. One schedule takes over another's cursor, so that no instant runs twice. */
export function underNewPolicy(old: Policy | null, policy: Policy | null, position: Position): Position {
  const keepsCursor = old && policy && scheduleOf(old) && scheduleOf(policy);
  return { ...position, next: null, cursor: keepsCursor ? position.cursor : null, repeats: 0, policyTriggerCount: 0 };
}

export function applyPlan(position: Position, plan: NextPlan, rules: RunRules): void {
  position.next = typeof plan.slot === 'number' ? plan.slot : null;
  position.cursor = plan.cursor;
  position.catchUps = plan.catchUps;
  position.repeats = plan.repeats;
  if (plan.dropped) position.missedCount = Math.min(position.missedCount + plan.dropped.count, rules.catchUpLimit);
}

export function noTimeAtAll(now: number): PolicyExhaustedError {
  return new PolicyExhaustedError(
    `The policy has no time after ${toIso(now)}, so nothing would ever run. Check its dates, years and bounds.`,
  );
}

/** Whether the policy is to blame for what planning threw. */
export function isPolicyFault(error: unknown): error is Error {
  return (
    error instanceof PolicyFaultError || error instanceof SearchLimitError || error instanceof PolicyExhaustedError
  );
}

/** Undefined if the schedule is at fault. That must not cost the run at hand, so it is reported when that has ended. */
export function peek(schedule: ISchedule, time: number): Answer | undefined {
  try {
    return askSchedule(schedule, time);
  } catch {
    return undefined;
  }
}
