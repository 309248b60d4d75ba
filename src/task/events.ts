import type { MissedSlots } from '../runs/missed.js';
import type { Run } from '../runs/run.js';
import type { TaskState } from './state.js';

/** Each event, with its listener's arguments. */
export interface TaskEvents<Data = unknown> {
  state: [to: TaskState, from: TaskState];
  /** A run is starting. Retries are part of it. */
  run: [run: Run<Data>];
  success: [run: Run<Data>];
  /** An attempt failed, and the next follows after `delay` milliseconds. */
  retry: [error: unknown, run: Run<Data>, delay: number];
  /** A run made way for the next slot, under `overlap: 'cancel'`, and has ended. */
  cancel: [run: Run<Data>];
  /** A run's last attempt failed or, with a null `run`, the policy did. */
  error: [error: unknown, run: Run<Data> | null];
  missed: [missed: MissedSlots];
}

export const TASK_EVENT_NAMES = ['state', 'run', 'success', 'retry', 'cancel', 'error', 'missed'] as const;
