// A job as it is stored: its spec, and how far it has got. What is stored is plain data.
import { newPosition, type Position } from '../../runs/position.js';
import type { LateReason, Outcome, RunTrigger, StoredEntry } from './history.js';
import type { PolicyRef } from './policy-ref.js';
import { ABSENT, isAbsent, type Spec } from './spec.js';

export type RunState = 'queued' | 'running' | 'retrying';

/** A run that has not ended. */
export interface OpenRun {
  readonly slot: number;
  readonly trigger: RunTrigger;
  /** The number of the `runNow` or `backfill` that asked for it, or else 0. */
  readonly request: number;
  readonly missedCount: number;
  state: RunState;
  /** The process that is running it. */
  worker: string | null;
  /** Tells this attempt from every other, so that only its own result can complete it. */
  token: number;
  /** The attempts begun so far. */
  attempts: number;
  startTime: number | null;
  late?: LateReason;
  /** While it is retrying, when the next attempt is due. */
  resumeAt?: number;
  /** How the last attempt that has ended failed. */
  failure?: 'failed' | 'timedOut';
  /** When it must make way for the next slot, under `overlap: 'cancel'`. */
  cancelAt?: number;
  /** It is on record as interrupted, so it counts as begun even while it has no attempt. */
  wasInterrupted?: true;
  /** How often its process has died during it. */
  crashes?: number;
  /** Since when it waited for its first attempt, if that did not follow at once. */
  waitingSince?: number;
  /** The limit that it runs under or, while it is queued, in whose line it waits. */
  limitKey?: string;
  /** The time that gives it its turn in that line. */
  queuedAt?: number;
  /** What its attempts so far have given to `run.log`. */
  output?: string;
  isCancelled?: true;
  /** The job was paused or moved during it, so it gets no further attempt. */
  isLastAttempt?: true;
  /** Its one-off has been given a new time or new data, so `retry` is not to run it again. */
  isSuperseded?: true;
  /** Its job has been removed, so it is not recorded. */
  isDetached?: true;
  /** Its slot is from a policy that the job no longer has. */
  isOwed?: true;
  /** Its handler has thrown a `RateLimitError`, so it has been called though it may have used no attempt. */
  wasRateLimited?: true;
  /** No process was working on it for a time, so the slots that passed meanwhile are late and not overlapped. */
  spansOutage?: true;
  /** For a group: the one member to run, if not all. */
  member?: string;
  /** For a group: a member was edited during it. */
  isMemberEdited?: true;
  /** For a group: the members that were removed during it. They get no turn, even if they are added again. */
  removedMembers?: readonly string[];
}

interface RequestBase {
  readonly number: number;
  /** For a group: the one member to run, if not all. */
  readonly member?: string;
}

/** It stands for `count` calls, with consecutive numbers. */
export interface RunNowRequest extends RequestBase {
  readonly trigger: 'runNow';
  readonly slot: number;
  readonly count: number;
}

/** The first and last of some consecutive slots. */
export type SlotRange = readonly [from: number, until: number];

/** It holds ranges and not slots, so that a job's record stays small however many there are. */
export interface SlotsRequest extends RequestBase {
  /** It is `schedule` for the slots that were due when the job's policy was changed. */
  readonly trigger: 'backfill' | 'schedule';
  /** The policy that names the slots. A single slot needs none. */
  readonly policy?: PolicyRef;
  readonly ranges: readonly SlotRange[];
}

export type Request = RunNowRequest | SlotsRequest;

/** The policy is still to be asked for the slot after `since`. */
export interface Question {
  readonly since: number;
  /** Whether it is the policy's first question. If that gets no slot, an error is reported. */
  readonly isFirst: boolean;
  /** Set after an async policy's fault. */
  readonly notBefore?: number;
  /** The process that is waiting for the answer. */
  readonly worker?: string;
  readonly token?: number;
}

export interface End {
  readonly time: number;
  readonly reason: 'policy' | 'maxCount' | 'fault';
  /** For a fault, the scheduler that met it. Another may have mended code, and tries again. */
  readonly seenBy?: string;
}

/** A run that has failed and is on record. */
export interface FailedRun {
  readonly run: OpenRun;
  readonly entry: StoredEntry;
}

/** A slot that failed, was interrupted or was missed, and has not succeeded since. */
export interface FailedSlot {
  readonly slot: number;
  /** For a run from `runNow`, the number of that request. */
  readonly runNow?: number;
}

