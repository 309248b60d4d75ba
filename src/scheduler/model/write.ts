// The end of every change: planning what it left open, and working out all that a store writes and indexes.
import { expiryOf } from './advance.js';
import type { Change, LimitPause, LimitWrite } from './change.js';
import { type StoredEntry, timeOfEntry } from './history.js';
import { type Job, newToken, queueOf, tenantOf } from './job.js';
import { limitKeyOf, placesHeld, runInLine } from './line.js';
import { hasRoom, isRunning, nextToStart } from './open-runs.js';
import { hasOpenQuestion, isTimed, lastSlotUnderHold, plan } from './planning.js';
import { nextRequest } from './requests.js';
import { holdOn, isAbsent } from './spec.js';
import { isFailing, type JobState, stateOf } from './state.js';

/** A member's state depends on its group. A job that is `removed` is kept only until its last run has ended. */
export type IndexedState = JobState | 'member' | 'removed';

/** The values by which a store finds a job. Times are whole milliseconds. */
export interface JobIndex {
  /** Its handler's name, or the empty text for a job from `add`. */
  readonly queue: string;
  /** Empty if it has none. */
  readonly tenant: string;
  readonly state: IndexedState;
  readonly isFailing: boolean;
  readonly runsOnStart: boolean;
  /** Whether a run in a worker's hands has been cancelled, or may be at a time that an edit has just set. */
  readonly isCancelling: boolean;
  /** When it is next to be claimed. */
  readonly wakeAt: number | null;
  /** When it is `stale` unless it has succeeded by then. */
  readonly staleAt: number | null;
  /** The workers that hold something of it. */
  readonly workers: readonly string[];
  /** The limit that it holds places under, or waits for. */
  readonly limitKey: string | null;
  /** How many of its runs are in flight under that limit. */
  readonly places: number;
  /** If it waits in that limit's line, the time that gives it its turn. */
  readonly queuedAt: number | null;
}

/** A history entry, with the values by which a store finds it. Successes are one series, and all other entries another. */
export interface HistoryRow {
  readonly entry: StoredEntry;
  /** Orders all the entries of its job. */
  readonly number: number;
  readonly isSuccess: boolean;
  /** Its place in its series, from 1. */
  readonly ordinal: number;
  /** The job's entries in the same series are deleted up to this ordinal. */
  readonly dropsUpTo: number;
  /** With the entry's outcome and `time`, this finds it among the entries of all jobs. */
  readonly queue: string;
  /** In whole milliseconds. */
  readonly time: number;
}

/** What a store must write for one job, all at once, if the job still has the version that was read. */
export interface Write {
  /** Its `version` is already the new one. */
  readonly job: Job;
  /** It is 0 for a job that was not stored. */
  readonly oldVersion: number;
  /** If so, the job and its history are deleted. */
  readonly isDeletion: boolean;
  /** If not, the spec need not be written again. It is true for every job that was not stored. */
  readonly isNewSpec: boolean;
  readonly index: JobIndex;
  /** Whether the history so far is deleted before `history` is added. */
  readonly clearsHistory: boolean;
  /** Oldest first. */
  readonly history: readonly HistoryRow[];
  /** For a run that is started from a line: the write is made only if that of the limit with this key is. */
  readonly needsLimit: string | null;
  /** Whether the job has joined the line of `index.limitKey`. */
  readonly joinsLine: boolean;
  /** The key of a limit under which it has given up a place. */
  readonly freesLimit: string | null;
  readonly limitPause: LimitPause | null;
  readonly limitWrite: LimitWrite | null;
}

/** Null if nothing has changed. */
export function toWrite(change: Change): Write | null {
  const { job, before, now } = change;
  const isRemoved = isAbsent(job.spec);
  if (!change.isDirty || (isRemoved && before.version === 0)) return null;
  plan(change);
  for (const run of job.progress.runs) if (run.startTime === null) run.waitingSince ??= now;
  job.version = newToken();
  job.progress.updatedAt = now;
  const index = indexOf(change);
  return {
    job,
    oldVersion: before.version,
    isDeletion: isRemoved && job.progress.runs.length === 0,
    isNewSpec: job.spec !== before.spec,
    index,
    clearsHistory: change.clearsHistory,
    history: numberEntries(change),
    needsLimit: change.started?.limitKey ?? null,
    joinsLine: index.queuedAt !== null && !wasInSameLine(before, index),
    freesLimit: hasFreedPlace(before, index) ? limitKeyOf(before) : null,
    limitPause: change.limitPause,
    limitWrite: change.limitWrite,
  };
}

