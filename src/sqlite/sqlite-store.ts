import { StorageError } from '../errors/errors.js';
import type { StoredEntry } from '../scheduler/model/history.js';
import type { Job } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import type {
  ClaimResult,
  Decide,
  LiveWorker,
  NameFilter,
  Selector,
  Store,
  StoreHost,
  UpdateOptions,
  WakingJob,
} from '../scheduler/store/store.js';
import type { Clock } from '../time/clock.js';
import { Batch } from './batch.js';
import { Connection } from './connection.js';
import { loadDriver } from './driver.js';
import { dueJobs, earliestJobs, firstWakes } from './due-jobs.js';
import { storageFault, whileBusy } from './faults.js';
import { readHistory } from './history.js';
import { isStored, readJob, readJobs } from './jobs.js';
import { isBeingMigrated, migrate } from './migrate.js';
import { readNames } from './names.js';
import { formatOfFile } from './open.js';
import { startPolling } from './poll.js';
import type { Statements } from './statements.js';
import { Workers } from './workers.js';

/** The write for a job that is as expected, which needs no read. Null if there can be none. */
function decideUnread(expected: Job | null | undefined, decide: Decide<Job | null>, index: number): Write | null {
  if (expected === undefined || (expected !== null && !isStored(expected))) return null;
  const write = decide(expected, index);
  // A handler has had the expected job's data, and what it did to that must not be stored.
  return expected !== null && write?.isNewSpec ? null : write;
}

/** Jobs in one file. Every started process claims from it, each in a write transaction. */
export class SqliteStore implements Store {
  readonly clock: Clock;
  readonly isLocal = true;
  readonly joinsTransactions = false;
  readonly batchSize = 1000;
  private opened: { readonly connection: Connection; readonly workers: Workers } | null = null;
  private stopPolling: (() => void) | null = null;
  private loss: Error | null = null;

  constructor(
    private readonly path: string,
    private readonly host: StoreHost,
  ) {
    this.clock = host.clock;
  }

  get worker(): string | null {
    return this.opened?.workers.ownId ?? null;
  }

  async open(): Promise<void> {
    const { path, host } = this;
    const driver = await loadDriver();
    const connect = (): Connection => {
      if (formatOfFile(driver, path) === 1) migrate(driver, path, host);
      return new Connection(driver, path, (error) => this.lose(error));
    };
    try {
      const connection = await whileBusy(connect, () => isBeingMigrated(driver, path));
      this.opened = { connection, workers: new Workers(connection) };
    } catch (cause) {
      throw storageFault(path, cause);
    }
    // The file that is there now may lack the jobs that this scheduler has already declared.
    if (this.loss) host.storeEmptied(this.loss);
    this.loss = null;
  }

  async join(): Promise<void> {
    const { connection, workers } = this.parts;
    await connection.write((sql) => workers.join(sql));
    this.stopPolling ??= startPolling(connection, workers, this.host);
  }

  close(): Promise<void> {
    this.stopPolling?.();
    this.opened?.connection.close();
    this.opened?.workers.leave();
    this.opened = this.stopPolling = null;
    return Promise.resolve();
  }

  async claim(selector: Selector, limit: number, decide: Decide<Job>): Promise<ClaimResult> {
    const earliest = (sql: Statements, after: number): number =>
      firstWakes(sql, selector, after).reduce((least, [, time]) => Math.min(least, time), Infinity);
    const nextWake = await this.parts.connection.read((sql) => {
      const first = earliest(sql, -Infinity);
      // With nothing due, the write lock is left to others.
      if (first > this.clock.now()) return first;
      return sql.transaction(() => {
        const now = this.clock.now();
        const jobs = dueJobs(sql, selector, now, limit);
        const batch = new Batch(sql, this.host.historyLimit);
        jobs.forEach((job, index) => batch.write(decide(job, index)));
        if (batch.grantPermits(now) || jobs.length === limit) return now;
        // Any job that is still due, and was not just written, is one that the selector skips.
        return Math.min(batch.earliestWake, earliest(sql, now));
      });
    });
    return { nextWake: nextWake === Infinity ? null : nextWake };
  }

  async update(names: readonly string[], decide: Decide<Job | null>, options: UpdateOptions = {}): Promise<void> {
    const hasGranted = await this.parts.connection.write((sql) => {
      const batch = new Batch(sql, this.host.historyLimit);
      names.forEach((name, index) => {
        if (!batch.write(decideUnread(options.expected?.[index], decide, index)))
          batch.write(decide(readJob(sql, name), index));
      });
      return batch.grantPermits(this.clock.now());
    });
    if (hasGranted) this.host.wake();
  }

  async read(names: readonly string[]): Promise<(Job | null)[]> {
    return this.parts.connection.read((sql) => readJobs(sql, names));
  }

  async names(filter: NameFilter, after: string, limit: number): Promise<string[]> {
    return this.parts.connection.read((sql) => readNames(sql, filter, after, limit));
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    return this.parts.connection.read((sql) => readHistory(sql, name, limit));
  }

  hasLease(worker: string): boolean {
    return worker === this.worker && this.parts.connection.isUsable;
  }

  async hasLiveWorker(): Promise<boolean> {
    const { connection, workers } = this.parts;
    return connection.read(() => workers.hasLive());
  }

  async abandoned(): Promise<{ name: string; worker: string }[]> {
    const { connection, workers } = this.parts;
    return connection.read((sql) => workers.abandoned(sql, this.batchSize));
  }

  async cancelling(): Promise<string[]> {
    return this.parts.connection.read((sql) =>
      sql.texts('SELECT name FROM jobs INDEXED BY jobs_cancelling WHERE is_cancelling'),
    );
  }

  async advertise(code: string): Promise<void> {
    const { connection, workers } = this.parts;
    await connection.write((sql) => workers.advertise(sql, code));
  }

  async liveWorkers(): Promise<LiveWorker[]> {
    const { connection, workers } = this.parts;
    return connection.read((sql) => workers.live(sql));
  }

  async earliest(until: number, limit: number): Promise<WakingJob[]> {
    return this.parts.connection.read((sql) => earliestJobs(sql, until, limit));
  }

  async held(limit: number): Promise<string[]> {
    return this.parts.connection.read((sql) => sql.texts("SELECT name FROM jobs WHERE workers > '' LIMIT ?", limit));
  }

  async stale(limit: number): Promise<string[]> {
    return this.parts.connection.read((sql) =>
      sql.texts('SELECT name FROM jobs WHERE stale_at <= ? ORDER BY stale_at LIMIT ?', this.clock.now(), limit),
    );
  }

  async updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    await this.parts.connection.write((sql) => {
      const [mark = null] = sql.texts("SELECT value FROM settings WHERE key = 'clock'");
      sql.run("INSERT OR REPLACE INTO settings VALUES ('clock', ?)", decide(mark));
    });
  }

  private get parts(): NonNullable<typeof this.opened> {
    if (this.opened === null)
      throw new StorageError(`${this.path} was closed by stop() while this call was under way.`);
    return this.opened;
  }

  /** Once a file is lost, other processes take this one for dead or know nothing of it, and may run its jobs. */
  private lose(error: Error): void {
    this.loss = error;
    if (this.worker !== null) this.host.leaseLost(this.worker);
  }
}
