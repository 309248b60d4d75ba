import type { Policy } from '../../policies/interfaces.js';
import type { Dropped } from '../../runs/missed.js';
import type { StoredEntry } from './history.js';
import { absentJob, type Job, type OpenRun } from './job.js';
import { NOTHING, type Spec } from './spec.js';

/** What the model may know of the process that it runs in. */
export interface Process {
  /** Tells this scheduler object from every other. */
  readonly id: string;
  /** Its name in the store while it is started, and otherwise null. */
  readonly worker: string | null;
  readonly retention: number;
  /** Null if the policy is in code that this process lacks. */
  policyOf(job: Job): Policy | null;
  canRun(job: Job): boolean;
}

/** What listeners are told once a change is on record. */
export type JobEvent =
  | { readonly type: 'ended'; readonly run: OpenRun; readonly entry: StoredEntry; readonly error: unknown }
  | { readonly type: 'retry'; readonly run: OpenRun; readonly error: unknown; readonly delay: number }
  | { readonly type: 'missed'; readonly dropped: Dropped }
  | { readonly type: 'fault'; readonly error: unknown };

/**
 * One job during one transaction. The model's functions do no I/O: they alter the job here, and note the history to
 * write, the events to emit and the work to begin.
 */
export class Change {
  readonly job: Job;
  readonly oldVersion: number;
  readonly oldSpec: Spec;
  /** Whether there is anything to write. */
  isDirty = false;
  clearsHistory = false;
  entries: readonly StoredEntry[] = NOTHING;
  events: readonly JobEvent[] = NOTHING;
  /** The run that this process is to make an attempt at. */
  started: OpenRun | null = null;
  /** Whether this process has reserved a run, to make when it has no other of the kind. */
  hasReserved = false;
  /** Whether this process is to put the job's question to its policy. */
  isAsking = false;
  wakeAt: number | null = null;

  constructor(
    name: string,
    stored: Job | null,
    readonly now: number,
    readonly process: Process,
  ) {
    this.job = stored ?? absentJob(name);
    this.oldVersion = this.job.version;
    this.oldSpec = this.job.spec;
  }

  get policy(): Policy | null {
    return this.process.policyOf(this.job);
  }

  /** Whether the stored job has this change's version or, if written again since, what only this change can have done. */
  showsIn(stored: Job | null): boolean {
    const { started, isAsking, job } = this;
    return (
      stored?.version === job.version ||
      (started !== null && stored?.progress.runs.some(({ token }) => token === started.token) === true) ||
      (isAsking && stored?.progress.question?.token === job.progress.question?.token)
    );
  }

  record(entry: StoredEntry): void {
    this.job.progress.recorded++;
    this.job.progress.lastOutcome = entry.outcome;
    this.entries = appended(this.entries, entry);
  }

  emit(event: JobEvent): void {
    this.events = appended(this.events, event);
  }
}

export function appended<Item>(items: readonly Item[], item: Item): readonly Item[] {
  return items.length === 0 ? [item] : [...items, item];
}
