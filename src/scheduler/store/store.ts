// A store keeps jobs, finds those that are due, and makes changes atomic. It knows nothing about scheduling.
import { InvalidArgumentError } from '../../errors/errors.js';
import type { Clock } from '../../time/clock.js';
import type { StoredEntry } from '../model/history.js';
import type { Job } from '../model/job.js';
import type { JobState, Write } from '../model/summary.js';

/** Where a scheduler's jobs are kept. Get one from `sqlite()`, `postgres()` or `bullmq()`. */
export interface Backend {
  /** Whether jobs outlive the process, so that they must be plain data. */
  readonly isDurable: boolean;
  /**
   * It throws if the scheduler has an option that the store cannot honour.
   *
   * @internal
   */
  connect(host: StoreHost): Store;
}

/** What a store may know of its scheduler, and tell it. */
export interface StoreHost {
  readonly clock: Clock;
  /** It changes when the process becomes a worker, so read it for each write. */
  readonly historyLimit: number;
  readonly retention: number;
  /** Whether the job's timer is not to keep the process alive. */
  isUnref(name: string): boolean;
  /** A job may be due at this time, or at once if none is given, through something other than this process's writes. */
  wake(time?: number): void;
  /** A worker may have died, so `abandoned` is worth asking. */
  workerDied(): void;
  /** The server may have crashed or failed over. That can pass unseen, so a store also says this now and then. */
  writesMayBeLost(isAfterOutage: boolean): void;
  /** A run may have been cancelled from another process, so `cancelling` is worth asking. */
  runCancelled(): void;
  /** Others may take this process for dead. It aborts its runs, and goes on under the store's new `worker`. */
  leaseLost(worker: string): void;
  /** This process has become a new `worker`, which has advertised nothing yet. */
  leaseTaken(): void;
  /** The store has come back empty and is ready for use, so this process's jobs are to be declared again. */
  storeEmptied(error: Error): void;
  /** A fault in the store's background work. One that lasts is not repeated each time. */
  report(error: unknown): void;
}

/** The jobs that a process can run. The same object is passed until that changes. */
export interface Selector {
  /** Values of `queueOf`. */
  readonly queues: readonly string[];
  /** Jobs in those queues that it has found it cannot run. This grows from one claim to the next. */
  readonly skip: ReadonlySet<string>;
}

/** The handler of a job made with `create`. All jobs from code share the queue with the empty name. */
export function queueOf({ spec }: Job): string {
  return spec.declared.handler ?? '';
}

/**
 * Gives what to write for a job, or null to leave it as it is. It is synchronous, and alters the job that it is given.
 * A store may call it again with a fresh copy, after a conflict: the last call for each job is the one that counts.
 */
export type Decide<Given> = (job: Given, index: number) => Write | null;

/** For a store that makes the simplest claims itself, as `model/direct-start.ts` describes. */
export interface DirectStarts {
  /** To be noted with each. */
  readonly fullSince: number | null;
  /** Is given such a job, already started, in place of `decide`. If it says no, the store must undo the start. */
  accept(job: Job, index: number): boolean;
}

export interface ClaimResult {
  /** The earliest wake time that is left among the selector's jobs. It may be too early, but never too late. */
  readonly nextWake: number | null;
  /** Whether nothing that is waiting should keep the process alive. */
  readonly unref?: boolean;
  /** Jobs that were decided or accepted and then not written, as when another process got there first. */
  readonly lost?: readonly string[];
}

export interface UpdateOptions {
  /**
   * For each name, the job as the caller believes it to be stored (null for no job), or undefined. A store may skip
   * the read, and write on the condition that the version is still `oldVersion`. With such a job, `decide` writes.
   */
  readonly expected?: readonly (Job | null | undefined)[];
  /** The caller's own database transaction, if the store `joinsTransactions`. */
  readonly transaction?: unknown;
  /**
   * A store may leave a job as it is, whatever `decide` has said, if another transaction has it locked. It then calls
   * this with the job's index, and the caller tries that job again, so that the rest need not wait.
   */
  readonly onLocked?: (index: number) => void;
}

/** Each condition that is given must hold. */
export interface NameFilter {
  readonly prefix?: string;
  readonly state?: JobState;
  readonly failing?: true;
  readonly runOnStart?: true;
}

