// What to run, drop or wait for, from a position and a time. It reads no clock, and only `applyPlan` changes anything.
import { PolicyExhaustedError } from '../errors/errors.js';
import { type Answer, askPolicy, askSchedule } from '../policies/ask.js';
import type { ISchedule, Policy } from '../policies/interfaces.js';
import { scheduleOf, withJitter } from '../policies/combinators/jitter.js';
import { latestSlot } from '../policies/latest-slot.js';
import { CORRECTION } from '../time/clock.js';
import { toDate, toIso } from '../time/instant.js';
import type { Position } from './position.js';
import type { RunRules } from './rules.js';
import { measureStretch, type Stretch } from './stretch.js';

/** Why slots were dropped. */
export type MissedReason = 'late' | 'overlap' | 'catchUpLimit' | 'change' | 'shutdown';

export interface Dropped extends Stretch {
  readonly reason: MissedReason;
}

export interface Plan<Slot = Answer> {
  readonly slot: Slot;
  readonly dropped: Dropped | null;
  readonly cursor: number | null;
  readonly catchUps: number;
}

/** An async policy's slot is a promise. */
export type NextPlan = Plan<Answer | Promise<Answer>>;

/** The slot to wait for, counting from `now`: after a start, a change of policy or a dropped slot. */
export function planFrom(policy: Policy, position: Position, now: number): NextPlan {
  const schedule = scheduleOf(policy);
  if (schedule) {
    // With the clock set back it repeats no slot, unless that was a correction.
    const cursor = (position.cursor ?? now) - now > CORRECTION ? null : position.cursor;
    return {
      slot: withJitter(policy, askSchedule(schedule, Math.max(now, cursor ?? now))),
      dropped: null,
      cursor,
      catchUps: 0,
    };
  }
  const { cursor, consecutiveFailures } = position;
  const context = {
    lastSlot: toDate(position.lastSlot),
    previousSlot: toDate(cursor),
    lastError: consecutiveFailures > 0 ? position.lastError : null,
    consecutiveFailures,
  };
  const slot = askPolicy(policy, { triggerCount: position.policyTriggerCount, lastTime: now, context });
  return { slot, dropped: null, cursor, catchUps: 0 };
}

/** The slot to wait for after a run that ended at `now`, and the slots that passed while it ran. */
export function planAfterRun(policy: Policy, position: Position, now: number, rules: RunRules): NextPlan {
  const { cursor, catchUps } = position;
  const schedule = scheduleOf(policy);
  if (!schedule || cursor === null || cursor > now) return planFrom(policy, position, now);
  const slot = askSchedule(schedule, cursor);
  if (slot === null || slot > now) return { slot: withJitter(policy, slot), dropped: null, cursor, catchUps: 0 };

  const catchesUp = rules.missed === 'all';
  if (catchesUp && catchUps < rules.catchUpLimit) return { slot, dropped: null, cursor, catchUps: catchUps + 1 };
  const passed = measureStretch(schedule, slot, now, rules.catchUpLimit);
  const dropped: Dropped = { ...passed, reason: catchesUp ? 'catchUpLimit' : 'overlap' };
  return { slot: withJitter(policy, askSchedule(schedule, now)), dropped, cursor: passed.until, catchUps: 0 };
}

/** The slot to run now that `due` has come, or null if every due slot is dropped. */
export function planDue(policy: Policy, position: Position, due: number, now: number, rules: RunRules): Plan {
  const { cursor, catchUps } = position;
  const schedule = scheduleOf(policy);
  const isBehind = schedule !== null && hasLaterSlotDue(schedule, due, now);
  if (rules.missed === 'all')
    return { slot: due, dropped: null, cursor, catchUps: isBehind ? catchUps || 1 : catchUps };

  const latest = isBehind ? latestSlot(schedule, due, now) : due;
  const isSkipped = rules.missed === 'skip' && now - latest > rules.grace;
  if (!isBehind && !isSkipped) return { slot: due, dropped: null, cursor, catchUps };
  const passed = stretchFrom(schedule, due, isSkipped ? latest : latest - 1, rules);
  return { slot: isSkipped ? null : latest, dropped: { ...passed, reason: 'late' }, cursor: passed.until, catchUps };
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
  if (due === null || due > now) return { slot: null, dropped: null, cursor, catchUps: 0 };
  const dropped = { ...stretchFrom(schedule, due, now, rules), reason };
  return { slot: null, dropped, cursor: schedule ? dropped.until : cursor, catchUps: 0 };
}

/** What to wait for, now that the clock went back by `step` during the wait for `due`. */
export function planSetBack(policy: Policy, position: Position, due: number, step: number, now: number): NextPlan {
  const { cursor, catchUps } = position;
  if (policy.relative) return { slot: due - step, dropped: null, cursor, catchUps };
  if (step > CORRECTION) return planFrom(policy, { ...position, cursor: null }, now);
  return scheduleOf(policy) ? planFrom(policy, position, now) : { slot: due, dropped: null, cursor, catchUps };
}

function hasLaterSlotDue(schedule: ISchedule, due: number, now: number): boolean {
  try {
    return (askSchedule(schedule, due) ?? Infinity) <= now;
  } catch {
    // The slot that is due is sound. The same question is put again after its run, and the fault reported then.
    return false;
  }
}

function stretchFrom(schedule: ISchedule | null, first: number, limit: number, rules: RunRules): Stretch {
  return schedule
    ? measureStretch(schedule, first, limit, rules.catchUpLimit)
    : { from: first, until: first, count: 1 };
}

/** The position that a new policy starts from. */
export function underNewPolicy(old: Policy, policy: Policy, position: Position): Position {
  return {
    ...position,
    next: null,
    cursor: scheduleOf(old) && scheduleOf(policy) ? position.cursor : null,
    policyTriggerCount: 0,
  };
}

export function applyPlan(position: Position, plan: NextPlan, rules: RunRules): void {
  position.next = typeof plan.slot === 'number' ? plan.slot : null;
  position.cursor = plan.cursor;
  position.catchUps = plan.catchUps;
  if (plan.dropped) position.missedCount = Math.min(position.missedCount + plan.dropped.count, rules.catchUpLimit);
}

export function noTimeAtAll(now: number): PolicyExhaustedError {
  return new PolicyExhaustedError(
    `The policy has no time after ${toIso(now)}, so nothing would ever run. Check its dates, years and bounds.`,
  );
}
