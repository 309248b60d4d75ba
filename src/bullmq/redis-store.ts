import { StorageError } from '../errors/errors.js';
import type { StoredEntry } from '../scheduler/model/history.js';
import type { Job } from '../scheduler/model/job.js';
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
import { ServerClock } from '../time/server-clock.js';
import { CANCELLING } from './head.js';
import { Link, type Settings } from './link.js';
import { OpenStore } from './open-store.js';
import { BATCH_SIZE } from './records.js';

export class RedisStore implements Store {
  readonly clock = new ServerClock();
  readonly isLocal = false;
  readonly joinsTransactions = false;
  readonly batchSize = BATCH_SIZE;
  private readonly known: { id: string | null } = { id: null };
  // Its connections hold the password, which printing a scheduler must not show.
  #opened: OpenStore | null = null;

  constructor(
    private readonly host: StoreHost,
    private readonly settings: Settings,
  ) {}

  get worker(): string | null {
    return this.#opened?.lease.worker ?? null;
  }

  private get opened(): OpenStore {
    if (this.#opened) return this.#opened;
    throw new StorageError(`${this.settings.address.label} was closed by stop() while this call was under way.`);
  }

  async open(): Promise<void> {
    const link = await Link.open(this.settings, (error) => this.host.report(error));
    const opened = new OpenStore(link, this.host, this.clock, this.known);
    try {
      await opened.open();
    } catch (error) {
      await opened.close();
      throw error;
    }
    this.#opened = opened;
  }

  async join(): Promise<void> {
    await this.opened.join();
  }

  async close(): Promise<void> {
    const opened = this.#opened;
    this.#opened = null;
    await opened?.close();
  }

  async claim(selector: Selector, limit: number, decide: Decide<Job>): Promise<ClaimResult> {
    return this.opened.claim(selector, limit, decide);
  }

  async update(names: readonly string[], decide: Decide<Job | null>, options?: UpdateOptions): Promise<void> {
    await this.opened.transactions.update(names, decide, options?.expected);
  }

  async read(names: readonly string[]): Promise<(Job | null)[]> {
    return this.opened.records.read(names);
  }

  async names(filter: NameFilter, after: string, limit: number): Promise<string[]> {
    return this.opened.records.names(filter, after, limit);
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    return this.opened.records.history(name, limit);
  }

  hasLease(worker: string): boolean {
    return this.#opened !== null && this.#opened.lease.isHeld && worker === this.worker;
  }

  async hasLiveWorker(): Promise<boolean> {
    return (await this.opened.liveWorkerIds()).length > 0;
  }

  async abandoned(): Promise<{ name: string; worker: string }[]> {
    return this.opened.abandoned();
  }

  async cancelling(): Promise<string[]> {
    return this.opened.records.inIndex(CANCELLING, -1);
  }

  async advertise(code: string): Promise<void> {
    await this.opened.advertise(code);
  }

  async liveWorkers(): Promise<LiveWorker[]> {
    return this.opened.liveWorkers();
  }

  async earliest(until: number, limit: number): Promise<WakingJob[]> {
    const rows = await this.opened.records.run('earliest', [until, limit]);
    return rows.map(([name, queue, wakeAt]) => ({ name, queue, wakeAt: Number(wakeAt) }));
  }

  async held(limit: number, worker?: string): Promise<string[]> {
    return this.opened.held(limit, worker);
  }

  async stale(limit: number): Promise<string[]> {
    return this.opened.records.run('stale', [limit]);
  }

  async updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    const { records } = this.opened;
    await records.run('setMeta', ['clockMark', decide(await records.run('getMeta', ['clockMark']))]);
  }
}
