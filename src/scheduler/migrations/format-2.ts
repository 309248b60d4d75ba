// Reads what format 2 of each store held. A spec was written as it is today. Progress and history were arrays, in which
// most times were offsets from one other.
import { openDueSlot } from '../model/advance.js';
import type { Change } from '../model/change.js';
import { type ErrorData, fromErrorData } from '../model/error-data.js';
import type { LateReason, Outcome, RunTrigger, StoredEntry } from '../model/history.js';
import { type End, type Job, newProgress, type OpenRun, type Progress, type RunState } from '../model/job.js';
import { isRunning, nextToStart, startAttempt } from '../model/open-runs.js';
import { NEVER } from '../model/policy-ref.js';
import { isAbsent } from '../model/spec.js';
import type { Write } from '../model/write.js';
import { decodeRequest, decodeSpec } from '../store/codec.js';
import { beginImport, EARLIER_RELEASE, finishImport, importHistory } from './import-job.js';

type Time = number | null;

// prettier-ignore
type OldRun = [
  slot: number, RunTrigger, request: number, missedCount: number, RunState, worker: string | null, token: number,
  attempts: number, startTime: Time, seldom?: Partial<OpenRun> | LateReason,
];

interface Seldom extends Partial<
  Pick<Progress, 'requestCount' | 'question' | 'startSlot' | 'downUntil' | 'backfilled' | 'groupRun' | 'heldMembers'>
> {
  lastError?: ErrorData;
  seenBy?: string;
  requests?: Parameters<typeof decodeRequest>[0][];
}

// prettier-ignore
type OldProgress = [
  next: Time, cursor: Time, catchUps: number, missedCount: number,
  triggerCount: number, policyTriggerCount: number, consecutiveFailures: number,
  lastSlot: Time, lastSuccessfulSlot: Time, lastTriggerTime: Time, lastSuccessTime: Time, lastEndTime: Time,
  recorded: number, lastOutcome: Outcome | null, lastTrigger: RunTrigger | null, updatedAt: number,
  endTime: Time, endReason: End['reason'] | null, runs: OldRun[], seldom?: Seldom,
];

// prettier-ignore
type OldEntry = [
  Outcome, RunTrigger, scheduledTime: number, startTime: Time, endTime: Time, attempts: number, request: number,
  seldom?: Partial<StoredEntry> | LateReason,
];

/** The texts that format 2 held for one job. */
export interface Format2Job {
  readonly name: string;
  readonly spec: string;
  readonly progress: string;
  /** Oldest first. */
  readonly history: readonly string[];
  /** Its turn in the line of its limit, if it had one. */
  readonly queuedAt: number | null;
  /** On PostgreSQL, the note that the server had started the job's next slot: the worker and two times, with spaces. */
  readonly directStart?: string | null;
}

const plus = (offset: Time, base: number): Time => (offset === null ? null : offset + base);

function runFrom(old: OldRun, base: number): OpenRun {
  const [slot, trigger, request, missedCount, state, , token, attempts, startTime, seldom] = old;
  return {
    slot: slot + base,
    trigger,
    request,
    missedCount,
    state,
    // A queued run could be reserved by a worker too.
    worker: state === 'running' ? EARLIER_RELEASE : null,
    token,
    attempts,
    startTime: plus(startTime, base),
    ...(typeof seldom === 'string' ? { late: seldom } : seldom),
  };
}

function entryFrom(text: string): StoredEntry {
  const [outcome, trigger, scheduledTime, startTime, endTime, attempts, request, seldom] = JSON.parse(text) as OldEntry;
  return {
    outcome,
    trigger,
    scheduledTime,
    startTime: plus(startTime, scheduledTime),
    endTime: plus(endTime, scheduledTime),
    attempts,
    request,
    error: null,
    ...(typeof seldom === 'string' ? { late: seldom } : seldom),
  };
}

function progressFrom(text: string): { progress: Progress; recorded: number } {
  // prettier-ignore
  const [
    next, cursor, catchUps, missedCount, triggerCount, policyTriggerCount, consecutiveFailures,
    lastSlot, lastSuccessfulSlot, lastTriggerTime, lastSuccessTime, lastEndTime,
    recorded, lastOutcome, lastTrigger, updatedAt, endTime, endReason, runs, seldom = {},
  ] = JSON.parse(text) as OldProgress;
  const { lastError, seenBy, requests = [], question, ...rest } = seldom;
  const base = Math.floor(updatedAt);
  const progress: Progress = {
    ...newProgress(),
    ...rest,
    position: {
      next: plus(next, base),
      cursor: plus(cursor, base),
      catchUps,
      repeats: 0,
      missedCount,
      triggerCount,
      policyTriggerCount,
      consecutiveFailures,
      lastSlot: plus(lastSlot, base),
      lastSuccessfulSlot: plus(lastSuccessfulSlot, base),
      lastTriggerTime: plus(lastTriggerTime, base),
      lastSuccessTime: plus(lastSuccessTime, base),
      lastEndTime: plus(lastEndTime, base),
      lastError: lastError ? fromErrorData(lastError) : null,
    },
    runs: runs.map((run) => runFrom(run, base)),
    requests: requests.map(decodeRequest),
    // Whoever was waiting for the policy's answer has gone.
    question: question ? { since: question.since, isFirst: question.isFirst, notBefore: question.notBefore } : null,
    end: endTime === null || endReason === null ? null : { time: endTime + base, reason: endReason, seenBy },
    lastOutcome,
    lastTrigger,
    updatedAt,
  };
  return { progress, recorded };
}

/** The server started a slot directly only if the job was idle and that was all that a claim would have done. */
function applyDirectStart(change: Change, note: string): void {
  const { job } = change;
  const time = Number(note.split(' ')[1]);
  const slot = job.progress.position.next as number;
  openDueSlot(change, NEVER, slot, slot);
  const run = job.progress.runs[0] as OpenRun;
  startAttempt(change, run, time);
  run.worker = EARLIER_RELEASE;
  run.late = undefined;
}

/** Puts the job's runs under its limit. One that had been granted a place, and so had no turn, goes by its slot. */
function restoreTurns(job: Job, queuedAt: number | null): void {
  const key = job.spec.rules.limit?.key ?? null;
  if (key === null) return;
  const waiting = nextToStart(job);
  for (const run of job.progress.runs) {
    if (run !== waiting && !isRunning(run)) continue;
    run.limitKey = key;
    run.queuedAt = run === waiting && queuedAt !== null ? queuedAt : Math.floor(run.slot);
  }
}

/** The write that stores the job in today's format, as one that is new to the store. Null if there is none to store. */
export function migrateFormat2(old: Format2Job, now: number, retention: number): Write | null {
  const change = beginImport(old.name, now, retention);
  const { job } = change;
  job.spec = decodeSpec(old.spec);
  // It was kept only until a run of the earlier release had ended.
  if (isAbsent(job.spec)) return null;
  const { progress, recorded } = progressFrom(old.progress);
  const { updatedAt } = progress;
  job.progress = progress;
  importHistory(change, old.history.map(entryFrom), recorded);
  if (old.directStart) applyDirectStart(change, old.directStart);
  restoreTurns(job, old.queuedAt);
  const write = finishImport(change);
  // That is how a clock which was wrong at the job's last write is found out.
  job.progress.updatedAt = Math.max(updatedAt, now);
  return write;
}
