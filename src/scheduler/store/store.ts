// A store holds records and indexes. Every rule about what to write, and what to do next, is above it.
import { InvalidArgumentError } from '../../errors/errors.js';
import type { Clock } from '../../time/clock.js';
import type { Outcome, StoredEntry } from '../model/history.js';
import type { Job } from '../model/job.js';
import { JOB_STATES } from '../model/state.js';
import type { Tally } from '../model/tallies.js';
import type { IndexedState } from '../model/write.js';
import type { Commit, Refusals } from './commit.js';
import type { LimitStore } from './limit-store.js';
import type { Transaction } from './transaction.js';
import type { WorkerStore } from './worker-store.js';

/** The most jobs in one claim or commit. */
export const BATCH_SIZE = 1000;
/** About the most bytes of jobs in one call, so that it is answered in time on a slow link. */
export const BATCH_BYTES = 4 * 2 ** 20;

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
  /** For a migration, which has to work out when each finished job expires. */
  readonly retention: number;
  /** If false, `open` rejects with a `StoreFormatError` where it would have made or migrated the store. */
  readonly mayMigrate: boolean;
  /** Whether the job's timer is not to keep the process alive. */
  isUnref(name: string): boolean;
  /** The store has come back empty and is ready for use, so this process's jobs are to be declared again. */
  storeEmptied(error: Error): void;
  /** A fault in the store's background work. One that lasts is not repeated each time. */
  report(error: unknown): void;
}

/** Hears of what other processes, and the application's transactions, have done. It may be told in vain. */
export interface StoreListener {
  /** A job or a line may be due at this time, or at once if none is given. */
  wake(time?: number): void;
  /** A job may have been written with `isCancelling`. */
  runCancelled(): void;
  /** A connection was lost, so the server may have come back without its last writes. */
  connectionLost(): void;
}

export type { Tally, Transaction };

/** How much a call may take from one queue. It may pass `bytes` by one job, so it always gets that many. */
export interface Quota {
  readonly queue: string;
  readonly count: number;
  readonly bytes: number;
}

/** What is due among a queue's jobs, or among its lines. */
export interface Backlog {
  /** How many have a wake time that has come. Counting may stop where the caller says. */
  readonly due: number;
  /** The earliest of those times. */
  readonly dueSince: number | null;
  /** The earliest wake time that has not come. */
  readonly nextWake: number | null;
}

export interface QueueStatus {
  readonly queue: string;
  readonly jobs: Backlog;
  readonly lines: Backlog;
}

/** What a filter with no `states` stands for. */
export const EXISTING_STATES: readonly IndexedState[] = [...JOB_STATES, 'member'];

/** Each condition that is given must hold. */
export interface IndexFilter {
  readonly prefix?: string;
  /** Any of these. Without it, any state but `removed`. */
  readonly states?: readonly IndexedState[];
  /** Any of these. */
  readonly queues?: readonly string[];
  /** It is never empty. */
  readonly tenant?: string;
  readonly isFailing?: true;
  readonly runsOnStart?: true;
}

/** One of the small indexes. Each holds removed jobs too. */
export type Watchlist =
  | { readonly kind: 'cancelling' }
  | { readonly kind: 'heldBy'; readonly worker: string }
  /** The jobs whose `staleAt` has come, earliest first. */
  | { readonly kind: 'stale' };

export interface WakingJob {
  readonly name: string;
  readonly queue: string;
  readonly wakeAt: number;
}

/** The states of the jobs that `earliest` gives. Any other job wakes only to be deleted, or to note a missed slot. */
export const ACTIVE_STATES: readonly IndexedState[] = ['scheduled', 'running'];

/** How far into a queue `earliest` looks. Without a bound, its cost would grow with the finished jobs. */
export const LOOK_AT_MOST = 1000;

/** A place in the history of all jobs, which is in order of these three. Names compare as in `names`. */
export interface HistoryKey {
  readonly time: number;
  readonly name: string;
  readonly number: number;
}

export interface HistoryFilter {
  /** Without it, any queue. */
  readonly queue?: string;
  /** Any of these. */
  readonly outcomes: readonly Outcome[];
  /** The earliest `time`. */
  readonly from: number;
  /** Only entries that come before this one. */
  readonly before: HistoryKey;
}

