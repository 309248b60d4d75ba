import type { MissedSlots } from '../runs/missed.js';
import type { JobRun } from './handler.js';
import type { HistoryEntry } from './model/history.js';

/** One pass through a group's members. */
export interface GroupPass {
  readonly name: string;
  readonly scheduledTime: Date;
}

/** Each event, with its listener's arguments. Events tell of this process alone. */
export interface SchedulerEvents {
  start: [];
  stop: [];
  /** A run is starting. Retries are part of it. */
  beforeRun: [run: JobRun];
  /** An attempt failed, and the next follows after `delay` milliseconds. */
  retry: [error: unknown, run: JobRun, delay: number];
  /** A run has ended, well or badly, and is on record. */
  afterRun: [run: JobRun, entry: HistoryEntry];
  /** A run failed; or, with a null `run`, a job's policy did; or, with a null `name` too, the backend did. */
  error: [error: unknown, run: JobRun | null, name: string | null];
  missed: [missed: MissedSlots & { readonly name: string }, job: { readonly handler: string | null }];
  beforeGroup: [group: GroupPass];
  afterGroup: [group: GroupPass, entry: HistoryEntry];
}

export const SCHEDULER_EVENT_NAMES = [
  'start',
  'stop',
  'beforeRun',
  'retry',
  'afterRun',
  'error',
  'missed',
  'beforeGroup',
  'afterGroup',
] as const;
