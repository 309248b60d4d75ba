import type { Dropped, MissedReason } from '../runs/planner.js';
import type { Run } from '../runs/run.js';
import type { TaskState } from './state.js';

/** A stretch of slots that did not run. */
export interface MissedSlots<Reason = MissedReason> {
  /** The first slot dropped. */
  readonly from: Date;
  /** The last slot dropped. */
  readonly until: Date;
  /** How many, up to `catchUpLimit`. */
  readonly count: number;
  readonly reason: Reason;
}

/** Each event, with its listener's arguments. */
export interface TaskEvents<Data = unknown> {
  state: [to: TaskState, from: TaskState];
  /** A run is starting. Retries are part of it. */
  run: [run: Run<Data>];
  success: [run: Run<Data>];
  /** A run's last attempt failed or, with a null `run`, the policy did. */
  error: [error: unknown, run: Run<Data> | null];
  missed: [missed: MissedSlots];
}

export const TASK_EVENT_NAMES = ['state', 'run', 'success', 'error', 'missed'] as const;

export function toMissedSlots({ from, until, count, reason }: Dropped): MissedSlots {
  return { from: new Date(from), until: new Date(until), count, reason };
}