export interface FoundEntry extends HistoryKey {
  readonly queue: string;
  readonly entry: StoredEntry;
}

/** Reads and changes jobs. The two methods that take `decide` call it at most once, and commit what it gives. */
export interface JobStore {
  /**
   * Looks at the front of each queue, and takes nothing. It answers for each queue that it is given, in that order.
   *
   * @param queues - `count` is where the counting of that queue stops. It is at least 1.
   * @param skip - Jobs to be left out, because this process cannot run them.
   */
  peek(queues: readonly Pick<Quota, 'queue' | 'count'>[], skip: readonly string[]): Promise<QueueStatus[]>;
  /**
   * Takes the earliest due jobs of each queue, passing over those that another claim or transaction has. `decide` gets
   * them queue by queue, earliest first. One that it does not write stays as it was, and stays due.
   */
  claim(quotas: readonly Quota[], skip: readonly string[], decide: (jobs: Job[]) => Commit): Promise<Refusals>;
  /**
   * Keeps other writers off the named jobs while `decide` is called, so that a busy job cannot starve an edit. It maps a
   * name that is not stored to null. It leaves out the names that it gives as `locked`, and any past `BATCH_BYTES`.
   * In a transaction of the application's it waits for locks.
   */
  lock(
    names: readonly string[],
    decide: (jobs: ReadonlyMap<string, Job | null>) => Commit,
    transaction?: Transaction,
  ): Promise<Refusals>;
  /** Writes with no read, on the condition of each version. */
  commit(commit: Commit, transaction?: Transaction): Promise<Refusals>;
  /** Gives a job or null for each of at most `BATCH_SIZE` names in turn. Past `BATCH_BYTES` it stops, after at least one. */
  read(names: readonly string[], transaction?: Transaction): Promise<(Job | null)[]>;
}

/** Finds jobs and history by their indexes. */
export interface QueryStore {
  /** In order, starting after `after`. It gives fewer than `limit` only at the end. */
  names(filter: IndexFilter, after: string, limit: number, transaction?: Transaction): Promise<string[]>;
  count(filter: IndexFilter): Promise<number>;
  /** Every queue that has a job. */
  queues(): Promise<string[]>;
  watched(list: Watchlist, limit: number): Promise<string[]>;
  /** For each queue, its first `limit` jobs that wake by `until` and have one of the `ACTIVE_STATES`. */
  earliest(until: number, limit: number): Promise<WakingJob[]>;
  /** One job's latest entries, in descending order of `number`. */
  history(name: string, limit: number, transaction?: Transaction): Promise<StoredEntry[]>;
  /** The latest entries of all jobs, in descending order of key. */
  findEntries(filter: HistoryFilter, limit: number): Promise<FoundEntry[]>;
  /** Adds each to the tally that has its step, queue and outcome, and deletes those whose step is before `dropBefore`. */
  addTallies(tallies: readonly Tally[], dropBefore: number): Promise<void>;
  /** Those whose step is `from` or later, and before `until`. */
  tallies(from: number, until: number): Promise<Tally[]>;
}

/** Every method but `open` needs it to be open. A failure is a `StorageError`, and no method retries for long. */
export interface Store extends JobStore, QueryStore, LimitStore, WorkerStore {
  /** The clock that says what is due. */
  readonly clock: Clock;
  /** Whether all its processes read one machine's clock, so that they all see it set back. */
  readonly isLocal: boolean;
  /** False if the scheduler's timer is to let the process end. A store in memory says so while no job needs it. */
  readonly keepsProcessAlive: boolean;

  /** Rejects unless it is in a transaction. A store that cannot join one of the application's lacks this method. */
  checkTransaction?(transaction: Transaction): Promise<void>;
  /** Connects, and makes or migrates the stored format. It may be called again after `close`. */
  open(): Promise<void>;
  /** Tells the listener of changes until `close`. With a durable store, that keeps the process alive. */
  subscribe(listener: StoreListener): Promise<void>;
  /** Leaves no handle open. It does not reject. */
  close(): Promise<void>;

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