export interface Progress {
  position: Position;
  runs: readonly OpenRun[];
  requests: readonly Request[];
  requestCount: number;
  question: Question | null;
  end: End | null;
  /** How many successes have ever been written to its history. */
  successEntries: number;
  /** How many entries of any other outcome have. */
  otherEntries: number;
  /** For a job from an older format, the time up to which its history had already lost entries. */
  forgottenUntil: number | null;
  /** What became of the last slot or run. */
  lastOutcome: Outcome | null;
  lastTrigger: RunTrigger | null;
  /** The latest, which `retry` runs again. */
  failedSlot: FailedSlot | null;
  /** Runs that were ended by a process with no code for the job. One that has the code tells its listeners. */
  unreported: readonly FailedRun[];
  /** The latest slot from `runOnStart`, and whether it is still to run. */
  startSlot: { readonly time: number; readonly isOwed: boolean } | null;
  /** While it catches up after an outage, when that ended. */
  downUntil: number | null;
  /** If the last run to end was that of a removed job with this name, when it did. This job had to wait for it. */
  detachedRunEndedAt: number | null;
  /** The earliest and latest slot that a backfill of the whole job has asked for. */
  backfilled: SlotRange | null;
  /** For a member, the last run of its group that it took part in. */
  groupRun: string | null;
  /** For a group, the members whose backfills wait for them to be resumed. */
  heldMembers: readonly string[];
  updatedAt: number;
}

/** A job that a store has given is never altered. A `Change` alters a copy. */
export interface Job {
  readonly name: string;
  /** Changes with every write, and never comes back. It is 0 for a job that is not stored. */
  version: number;
  spec: Spec;
  progress: Progress;
}

export function newProgress(): Progress {
  return {
    position: newPosition(),
    runs: [],
    requests: [],
    requestCount: 0,
    question: null,
    end: null,
    successEntries: 0,
    otherEntries: 0,
    forgottenUntil: null,
    lastOutcome: null,
    lastTrigger: null,
    failedSlot: null,
    unreported: [],
    startSlot: null,
    downUntil: null,
    detachedRunEndedAt: null,
    backfilled: null,
    groupRun: null,
    heldMembers: [],
    updatedAt: 0,
  };
}

export function absentJob(name: string): Job {
  return { name, version: 0, spec: ABSENT, progress: newProgress() };
}

/** It copies the parts that the model alters in place. The rest are replaced when they change. */
export function copyOfJob({ name, version, spec, progress }: Job): Job {
  const copy = { ...progress };
  copy.position = { ...progress.position };
  copy.runs = progress.runs.map((run) => ({ ...run }));
  return { name, version, spec, progress: copy };
}

export function exists(job: Job | null | undefined): job is Job {
  return job !== null && job !== undefined && !isAbsent(job.spec);
}

/** The queue that all jobs from `add` share. */
export const CODE_QUEUE = '';

/** Jobs are claimed by queue. A job from `create` is in the queue of its handler. */
export function queueOf({ spec }: Pick<Job, 'spec'>): string {
  return spec.declared.handler ?? CODE_QUEUE;
}

/** The jobs that have no tenant count as one, with the empty name. */
export function tenantOf({ spec }: Job): string {
  return spec.options.tenant ?? '';
}

/** The time after which a job that has ended has no slots. */
export function finishedSince({ progress: { end, position } }: Job): number | null {
  if (end === null) return null;
  return end.reason === 'policy' ? end.time : Math.min(end.time, position.cursor ?? Infinity);
}

/** When the last run under this name ended, even if it was a removed job's. */
export function lastRunEndedAt({ progress }: Job): number {
  return Math.max(progress.position.lastEndTime ?? -Infinity, progress.detachedRunEndedAt ?? -Infinity);
}

export function countRuns(job: Job, test: (run: OpenRun, job: Job) => boolean): number {
  let count = 0;
  for (const run of job.progress.runs) if (test(run, job)) count++;
  return count;
}

/** The run whose attempt has this token, if that attempt is still going. */
export function runningWith({ progress }: Job, token: number): OpenRun | undefined {
  return progress.runs.find((run) => run.token === token && run.state === 'running');
}

const TOKEN_RANGE = 2 ** 48 - 1;
// Leaves room for a store to count on from a version.
const TOKEN_STEP = 1_000_003;
let lastToken: number | undefined;

/** A whole number that no process will draw again, and that every store can hold exactly. Tests may mock `Math.random`. */
export function newToken(): number {
  lastToken ??= process.getBuiltinModule('node:crypto').randomInt(TOKEN_RANGE);
  lastToken = (lastToken + TOKEN_STEP) % TOKEN_RANGE;
  return lastToken + 1;
}
