import type { ClientBase } from 'pg';
import { StorageError, StoreLostError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { StoredEntry } from '../scheduler/model/history.js';
import type { Job } from '../scheduler/model/job.js';
import type {
  ClaimResult,
  Decide,
  DirectStarts,
  LiveWorker,
  NameFilter,
  Selector,
  Store,
  StoreHost,
  UpdateOptions,
  WakingJob,
} from '../scheduler/store/store.js';
import { monotonic, ServerClock } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import { sqlStateOf } from './address.js';
import { Claims } from './claim.js';
import { Connections } from './connections.js';
import { type Context, newId, type Settings } from './context.js';
import { Heartbeat } from './heartbeat.js';
import { migrate } from './migrate.js';
import { checkPrivileges } from './privileges.js';
import { type Session, sessionOn } from './session.js';
import { abandonedJobs, cancellingJobs } from './sql/held-jobs.js';
import { listNames } from './sql/list-names.js';
import { readHistory } from './sql/read-history.js';
import { readJobs } from './sql/read-jobs.js';
import { NOW } from './sql/schema.js';
import { earliestJobs, heldJobs, staleJobs } from './sql/survey.js';
import { inTransaction } from './sql/transaction.js';
import { hasLiveWorker, liveWorkers, removeLapsedWorkers, setCode } from './sql/workers.js';
import { Update } from './update.js';

// A process that is not a worker has no heartbeat to keep its clock right.
const ASK_TIME_AFTER = 10 * SECOND;
// The jobs that a blocked process has locked wait this long for it, at most.
const LONGEST_IDLE = 5 * SECOND;

export class PostgresStore implements Store {
  readonly clock = new ServerClock();
  readonly isLocal = false;
  readonly joinsTransactions = true;
  readonly batchSize = 1000;
  readonly takesTwoBatches = true;
  private opened: Context | null = null;
  private heartbeat: Heartbeat | null = null;
  private claims: Claims | null = null;
  /** The id of the store that was last found on the server. */
  private id: string | null = null;

  constructor(
    private readonly host: StoreHost,
    private readonly settings: Settings,
  ) {}

  get worker(): string | null {
    return this.heartbeat?.lease.worker ?? null;
  }

  private get context(): Context {
    if (this.opened) return this.opened;
    throw new StorageError('The store was closed during the call.');
  }

  async open(): Promise<void> {
    const { host, clock, settings } = this;
    const connections = new Connections(settings.address, await settings.address.openPool());
    const idleLimit = Math.min(Math.max(settings.lockDuration, SECOND), LONGEST_IDLE);
    const context: Context = {
      ...settings,
      host,
      clock,
      connections,
      sender: newId(),
      contested: new Set(),
      transaction: (session, work, first) => inTransaction(session, idleLimit, this.worker, work, first),
    };
    try {
      const id = await connections.use(
        async (session) => (await this.askTime(session), this.migrate(context, session)),
      );
      this.opened = context;
      await this.checkStore(id);
    } catch (error) {
      await connections.close();
      throw error;
    }
  }

  async join(): Promise<void> {
    const { context } = this;
    await context.connections.use((session) => checkPrivileges(context, session), true);
    this.heartbeat = new Heartbeat(this.context, (id) => this.checkStore(id));
    this.claims = new Claims(this.context, this.heartbeat);
    await this.heartbeat.start();
  }

  async close(): Promise<void> {
    const { opened, heartbeat } = this;
    this.opened = this.heartbeat = this.claims = null;
    await heartbeat?.stop();
    await opened?.connections.close();
  }

  async claim(selector: Selector, limit: number, decide: Decide<Job>, direct: DirectStarts): Promise<ClaimResult> {
    return this.claims?.claim(selector, limit, decide, direct) ?? { nextWake: null };
  }

  async update(names: readonly string[], decide: Decide<Job | null>, options: UpdateOptions = {}): Promise<void> {
    const { context } = this;
    if (names.length === 0) return;
    const locked = await this.inSession(options.transaction, true, async (session) => {
      if (this.clock.age > ASK_TIME_AFTER) await this.askTime(session);
      const update = new Update(context, session, names, decide, options);
      await update.run();
      return update.locked;
    });
    for (const index of locked) options.onLocked?.(index);
  }

  async read(names: readonly string[], transaction?: unknown): Promise<(Job | null)[]> {
    if (names.length === 0) return [];
    return this.inSession(transaction, false, (session) => readJobs(session, this.settings.schema, names));
  }

  async names(filter: NameFilter, after: string, limit: number): Promise<string[]> {
    const { connections, schema } = this.context;
    return connections.use((session) => listNames(session, schema, filter, after, limit));
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    const { connections, schema } = this.context;
    return connections.use((session) => readHistory(session, schema, name, limit));
  }

  hasLease(worker: string): boolean {
    return this.heartbeat?.lease.isHeldBy(worker) === true;
  }

  async hasLiveWorker(): Promise<boolean> {
    const { connections, schema } = this.context;
    return connections.use((session) => hasLiveWorker(session, schema));
  }

  async abandoned(): Promise<{ name: string; worker: string }[]> {
    const { connections, schema } = this.context;
    return connections.use(async (session) => {
      await removeLapsedWorkers(session, schema);
      return abandonedJobs(session, schema, this.batchSize);
    }, true);
  }

  async cancelling(): Promise<string[]> {
    const { connections, schema } = this.context;
    return connections.use((session) => cancellingJobs(session, schema), true);
  }

  async advertise(code: string): Promise<void> {
    const { connections, schema } = this.context;
    await connections.use((session) => setCode(session, schema, this.worker, code), true);
  }

  async liveWorkers(): Promise<LiveWorker[]> {
    const { connections, schema } = this.context;
    return connections.use(async (session) => (await this.askTime(session), liveWorkers(session, schema)));
  }

  async earliest(until: number, limit: number): Promise<WakingJob[]> {
    const { connections, schema } = this.context;
    return connections.use((session) => earliestJobs(session, schema, until, limit));
  }

  async held(limit: number, worker = ''): Promise<string[]> {
    const { connections, schema } = this.context;
    return connections.use((session) => heldJobs(session, schema, limit, worker));
  }

  async stale(limit: number): Promise<string[]> {
    const { connections, schema } = this.context;
    return connections.use((session) => staleJobs(session, schema, limit));
  }

  async updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    const { connections, schema } = this.context;
    await connections.use(async (session) => {
      const [mark = null] = await session.query(`SELECT clock_mark FROM ${schema.store} WHERE clock_mark IS NOT NULL`);
      await session.query(`UPDATE ${schema.store} SET clock_mark = $1`, [decide(mark)]);
    }, true);
  }

  private async inSession<Result>(
    transaction: unknown,
    isUrgent: boolean,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    const { connections, address } = this.context;
    if (transaction === undefined) return connections.use(work, isUrgent);
    try {
      return await work(sessionOn(transaction as ClientBase));
    } catch (error) {
      // The application may need the server's code, to tell a transaction that is worth trying again.
      throw Object.assign(address.fault(error), sqlStateOf(error) === undefined ? {} : { cause: error });
    }
  }

  private async askTime(session: Session): Promise<void> {
    const askedAt = monotonic();
    const [now] = await session.query(`SELECT ${NOW}::text`);
    this.clock.sample(Number(now), askedAt);
  }

  /** Once there has been a store, the jobs in format 1 are out of date, and some of them have been run. */
  private migrate(context: Context, session: Session): Promise<string> {
    return migrate(context, session, this.id === null);
  }

  /** @param found - Null if the store has gone. It is then made again. */
  private async checkStore(found: string | null): Promise<void> {
    const { context } = this;
    const id = found ?? (await context.connections.use((session) => this.migrate(context, session), true));
    const isReplaced = this.id !== null && this.id !== id;
    this.id = id;
    if (!isReplaced) return;
    this.host.storeEmptied(
      new StoreLostError(
        `${context.address.label} has lost the store ${show(context.schema.name)}. The jobs in this process's code are being stored again.`,
      ),
    );
  }
}
