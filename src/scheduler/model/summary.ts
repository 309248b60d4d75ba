// The end of every change: planning what it left open, and working out what the store indexes.
import { expiryOf, isGood } from './advance.js';
import { appended, type Change } from './change.js';
import type { StoredEntry } from './history.js';
import { countRuns, type Job, newToken, type OpenRun } from './job.js';
import { hasPermit, hasRoom, isRunning, nextToStart, startableRuns } from './open-runs.js';
import { hasOpenQuestion, isTimed, lastSlotUnderHold, plan } from './planning.js';
import { nextRequest } from './requests.js';
import { holdOn, isAbsent, NOTHING } from './spec.js';

export const JOB_STATES = ['scheduled', 'running', 'paused', 'disabled', 'finished', 'faulted'] as const;

/** `finished`: its policy ended or it reached `maxCount`. `faulted`: its policy is at fault. */
export type JobState = 'scheduled' | 'running' | 'paused' | 'disabled' | 'finished' | 'faulted';

/** What a store must write for one job, all at once, with the values that it indexes. */
export interface Write {
  /** Its `version` is already the new one. */
  readonly job: Job;
  /** The version that was read. It is 0 for a job that was not stored. */
  readonly oldVersion: number;
  /** If so, the job and its history are deleted, and only `limitKeys` matters. */
  readonly isDeletion: boolean;
  readonly isNewSpec: boolean;
  /** Whether the history so far is deleted before `entries` are added. */
  readonly clearsHistory: boolean;
  /** Oldest first. The last has the number `job.progress.recorded`, and those before it count down from that. */
  readonly entries: readonly StoredEntry[];
  /** When it is next to be claimed, in whole milliseconds. */
  readonly wakeAt: number | null;
  /** A member's state depends on its group, so it matches every filter. A removed job matches none. */
  readonly state: JobState | 'member' | 'removed';
  readonly isFailing: boolean;
  /** When it is `stale` unless it has succeeded by then, in whole milliseconds. */
  readonly staleAt: number | null;
  /** The workers that hold something of it. */
  readonly workers: readonly string[];
  /** Whether a run in a worker's hands has been cancelled, or may be at a time that an edit has just set. */
  readonly isCancelling: boolean;
  /** The keys of the limits that may now have a place to grant, or a job to grant one to. */
  readonly limitKeys: readonly string[];
}

const isAttached = (run: OpenRun): boolean => !run.isDetached;
const hasFailed = (run: OpenRun): boolean => run.failure !== undefined;

export function stateOf(job: Job): JobState {
  const { spec, progress } = job;
  const hold = holdOn(spec);
  if (hold !== null) return hold;
  if (countRuns(job, isAttached) > 0) return 'running';
  if (progress.end === null) return 'scheduled';
  return progress.end.reason === 'fault' ? 'faulted' : 'finished';
}

export function isFailing(job: Job): boolean {
  const { position, end, runs, lastOutcome } = job.progress;
  if (position.consecutiveFailures > 0 || countRuns(job, hasFailed) > 0) return true;
  return end !== null && (end.reason === 'fault' || (runs.length === 0 && !isGood(lastOutcome)));
}

/** A job that is disabled or has finished well is meant to be idle. A paused one may have been forgotten. */
function staleTime(job: Job): number | null {
  const { rules, addedAt } = job.spec;
  if (rules.expectSuccessWithin === null || !rules.enabled) return null;
  if (stateOf(job) === 'finished' && !isFailing(job)) return null;
  return Math.ceil((job.progress.position.lastSuccessTime ?? addedAt) + rules.expectSuccessWithin);
}

export function workersOf({ progress: { runs, question } }: Job): readonly string[] {
  let workers: readonly string[] = question?.worker === undefined ? NOTHING : [question.worker];
  for (const { worker } of runs) if (worker !== null && !workers.includes(worker)) workers = appended(workers, worker);
  return workers;
}

function wakeTimeOf(change: Change): number | null {
  const { job, now } = change;
  const { runs, position, question, startSlot } = job.progress;
  if (!isTimed(job)) return null;
  if (nextToStart(job) && hasPermit(job)) return now;
  let wakeAt = expiryOf(change) ?? Infinity;
  for (const run of runs)
    if (run.state !== 'running') wakeAt = Math.min(wakeAt, run.resumeAt ?? Infinity, run.cancelAt ?? Infinity);
  if (hasRoom(job))
    wakeAt = Math.min(wakeAt, position.next ?? Infinity, startSlot?.isOwed || nextRequest(job) ? now : Infinity);
  if (hasOpenQuestion(job)) wakeAt = Math.min(wakeAt, question?.notBefore ?? now);
  if (holdOn(job.spec) !== null) wakeAt = Math.min(wakeAt, lastSlotUnderHold(change) ?? Infinity);
  return wakeAt === Infinity ? null : wakeAt;
}

/** Gives back the places under its limit that the job no longer needs, and joins the line if it needs more. */
function settlePermits({ job, now, oldSpec }: Change): readonly string[] {
  const key = job.spec.rules.limit?.key;
  const oldKey = oldSpec.rules.limit?.key;
  if (key === undefined && oldKey === undefined) return NOTHING;
  const running = countRuns(job, isRunning);
  const waiting = startableRuns(job);
  const needed = key === undefined ? 0 : running + waiting.length;
  job.permits = Math.min(key === oldKey ? Math.max(job.permits, running) : running, needed);
  const [first] = waiting;
  const dueAt = first?.trigger === 'schedule' && first.startTime === null ? first.slot : now;
  job.queuedAt = job.permits < needed ? (job.queuedAt ?? Math.floor(dueAt)) : null;
  return [...new Set([key, oldKey])].filter((name) => name !== undefined);
}

/** Null if nothing has changed. */
export function toWrite(change: Change): Write | null {
  const { job, oldVersion, oldSpec, clearsHistory, entries } = change;
  const isRemoved = isAbsent(job.spec);
  if (!change.isDirty || (isRemoved && oldVersion === 0)) return null;
  plan(change);
  const isNewSpec = job.spec !== oldSpec;
  let isCancelling = false;
  for (const run of job.progress.runs) {
    if (run.startTime === null) run.waitingSince ??= change.now;
    isCancelling ||= isRunning(run) && (run.isCancelled ?? (isNewSpec && run.cancelAt !== undefined));
  }
  const limitKeys = settlePermits(change);
  const wakeAt = wakeTimeOf(change);
  change.wakeAt = wakeAt === null ? null : Math.ceil(wakeAt);
  job.version = newToken();
  job.progress.updatedAt = change.now;
  return {
    job,
    oldVersion,
    isDeletion: isRemoved && job.progress.runs.length === 0,
    isNewSpec,
    clearsHistory,
    entries,
    wakeAt: change.wakeAt,
    state: isRemoved ? 'removed' : job.spec.declared.kind === 'member' ? 'member' : stateOf(job),
    isFailing: isFailing(job),
    staleAt: staleTime(job),
    workers: workersOf(job),
    isCancelling,
    limitKeys,
  };
}
