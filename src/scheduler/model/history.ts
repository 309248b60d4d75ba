import { copyOf } from '../../errors/json.js';
import type { RunOutcome } from '../../runs/attempt.js';
import type { Dropped, MissedReason } from '../../runs/missed.js';
import { toDate, toIso } from '../../time/instant.js';
import type { ErrorData } from './error-data.js';

export type Outcome = RunOutcome | 'missed';

export const OUTCOMES = ['succeeded', 'failed', 'timedOut', 'cancelled', 'interrupted', 'missed'] as const;

/** What started a run. */
export type RunTrigger = 'schedule' | 'runNow' | 'backfill';

/** What a run waited for: a process that was `down`, blocked or without its store, an earlier run, `concurrency`, or its `limit` or that limit's `rate`. */
export type LateReason = 'down' | 'overlap' | 'concurrency' | 'limit' | 'rate';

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
  /** What the run gave to `run.log`, if anything. */
  output?: string;
  /** For a run that started more than a second after its slot: why. */
  late?: LateReason;
  /** For missed slots: why, the last of them, and how many. */
  reason?: MissedReason;
  until?: Time;
  count?: number;
}

export interface StoredEntry extends Omit<HistoryEntry<number>, 'id'> {
  /** The number of the `runNow` or `backfill` that asked for it, or else 0. */
  request: number;
  /** Since when the run waited to start, if it did. It was in the way of later slots from then. */
  waitingSince?: number;
}

/** The highest `historyLimit`. */
export const MAX_HISTORY = 1_000_000;
/** Asking for this many entries gives them all, of both series. */
export const ALL_HISTORY = 2 * MAX_HISTORY;

export function runIdOf(name: string, slot: number, trigger: RunTrigger, request: number): string {
  return trigger === 'runNow' ? `${name}@${toIso(slot)}#${request}` : `${name}@${toIso(slot)}`;
}

/** When the run ended, or the last of the missed slots came. */
export function timeOfEntry({ endTime, until, scheduledTime }: StoredEntry): number {
  return endTime ?? until ?? scheduledTime;
}

export function missedEntry({ from, until, count, reason }: Dropped): StoredEntry {
  const neverRan = { startTime: null, endTime: null, attempts: 0, error: null, request: 0 };
  return { outcome: 'missed', trigger: 'schedule', scheduledTime: from, ...neverRan, reason, until, count };
}

export function toHistoryEntry(name: string, entry: StoredEntry): HistoryEntry {
  const { outcome, trigger, scheduledTime, error, output, late, reason, until, count } = entry;
  return {
    id: outcome === 'missed' ? null : runIdOf(name, scheduledTime, trigger, entry.request),
    outcome,
    trigger,
    scheduledTime: new Date(scheduledTime),
    startTime: toDate(entry.startTime),
    endTime: toDate(entry.endTime),
    attempts: entry.attempts,
    error: error && copyOf(error),
    ...(output !== undefined && { output }),
    ...(late && { late }),
    ...(until !== undefined && { reason, until: new Date(until), count }),
  };
}
