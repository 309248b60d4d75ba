// A job as it is stored: its spec, and how far it has got. What is stored is plain data.
import { newPosition, type Position } from '../../runs/position.js';
import type { LateReason, Outcome, RunTrigger } from './history.js';
import type { PolicyRef } from './policy-ref.js';
import { ABSENT, isAbsent, NOTHING, type Spec } from './spec.js';

export type RunState = 'queued' | 'running' | 'retrying';

/** A run that has not ended. */
export interface OpenRun {
  readonly slot: number;
  readonly trigger: RunTrigger;
  /** The number of the `runNow` or `backfill` that asked for it, or else 0. */
  readonly request: number;
  readonly missedCount: number;
  state: RunState;
  /** The process that is running it, or has reserved it to run alone. */
  worker: string | null;
  /** Tells this attempt from every other, so that only its own result can complete it. */
  token: number;
  /** The attempts begun so far. */
  attempts: number;
  startTime: number | null;
  late: LateReason | undefined;
  // The rest are absent from most runs.
  /** While it is retrying, when the next attempt is due. */
  resumeAt?: number;
  /** How the last attempt failed, until the next begins. */
  failure?: 'failed' | 'timedOut';
  /** When it must make way for the next slot, under `overlap: 'cancel'`. */
  cancelAt?: number;
  /** How often its process has died during it. */
  crashes?: number;
  /** Since when it waited for its first attempt, if that did not follow at once. */
  waitingSince?: number;
  isCancelled?: true;
  /** The job was paused during it, so it gets no further attempt. */
  isLastAttempt?: true;
  /** Its job has been removed, so it is not recorded. */
  isDetached?: true;
  /** No process was working on it for a time, so the slots that passed meanwhile are late and not overlapped. */
  spansOutage?: true;
  /** For a group: the one member to run, if not all. */
  member?: string;
  /** For a group: a member was edited during it. */
  isMemberEdited?: true;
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

/** It holds ranges and not slots, so that a job's record stays small however long the backfill. */
export interface BackfillRequest extends RequestBase {
  readonly trigger: 'backfill';
  readonly policy: PolicyRef;
  readonly ranges: readonly SlotRange[];
}

export type Request = RunNowRequest | BackfillRequest;

/** The policy is still to be asked for the slot after `since`. */
export interface Question {
  readonly since: number;
  /** Whether "no time" would mean no time at all. */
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

export interface Progress {
  position: Position;
  runs: readonly OpenRun[];
  requests: readonly Request[];
  requestCount: number;
  question: Question | null;
  end: End | null;
  /** How many history entries have ever been written. */
  recorded: number;
  /** What became of the last slot or run. */
  lastOutcome: Outcome | null;
  lastTrigger: RunTrigger | null;
  /** The latest slot from `runOnStart`, and whether it is still to run. */
  startSlot: { readonly time: number; readonly isOwed: boolean } | null;
  /** While it catches up after an outage, when that ended. */
  downUntil: number | null;
  /** The earliest and latest slot that a backfill of the whole job has asked for. */
  backfilled: SlotRange | null;
  /** For a member, the last run of its group that it took part in. */
  groupRun: string | null;
  /** For a group, the members whose backfills wait for them to be resumed. */
  heldMembers: readonly string[];
  updatedAt: number;
}

export interface Job {
  readonly name: string;
  /** Changes with every write, and never comes back. It is 0 for a job that is not stored. */
  version: number;
  /** How many places under its `limit` the job holds. The store grants them. */
  permits: number;
  /** Its place in the line for another, or null if it wants none. */
  queuedAt: number | null;
  spec: Spec;
  progress: Progress;
  /** The registry's note of what it last found under this name. It is not stored. */
  registration?: object | undefined;
}

export function newProgress(): Progress {
  return {
    position: newPosition(),
    runs: NOTHING,
    requests: NOTHING,
    requestCount: 0,
    question: null,
    end: null,
    recorded: 0,
    lastOutcome: null,
    lastTrigger: null,
    startSlot: null,
    downUntil: null,
    backfilled: null,
    groupRun: null,
    heldMembers: NOTHING,
    updatedAt: 0,
  };
}

export function absentJob(name: string): Job {
  return {
    name,
    version: 0,
    permits: 0,
    queuedAt: null,
    spec: ABSENT,
    progress: newProgress(),
    registration: undefined,
  };
}

export function exists(job: Job | null | undefined): job is Job {
  return job !== null && job !== undefined && !isAbsent(job.spec);
}

/** The time after which a job that has ended has no slots. */
export function finishedSince({ progress: { end, position } }: Job): number | null {
  return end && Math.min(end.time, end.reason === 'policy' ? Infinity : (position.cursor ?? Infinity));
}

export function countRuns(job: Job, test: (run: OpenRun, job: Job) => boolean): number {
  const { runs } = job.progress;
  let count = 0;
  for (let index = 0; index < runs.length; index++) if (test(runs[index] as OpenRun, job)) count++;
  return count;
}

/** The run whose attempt has this token, if that attempt is still going. */
export function runningWith({ progress }: Job, token: number): OpenRun | undefined {
  for (const run of progress.runs) if (run.token === token && run.state === 'running') return run;
  return undefined;
}

export const TOKEN_RANGE = 2 ** 48 - 1;
// Leaves room for a store to count on from a version.
const TOKEN_STEP = 1_000_003;
let lastToken: number | undefined;

/** A whole number that no process will draw again, and that every store can hold exactly. Tests may mock `Math.random`. */
export function newToken(): number {
  lastToken ??= process.getBuiltinModule('node:crypto').randomInt(TOKEN_RANGE);
  return (lastToken = (lastToken + TOKEN_STEP) % TOKEN_RANGE) + 1;
}
