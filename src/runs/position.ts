import { scheduleOf } from '../policies/combinators/jitter.js';
import type { Policy } from '../policies/interfaces.js';
import { CORRECTION } from '../time/clock.js';
import type { AttemptResult } from './attempt.js';

/** Where a task or job stands. Times are epoch milliseconds. */
export interface Position {
  /** The slot being waited for. */
  next: number | null;
  /** The last slot that was run, dropped or passed over. */
  cursor: number | null;
  /** How many late slots have been taken in a row under `missed: 'all'`. */
  catchUps: number;
  /** How often in a row the policy has asked again for the slot at `cursor`, whose run failed. */
  repeats: number;
  /** Slots dropped since the last run began. */
  missedCount: number;
  triggerCount: number;
  policyTriggerCount: number;
  consecutiveFailures: number;
  lastSlot: number | null;
  lastSuccessfulSlot: number | null;
  lastTriggerTime: number | null;
  lastSuccessTime: number | null;
  lastEndTime: number | null;
  lastError: unknown;
}

export function newPosition(): Position {
  return {
    next: null,
    cursor: null,
    catchUps: 0,
    repeats: 0,
    missedCount: 0,
    triggerCount: 0,
    policyTriggerCount: 0,
    consecutiveFailures: 0,
    lastSlot: null,
    lastSuccessfulSlot: null,
    lastTriggerTime: null,
    lastSuccessTime: null,
    lastEndTime: null,
    lastError: null,
  };
}

/** A time this far ahead was recorded while the clock was wrong, so it does not count as reached. */
export function isFromWrongClock(time: number, now: number): boolean {
  return time - now > CORRECTION;
}

/** A run must not be told of a success in its own future, or it would take the time up to then as handled. */
export function forgetWrongClock(position: Position, now: number): void {
  if (isFromWrongClock(position.lastSuccessfulSlot ?? now, now)) position.lastSuccessfulSlot = null;
}

export function recordStart(position: Position, policy: Policy, slot: number, now: number): void {
  const { cursor } = position;
  // With the clock set back, a slot from `runOnStart` can lie before slots that the schedule has already had.
  const keepsCursor = cursor !== null && cursor > slot && scheduleOf(policy) !== null && !isFromWrongClock(cursor, now);
  position.next = null;
  if (!keepsCursor) position.cursor = slot;
  position.missedCount = 0;
  position.triggerCount++;
  position.policyTriggerCount++;
  position.lastSlot = slot;
  position.lastTriggerTime = now;
}

/** @param slot - Null for a run that was for no slot. */
export function recordEnd(position: Position, slot: number | null, result: AttemptResult, now: number): void {
  position.lastEndTime = now;
  if (result.outcome === 'succeeded') {
    const latest = position.lastSuccessfulSlot;
    if (slot !== null && (latest === null || slot > latest || isFromWrongClock(latest, now)))
      position.lastSuccessfulSlot = slot;
    position.lastSuccessTime = now;
    position.consecutiveFailures = 0;
  } else if (result.outcome !== 'cancelled') {
    position.lastError = result.error;
    position.consecutiveFailures++;
  }
}