function wasInSameLine(before: Job, { limitKey, queue, tenant }: JobIndex): boolean {
  return runInLine(before)?.limitKey === limitKey && queueOf(before) === queue && tenantOf(before) === tenant;
}

function hasFreedPlace(before: Job, { places, tenant }: JobIndex): boolean {
  const held = placesHeld(before);
  return held > places || (held > 0 && tenantOf(before) !== tenant);
}

function indexOf(change: Change): JobIndex {
  const { job } = change;
  const state = indexedStateOf(job);
  return {
    queue: queueOf(job),
    tenant: tenantOf(job),
    state,
    // Whether a member is failing depends on its group too, so it has to be looked at.
    isFailing: state === 'member' || isFailing(job),
    runsOnStart: job.spec.rules.runOnStart,
    isCancelling: isCancelling(change),
    wakeAt: wholeTime(wakeTimeOf(change)),
    staleAt: wholeTime(staleTimeOf(job)),
    workers: workersOf(job),
    limitKey: limitKeyOf(job),
    places: placesHeld(job),
    queuedAt: runInLine(job)?.queuedAt ?? null,
  };
}

function wholeTime(time: number): number | null {
  return time === Infinity ? null : Math.min(Math.ceil(time), Number.MAX_SAFE_INTEGER);
}

function indexedStateOf(job: Job): IndexedState {
  if (isAbsent(job.spec)) return 'removed';
  return job.spec.declared.kind === 'member' ? 'member' : stateOf(job);
}

function isCancelling({ job, before }: Change): boolean {
  const isEdited = job.spec !== before.spec;
  return job.progress.runs.some(
    (run) => isRunning(run) && (run.isCancelled ?? (isEdited && run.cancelAt !== undefined)),
  );
}

/** A job that is disabled or has finished well is meant to be idle. A paused one may have been forgotten. */
function staleTimeOf(job: Job): number {
  const { rules, addedAt } = job.spec;
  if (rules.expectSuccessWithin === null || !rules.enabled) return Infinity;
  if (stateOf(job) === 'finished' && !isFailing(job)) return Infinity;
  return (job.progress.position.lastSuccessTime ?? addedAt) + rules.expectSuccessWithin;
}

function workersOf({ progress: { runs, question } }: Job): string[] {
  const workers = question?.worker === undefined ? [] : [question.worker];
  for (const { worker } of runs) if (worker !== null && !workers.includes(worker)) workers.push(worker);
  return workers;
}

function wakeTimeOf(change: Change): number {
  const { job, now } = change;
  const { runs, position, question, startSlot, unreported } = job.progress;
  if (unreported.length > 0) return now;
  if (!isTimed(job)) return Infinity;
  const next = nextToStart(job);
  if (next !== undefined && next.limitKey === undefined) return now;

  let wakeAt = expiryOf(change) ?? Infinity;
  for (const run of runs)
    if (!isRunning(run)) wakeAt = Math.min(wakeAt, run.resumeAt ?? Infinity, run.cancelAt ?? Infinity);
  if (hasRoom(job)) {
    const isAskedFor = startSlot?.isOwed === true || nextRequest(job) !== undefined;
    wakeAt = Math.min(wakeAt, position.next ?? Infinity, isAskedFor ? now : Infinity);
  }
  if (hasOpenQuestion(job)) wakeAt = Math.min(wakeAt, question?.notBefore ?? now);
  if (holdOn(job.spec) !== null) wakeAt = Math.min(wakeAt, lastSlotUnderHold(change) ?? Infinity);
  return wakeAt;
}

/** `historyLimit` holds for each series, so that a day of successes does not push out a failure. */
function numberEntries({ job, entries, process }: Change): HistoryRow[] {
  const { progress } = job;
  const rows = entries.map((entry) => {
    const isSuccess = entry.outcome === 'succeeded';
    const ordinal = isSuccess ? ++progress.successEntries : ++progress.otherEntries;
    return {
      entry,
      number: progress.successEntries + progress.otherEntries,
      isSuccess,
      ordinal,
      dropsUpTo: Math.max(ordinal - process.historyLimit, 0),
      queue: queueOf(job),
      time: Math.floor(timeOfEntry(entry)),
    };
  });
  const latestOf = ({ isSuccess }: HistoryRow): number => (isSuccess ? progress.successEntries : progress.otherEntries);
  return rows.filter((row) => latestOf(row) - row.ordinal < process.historyLimit);
}
