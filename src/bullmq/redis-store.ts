import { StorageError } from '../errors/errors.js';
import type { StoredEntry } from '../scheduler/model/history.js';
import type { Job } from '../scheduler/model/job.js';
import type {
  ClaimResult,
  Decide,
  NameFilter,
  Selector,
  Store,
  StoreHost,
  UpdateOptions,
} from '../scheduler/store/store.js';
import { ServerClock } from '../time/server-clock.js';
import { CANCELLING } from './head.js';
import { Link, type Settings } from './link.js';
import { BATCH_SIZE } from './records.js';
import { Session } from './session.js';

export class RedisStore implements Store {
  readonly clock = new ServerClock();
  readonly isLocal = false;
  readonly joinsTransactions = false;
  readonly batchSize = BATCH_SIZE;
  private readonly known: { id: string | null } = { id: null };
  // Its connections hold the password, which printing a scheduler must not show.
  #session: Session | null = null;

  constructor(
    private readonly host: StoreHost,
    private readonly settings: Settings,
  ) {}

  get worker(): string | null {
    return this.#session?.lease.worker ?? null;
  }

  private get session(): Session {
    if (this.#session) return this.#session;
    throw new StorageError(`${this.settings.address.label} was closed by stop() while this call was under way.`);
  }

  async open(): Promise<void> {
    const link = await Link.open(this.settings, (error) => this.host.report(error));
    const session = new Session(link, this.host, this.clock, this.known);
    try {
      await session.open();
    } catch (error) {
      await session.close();
      throw error;
    }
    this.#session = session;
  }

  async join(): Promise<void> {
    await this.session.join();
  }

  async close(): Promise<void> {
    const session = this.#session;
    this.#session = null;
    await session?.close();
  }

  async claim(selector: Selector, limit: number, decide: Decide<Job>): Promise<ClaimResult> {
    return this.session.claim(selector, limit, decide);
  }

  async update(names: readonly string[], decide: Decide<Job | null>, options?: UpdateOptions): Promise<void> {
    await this.session.transactions.update(names, decide, options?.expected);
  }

  async read(names: readonly string[]): Promise<(Job | null)[]> {
    return this.session.records.read(names);
  }

  async names(filter: NameFilter, after: string, limit: number): Promise<string[]> {
    return this.session.records.names(filter, after, limit);
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    return this.session.records.history(name, limit);
  }

  hasLease(worker: string): boolean {
    return this.#session !== null && this.#session.lease.isHeld && worker === this.worker;
  }

  async hasLiveWorker(): Promise<boolean> {
    return this.session.hasLiveWorker();
  }

  async abandoned(): Promise<{ name: string; worker: string }[]> {
    return this.session.abandoned();
  }

  async cancelling(): Promise<string[]> {
    return this.session.records.inIndex(CANCELLING, -1);
  }

  async updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    const { records } = this.session;
    await records.run('setMeta', ['clockMark', decide(await records.run('getMeta', ['clockMark']))]);
  }
}
