import type { Failure } from './attempt.js';

/** Where a task or job stands. Times are epoch milliseconds. */
export interface Position {
  /** The slot being waited for. */
  next: number | null;
  /** The last slot that was run, dropped or passed over. */
  cursor: number | null;
  /** How many late slots have been taken in a row under `missed: 'all'`. */
  catchUps: number;
  /** Slots dropped since the last run began. */
  missedCount: number;
  triggerCount: number;
  policyTriggerCount: number;
  consecutiveFailures: number;
  lastSlot: number | null;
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
    missedCount: 0,
    triggerCount: 0,
    policyTriggerCount: 0,
    consecutiveFailures: 0,
    lastSlot: null,
    lastTriggerTime: null,
    lastSuccessTime: null,
    lastEndTime: null,
    lastError: null,
  };
}

export function recordStart(position: Position, slot: number, now: number): void {
  position.next = null;
  position.cursor = slot;
  position.missedCount = 0;
  position.triggerCount++;
  position.policyTriggerCount++;
  position.lastSlot = slot;
  position.lastTriggerTime = now;
}

export function recordEnd(position: Position, failure: Failure | null, now: number): void {
  position.lastEndTime = now;
  if (failure === null) {
    position.lastSuccessTime = now;
    position.consecutiveFailures = 0;
  } else {
    position.lastError = failure.error;
    position.consecutiveFailures++;
  }
}