export interface LiveWorker {
  readonly id: string;
  /** What it last gave to `advertise`. */
  readonly code: string | null;
}

export interface WakingJob {
  readonly name: string;
  readonly queue: string;
  readonly wakeAt: number;
}

/** How far into a queue `earliest` looks. Without a bound, its cost would grow with the finished jobs. */
export const LOOK_AT_MOST = 1000;

/** Every method but `open` needs it to be open. A failure is a `StorageError`, and no method retries for long. */
export interface Store {
  /** The clock that says what is due. */
  readonly clock: Clock;
  /** Whether all its processes read one machine's clock, so that they all see it set back. */
  readonly isLocal: boolean;
  readonly joinsTransactions: boolean;
  /** The most jobs in one call of `claim` or `update`. */
  readonly batchSize: number;
  /** Whether a backlog goes faster with two batches under way, so that its server and this process work at once. */
  readonly takesTwoBatches?: boolean;
  /** This process's name in the store, between `join` and `close`. */
  readonly worker: string | null;

  /** Connects, and makes or migrates the stored format. It may be called again after `close`. */
  open(): Promise<void>;
  /** Becomes a live worker, under a new name, and begins to call the host. That keeps the process alive. */
  join(): Promise<void>;
  /** Stops being a worker, in a way that others notice soon, and leaves no handle open. It does not reject. */
  close(): Promise<void>;

  /** One transaction over at most `limit` jobs whose `wakeAt` has come, earliest first. A limit of 0 takes none. */
  claim(selector: Selector, limit: number, decide: Decide<Job>, direct: DirectStarts): Promise<ClaimResult>;
  /**
   * One transaction over the named jobs, which are distinct. `decide` gets null for a name that is not stored.
   *
   * Both this and `claim` then grant permits, for each of the writes' `limitKeys`. While the `permits` of the jobs with
   * that key add up to less than the `concurrency` of the one with the earliest `queuedAt`, that job gains a permit
   * and a new version, loses its `queuedAt`, and becomes due.
   */
  update(names: readonly string[], decide: Decide<Job | null>, options?: UpdateOptions): Promise<void>;

  read(names: readonly string[], transaction?: unknown): Promise<(Job | null)[]>;
  /** In order, starting after `after`. It leaves out removed jobs, and gives fewer than `limit` only at the end. */
  names(filter: NameFilter, after: string, limit: number): Promise<string[]>;
  /** Newest first. */
  history(name: string, limit: number): Promise<StoredEntry[]>;

  /** Whether this process can still be sure, with no I/O, that others take this worker for alive. */
  hasLease(worker: string): boolean;
  hasLiveWorker(): Promise<boolean>;
  /** Up to `batchSize` jobs that are held by a worker that is not known to be alive. */
  abandoned(): Promise<{ name: string; worker: string }[]>;
  /** The jobs whose last write was `isCancelling`. */
  cancelling(): Promise<string[]>;

  /** Keeps a text that says what code this worker has, for as long as the worker lives. */
  advertise(code: string): Promise<void>;
  liveWorkers(): Promise<LiveWorker[]>;
  /** For each queue, its first `limit` jobs that wake by `until` and are scheduled or running. */
  earliest(until: number, limit: number): Promise<WakingJob[]>;
  /** Up to `limit` jobs that any worker holds. A store that says `writesMayBeLost` can be asked for one worker's. */
  held(limit: number, worker?: string): Promise<string[]>;
  /** Up to `limit` jobs whose `staleAt` has come. */
  stale(limit: number): Promise<string[]>;

  /** Replaces a short text that the engine keeps about the clock. It is atomic if the store `isLocal`. */
  updateClockMark(decide: (mark: string | null) => string): Promise<void>;
}

/** A backend that serves one scheduler. */
export function backendOf(isDurable: boolean, connect: (host: StoreHost) => Store): Backend {
  let isTaken = false;
  return {
    isDurable,
    connect(host) {
      if (isTaken) throw new InvalidArgumentError('This backend already belongs to a scheduler. Make one for each.');
      isTaken = true;
      return connect(host);
    },
  };
}
