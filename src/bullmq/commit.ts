import { newToken } from '../scheduler/model/job.js';
import type { HistoryRow, JobIndex, Write } from '../scheduler/model/write.js';
import { encodeEntry, encodeProgress, encodeSpec } from '../scheduler/store/codec.js';
import { type Commit, earliestWakeIn, type Refusals } from '../scheduler/store/commit.js';
import { COMMIT } from './commit-script.js';
import { entryIdOf } from './records.js';
import type { Scripts } from './scripts.js';

const JOBS_IN_PART = 50;

/** A job whose wake time a claim has put off, with the time that it had. */
export interface Reservation {
  readonly name: string;
  readonly version: string;
  readonly wakeAt: string;
}

export interface CommitOptions {
  /** Marks the commit's notices, so that its own process need not heed them. */
  readonly from?: string;
  /** The hold that the commit is made under, and ends. */
  readonly hold?: string;
  /** Jobs that get their wake time back, unless they have been written since. */
  readonly unreserved?: readonly Reservation[];
}

export interface CommitResult extends Refusals {
  /** The time of an alarm that the caller is to add. */
  readonly alarmAt: number | null;
}

function encodeIndex(index: JobIndex): string {
  return JSON.stringify({
    queue: index.queue,
    state: index.state,
    tenant: index.tenant || undefined,
    isFailing: index.isFailing || undefined,
    runsOnStart: index.runsOnStart || undefined,
    isCancelling: index.isCancelling || undefined,
    staleAt: index.staleAt?.toString(),
    workers: index.workers.length > 0 ? index.workers : undefined,
    limitKey: index.limitKey ?? undefined,
    places: index.places || undefined,
    queuedAt: index.queuedAt?.toString(),
  });
}

function encodeHistoryRow(name: string, row: HistoryRow): object {
  const { entry, time, number, ordinal, queue } = row;
  return {
    series: row.isSuccess ? 'successes' : 'others',
    dropsUpTo: row.dropsUpTo || undefined,
    row: { id: entryIdOf({ time, name, number }), ordinal, outcome: entry.outcome, queue },
    entry: encodeEntry(entry),
  };
}

function encodeWrite(write: Write): object {
  const { job, index, history } = write;
  const oldVersion = String(write.oldVersion);
  if (write.isDeletion) return { name: job.name, oldVersion, isDeletion: true, clearsHistory: true };
  return {
    name: job.name,
    oldVersion,
    version: String(job.version),
    needsLimit: write.needsLimit ?? undefined,
    wakeAt: index.wakeAt?.toString(),
    index: encodeIndex(index),
    spec: write.isNewSpec ? encodeSpec(job.spec) : undefined,
    progress: encodeProgress(job.progress),
    clearsHistory: write.clearsHistory || undefined,
    history: history.length > 0 ? history.map((row) => encodeHistoryRow(job.name, row)) : undefined,
  };
}

/**
 * Applies a commit, and tells other processes what it has made due. One that has only jobs, each of which may be refused
 * on its own, is sent in parts, so that the server writes one part while the next is being encoded.
 */
export async function sendCommit(scripts: Scripts, commit: Commit, options: CommitOptions = {}): Promise<CommitResult> {
  const { jobs, limits, pauses, lines, wakes } = commit;
  const hasOnlyJobs = limits.length + pauses.length + lines.length + wakes.length === 0;
  if (!hasOnlyJobs || commit.isAllOrNone || options.hold !== undefined || jobs.length <= JOBS_IN_PART)
    return sendPart(scripts, commit, options);
  const parts: Promise<CommitResult>[] = [];
  for (let start = 0; start < jobs.length; start += JOBS_IN_PART) {
    const part = { ...commit, jobs: jobs.slice(start, start + JOBS_IN_PART) };
    parts.push(sendPart(scripts, part, start === 0 ? options : { from: options.from }));
  }
  const results = await Promise.all(parts);
  return {
    conflicts: results.flatMap(({ conflicts }) => conflicts),
    locked: results.flatMap(({ locked }) => locked),
    // Each alarm that is asked for is earlier than the one before.
    alarmAt: results.findLast(({ alarmAt }) => alarmAt !== null)?.alarmAt ?? null,
  };
}

async function sendPart(scripts: Scripts, commit: Commit, options: CommitOptions): Promise<CommitResult> {
  const { from, hold, unreserved = [] } = options;
  const wakeAt = Math.min(earliestWakeIn(commit), ...unreserved.map((job) => Number(job.wakeAt)));
  const [conflicts, locked, alarmAt] = await scripts.run<[string[], string[], number]>(COMMIT, {
    limits: commit.limits.map(({ key, oldVersion, version, state }) => ({
      key,
      oldVersion: String(oldVersion),
      version: String(version),
      state: state ?? undefined,
    })),
    jobs: commit.jobs.map(encodeWrite),
    isAllOrNone: commit.isAllOrNone,
    pauses: commit.pauses.map(({ key, until }) => ({ key, pausedUntil: until })),
    lines: commit.lines.map((line) => ({ ...line, version: String(line.version), wakeAt: line.wakeAt?.toString() })),
    wakes: commit.wakes,
    newVersion: String(newToken()),
    wakeAt: wakeAt === Infinity ? undefined : wakeAt,
    isCancelling: commit.jobs.some(({ index }) => index.isCancelling),
    from,
    hold,
    unreserved,
  });
  return { conflicts, locked, alarmAt: alarmAt || null };
}
