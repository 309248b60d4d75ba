import { Change, type Process } from '../model/change.js';
import type { Job } from '../model/job.js';
import { toWrite, type Write } from '../model/write.js';
import { showsIn } from './lost-answers.js';

export interface Failure {
  readonly error: unknown;
}

/** Something to be done to one job. */
export interface WriteRequest {
  readonly name: string;
  /** How the job is believed to be stored, or null for not at all. It saves a read. */
  readonly expected?: Job | null | undefined;
  /** About how many bytes of data it writes. */
  readonly size?: number;
  /** It may be called again after a conflict. If it throws, it must not have changed anything. */
  step(change: Change): void;
  /** Whether the job shows that this has been written, by a try that seemed to fail. */
  hasLanded?(job: Job | null): boolean;
  /** Called if it must wait for another transaction's lock. */
  heldUp?(): void;
  /** Called once the write has been committed, or has failed for good. */
  settle(failure: Failure | null): void;
}

/** The requests of one batch that are for the same job. They share one change, and so one write. */
export class JobEdit {
  /** What the last try decided. */
  change: Change | null = null;
  isSettled = false;
  private hasBeenTried = false;
  /** The changes of the tries that failed, any of which may have landed. */
  private doubted: readonly Change[] = [];
  private stepErrors: Map<WriteRequest, Failure> | null = null;

  constructor(
    readonly name: string,
    readonly requests: readonly WriteRequest[],
  ) {}

  get isInDoubt(): boolean {
    return this.doubted.length > 0;
  }

  /** The write for the job as it is expected to be. Null if the job has to be read. */
  decideUnread(now: number, process: Process): Write | null {
    const expected = this.requests.length === 1 && !this.hasBeenTried ? this.requests[0]?.expected : undefined;
    if (expected === undefined) return null;
    const write = this.decide(expected, now, process);
    // A handler has had the expected job's data, and what it did to that must not be stored.
    return expected !== null && write?.isNewSpec ? null : write;
  }

  /** Null if there is nothing to write. */
  decide(job: Job | null, now: number, process: Process): Write | null {
    this.hasBeenTried = true;
    const landed = this.doubted.findLast((change) => this.hasLanded(change, job));
    this.change = landed ?? new Change(this.name, job, now, process);
    if (landed) return null;
    this.stepErrors = null;
    for (const request of this.requests) {
      try {
        request.step(this.change);
      } catch (error) {
        this.stepErrors ??= new Map();
        this.stepErrors.set(request, { error });
      }
    }
    return toWrite(this.change);
  }

  /** The store failed to answer the last try. */
  doubt(): void {
    if (this.change?.isDirty && !this.doubted.includes(this.change)) this.doubted = [...this.doubted, this.change];
  }

  settle(failure: Failure | null): void {
    this.isSettled = true;
    for (const request of this.requests) request.settle(failure ?? this.stepErrors?.get(request) ?? null);
  }

  private hasLanded(change: Change, job: Job | null): boolean {
    return showsIn(change, job) || this.requests.some((request) => request.hasLanded?.(job));
  }
}
