import { messageOf } from '../../errors/show.js';
import type { Dropped, MissedReason } from '../../runs/missed.js';
import { toDate } from '../../time/instant.js';

export type Outcome = 'succeeded' | 'failed' | 'timedOut' | 'interrupted' | 'missed';

/** What started a run. */
export type RunTrigger = 'schedule' | 'runNow' | 'backfill';

/** What was thrown, as plain data. */
export interface ErrorData {
  name: string;
  message: string;
  code?: string;
  stack?: string;
}

/** One run, or one stretch of missed slots. */
export interface HistoryEntry<Time = Date> {
  /** The run's `id`. Null for missed slots. */
  id: string | null;
  outcome: Outcome;
  trigger: RunTrigger;
  /** The slot, or the first of those missed. */
  scheduledTime: Time;
  startTime: Time | null;
  /** For a run cut off by a crash, when that was discovered. */
  endTime: Time | null;
  attempts: number;
  error: ErrorData | null;
  /** For missed slots: why, the last of them, and how many. */
  reason?: MissedReason;
  until?: Time;
  count?: number;
}

export type StoredEntry = HistoryEntry<number>;

/** The highest `historyLimit`, so asking for this many entries gives them all. */
export const MAX_HISTORY = 1_000_000;
const MAX_ERROR_TEXT = 4000;

export function toErrorData(thrown: unknown): ErrorData {
  const { name, code, stack } = Object(thrown) as Record<string, unknown>;
  return {
    name: typeof name === 'string' ? name.slice(0, 100) : 'Error',
    message: messageOf(thrown).slice(0, MAX_ERROR_TEXT),
    ...(typeof code === 'string' && { code: code.slice(0, 100) }),
    ...(typeof stack === 'string' && { stack: stack.slice(0, MAX_ERROR_TEXT) }),
  };
}

export function missedEntry({ from, until, count, reason }: Dropped): StoredEntry {
  const neverRan = { startTime: null, endTime: null, attempts: 0, error: null };
  return { id: null, outcome: 'missed', trigger: 'schedule', scheduledTime: from, ...neverRan, reason, until, count };
}

export function toHistoryEntry({ until, ...entry }: StoredEntry): HistoryEntry {
  return {
    ...entry,
    scheduledTime: new Date(entry.scheduledTime),
    startTime: toDate(entry.startTime),
    endTime: toDate(entry.endTime),
    error: entry.error && { ...entry.error },
    ...(until !== undefined && { until: new Date(until) }),
  };
}
