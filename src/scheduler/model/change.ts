import type { Policy } from '../../policies/interfaces.js';
import type { Dropped } from '../../runs/missed.js';
import { failedSlotAfter } from './failed-slot.js';
import type { StoredEntry } from './history.js';
import { absentJob, copyOfJob, type Job, type OpenRun } from './job.js';
import type { AttemptRules } from './options.js';

/** What the model may know of the process that it runs in. */
export interface Process {
  /** Tells this scheduler object from every other. */
  readonly id: string;
  /** The worker that makes the change. It is null for a management call, which starts nothing. */
  readonly worker: string | null;
  /** Whether its scheduler is started. */
  readonly isWorker: boolean;
  /** Whether listeners will hear of the change. They do not if it is in a transaction, which may be rolled back. */
  readonly announces: boolean;
  readonly retention: number;
  readonly historyLimit: number;
  /** Null if the policy is in code that this process lacks. */
  policyOf(job: Job): Policy | null;
  /** The job's own options or, where it has none, its handler's. */
  rulesOf(job: Job): AttemptRules;
  canRun(job: Job): boolean;
}

/** What listeners are told once a change is on record. */
export type JobEvent =
  | { readonly type: 'ended'; readonly run: OpenRun; readonly entry: StoredEntry; readonly error: unknown }
  | { readonly type: 'retry'; readonly run: OpenRun; readonly error: unknown; readonly delay: number }
  | { readonly type: 'missed'; readonly dropped: Dropped }
  | { readonly type: 'fault'; readonly error: unknown };

/** The stretch of time in which an attempt must begin, for a rate to hold. */
export interface StartWindow {
  readonly from: number;
  readonly until: number;
}

/** Nothing under the limit is to start before this time. */
export interface LimitPause {
  readonly key: string;
  readonly until: number;
}

/** It is made only if the limit still has `oldVersion`, where 0 means that it has no record. */
export interface LimitWrite {
  readonly key: string;
  readonly oldVersion: number;
  readonly version: number;
  /** Null deletes the record. Any other leaves its `pausedUntil` as it is. */
  readonly state: string | null;
}

/**
 * One job during one transaction. The model's functions do no I/O: they alter the job here, and note the history to
 * write, the events to emit and the work to begin. A change that is not wanted can simply be dropped.
 */
export class Change {
  /** The job as it was read. */
  readonly before: Job;
  readonly job: Job;
  /** Whether there is anything to write. */
  isDirty = false;
  clearsHistory = false;
  /** Oldest first. */
  entries: StoredEntry[] = [];
  readonly events: JobEvent[] = [];
  /** The run that this process is to make an attempt at. */
  started: OpenRun | null = null;
  startWindow: StartWindow | null = null;
  /** For the latest start under a rate: what gives its turn back, if the attempt is not made after all. */
  undoesTurn: LimitWrite | null = null;
  /** Whether this process is to put the job's question to its policy. */
  isAsking = false;
  limitPause: LimitPause | null = null;
  limitWrite: LimitWrite | null = null;

  constructor(
    name: string,
    stored: Job | null,
    readonly now: number,
    readonly process: Process,
  ) {
    this.before = stored ?? absentJob(name);
    this.job = copyOfJob(this.before);
  }

  get policy(): Policy | null {
    return this.process.policyOf(this.job);
  }

  record(entry: StoredEntry): void {
    const { progress } = this.job;
    progress.lastOutcome = entry.outcome;
    progress.failedSlot = failedSlotAfter(this.job, entry, () => this.policy);
    this.entries.push(entry);
  }

  emit(event: JobEvent): void {
    this.events.push(event);
  }
}
