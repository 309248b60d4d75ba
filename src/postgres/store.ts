import { InvalidArgumentError, StorageError, StoreLostError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { StoredEntry } from '../scheduler/model/history.js';
import type { Job } from '../scheduler/model/job.js';
import { type Commit, isEmpty, NONE_REFUSED, type Refusals } from '../scheduler/store/commit.js';
import type { LimitRecord, LineQuery } from '../scheduler/store/limit-store.js';
import type {
  FoundEntry,
  HistoryFilter,
  IndexFilter,
  QueueStatus,
  Quota,
  Store,
  StoreHost,
  StoreListener,
  Tally,
  Transaction,
  WakingJob,
  Watchlist,
} from '../scheduler/store/store.js';
import type { Roster } from '../scheduler/store/worker-store.js';
import { monotonic, ServerClock } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import { type Address, sqlStateOf } from './address.js';
import { begin, type Connection } from './connection.js';
import { Connections } from './connections.js';
import { checkPrivileges, isMissing, openFormat } from './format.js';
import { LeaseConnection } from './lease-connection.js';
import { heedNotice, noticeOf } from './notices.js';
import { askFor, newId, refusalOf, type Session, sessionIn, sessionOn } from './session.js';
import { sendCommit } from './sql/commit.js';
import { countJobs, listEarliest, listNames, listQueues, listWatched } from './sql/find-jobs.js';
import { addTallies, findEntries, readHistory, readTallies } from './sql/history.js';
import { lockDueJobs, lockNamedJobs, peek, readJobs } from './sql/read-jobs.js';
import { claimLines, readLimits, readLines } from './sql/read-limits.js';
import { NOW, type Schema } from './sql/schema.js';
import * as workers from './sql/workers.js';

export interface Settings {
  readonly address: Address;
  readonly schema: Schema;
  readonly lockDuration: number;
  readonly mayMigrate: boolean;
}

const POLL_EVERY = 500;
// A process that is not a worker has no poll to keep its clock right.
const ASK_TIME_AFTER = 10 * SECOND;
// The jobs that a blocked process has locked wait this long for it, at most.
const LONGEST_IDLE = 5 * SECOND;

export class PostgresStore implements Store {
  readonly clock = new ServerClock();
  readonly isLocal = false;
  readonly keepsProcessAlive = true;
  readonly leaseDuration: number;
  readonly rosterInterval: number;
  private readonly address: Address;
  private readonly schema: Schema;
  private readonly mayMigrate: boolean;
  /** This process's name in notices, and in its transactions until it is a worker. */
  private readonly sender = newId();
  private worker: string | null = null;
  private opened: Connections | null = null;
  private leaseConnection: LeaseConnection | null = null;
  private listener: StoreListener | null = null;
  /** What the last peek looked at. The poll looks there too. */
  private polled: { queues: readonly string[]; skip: readonly string[] } = { queues: [], skip: [] };
  /** The id of the store that was last found on the server. */
  private id: string | null = null;

  constructor(
    private readonly host: StoreHost,
    { address, schema, lockDuration, mayMigrate }: Settings,
  ) {
    this.address = address;
    this.schema = schema;
    this.mayMigrate = mayMigrate && host.mayMigrate;
    this.leaseDuration = lockDuration;
    this.rosterInterval = Math.min(POLL_EVERY, lockDuration / 5);
  }

  async open(): Promise<void> {
    await this.address.resolve();
    this.opened = new Connections(this.address);
    try {
      await this.connections.use((connection) => this.findStore(connection), true);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async checkTransaction(transaction: Transaction): Promise<void> {
    const refusal = await refusalOf(transaction).catch((error: unknown) => {
      throw this.faultInTransaction(error);
    });
    if (refusal !== null) throw new InvalidArgumentError(refusal);
  }

  async subscribe(listener: StoreListener): Promise<void> {
    this.listener = listener;
    await this.onLeaseConnection((connection) =>
      connection.subscribe({
        hear: (notice) => heedNotice(notice, this.sender, listener),
        reconnected: () => listener.connectionLost(),
      }),
    );
  }

  async close(): Promise<void> {
    const { opened } = this;
    this.opened = null;
    this.leaseConnection = null;
    this.listener = null;
    await opened?.close();
  }

  async peek(queues: readonly Pick<Quota, 'queue' | 'count'>[], skip: readonly string[]): Promise<QueueStatus[]> {
    this.polled = { queues: queues.map(({ queue }) => queue), skip };
    const { statuses } = await this.urgently((session) => this.timed(() => peek(session, this.schema, queues, skip)));
    return statuses;
  }

  claim(quotas: readonly Quota[], skip: readonly string[], decide: (jobs: Job[]) => Commit): Promise<Refusals> {
    return this.readAndCommit(async (session) =>
      decide(await lockDueJobs(session, this.schema, quotas, skip, this.clock.now())),
    );
  }

  async lock(
    names: readonly string[],
    decide: (jobs: ReadonlyMap<string, Job | null>) => Commit,
    transaction?: Transaction,
  ): Promise<Refusals> {
    let passedOver: string[] = [];
    const read = async (session: Session): Promise<Commit> => {
      const { jobs, locked } = await lockNamedJobs(session, this.schema, names, transaction !== undefined);
      passedOver = locked;
      return decide(jobs);
    };
    const { conflicts, locked } = transaction
      ? await this.commit(await this.joining(transaction, read), transaction)
      : await this.readAndCommit(read);
    return { conflicts, locked: [...passedOver, ...locked] };
  }

  async commit(commit: Commit, transaction?: Transaction): Promise<Refusals> {
    if (isEmpty(commit)) return NONE_REFUSED;
    const send = (session: Session): Promise<Refusals> => this.send(session, commit, transaction !== undefined);
    return transaction ? this.joining(transaction, send) : this.urgently(send);
  }

  read(names: readonly string[], transaction?: Transaction): Promise<(Job | null)[]> {
    return this.query((session) => readJobs(session, this.schema, names), transaction);
  }

  names(filter: IndexFilter, after: string, limit: number, transaction?: Transaction): Promise<string[]> {
    return this.query((session) => listNames(session, this.schema, filter, after, limit), transaction);
  }

  count(filter: IndexFilter): Promise<number> {
    return this.query((session) => countJobs(session, this.schema, filter));
  }

  queues(): Promise<string[]> {
    return this.query((session) => listQueues(session, this.schema));
  }

  watched(list: Watchlist, limit: number): Promise<string[]> {
    return this.urgently((session) => listWatched(session, this.schema, list, limit));
  }

  earliest(until: number, limit: number): Promise<WakingJob[]> {
    return this.query((session) => listEarliest(session, this.schema, until, limit));
  }

  history(name: string, limit: number, transaction?: Transaction): Promise<StoredEntry[]> {
    return this.query((session) => readHistory(session, this.schema, name, limit), transaction);
  }

  findEntries(filter: HistoryFilter, limit: number): Promise<FoundEntry[]> {
    return this.query((session) => findEntries(session, this.schema, filter, limit));
  }

  addTallies(tallies: readonly Tally[], dropBefore: number): Promise<void> {
    return this.query((session) => addTallies(session, this.schema, tallies, dropBefore));
  }

  tallies(from: number, until: number): Promise<Tally[]> {
    return this.query((session) => readTallies(session, this.schema, from, until));
  }

  claimLines(quotas: readonly Pick<Quota, 'queue' | 'count'>[], until: number): Promise<LimitRecord[]> {
    return this.urgently((session) => claimLines(session, this.schema, quotas, this.clock.now(), until));
  }

  readLimits(keys: readonly string[]): Promise<LimitRecord[]> {
    return this.query((session) => readLimits(session, this.schema, keys));
  }

  readLines(queries: readonly LineQuery[], skip: readonly string[], bytes: number): Promise<Job[][]> {
    return this.urgently((session) => readLines(session, this.schema, queries, skip, bytes));
  }

  async join(): Promise<string> {
    const { connections, schema, address, leaseDuration } = this;
    const pool = await connections.keepOne();
    if (this.leaseConnection === null) {
      await this.urgently((session) => checkPrivileges(session, schema, address));
      this.leaseConnection = new LeaseConnection(pool, connections, schema, leaseDuration);
    }
    await this.onLeaseConnection((connection) => connection.connect());
    const worker = newId();
    await this.orAfterRemaking(({ session }) => workers.addWorker(session, schema, worker, leaseDuration));
    this.worker = worker;
    return worker;
  }

  renew(worker: string, duration: number): Promise<boolean> {
    return this.onLeaseConnection((connection) => connection.renew(worker, duration));
  }

  leave(worker: string): Promise<void> {
    return this.urgently((session) => workers.removeWorker(session, this.schema, worker));
  }

  removeLapsed(): Promise<void> {
    return this.urgently((session) => workers.removeLapsedWorkers(session, this.schema));
  }

  /** A worker reads the roster twice a second, so the same statement polls for whatever a lost notice would have told. */
  async roster(transaction?: Transaction): Promise<Roster> {
    if (transaction)
      return (await this.joining(transaction, (session) => workers.poll(session, this.schema, [], []))).roster;
    const { queues, skip } = this.polled;
    const { roster, nextWake, isCancelling } = await this.orAfterRemaking(async (connection) => {
      const found = await this.timed(() => workers.poll(connection.session, this.schema, queues, skip));
      if (found.storeId !== this.id) await this.findStore(connection);
      return found;
    });
    if (nextWake !== null) this.listener?.wake(nextWake);
    if (isCancelling) this.listener?.runCancelled();
    // If this fails, so does the next renewal, which is reported.
    this.leaseConnection?.connect().catch(() => undefined);
    return roster;
  }

  departedHolders(): Promise<string[]> {
    return this.urgently((session) => workers.listDepartedHolders(session, this.schema));
  }

  advertise(worker: string, code: string): Promise<void> {
    return this.urgently((session) => workers.setCode(session, this.schema, worker, code));
  }

  codeOf(names: readonly string[]): Promise<(string | null)[]> {
    return this.query((session) => workers.readCode(session, this.schema, names));
  }

  updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    const table = `${this.schema.quoted}.tickwright_store`;
    return this.urgently(async (session) => {
      const [row] = await session.query<{ clock: string | null }>(`SELECT clock FROM ${table}`);
      await session.query(`UPDATE ${table} SET clock = $1`, [decide(row?.clock ?? null)]);
    });
  }

  private get connections(): Connections {
    if (this.opened) return this.opened;
    throw new StorageError('The store was closed during the call.');
  }

  /** For the calls that runs wait for. */
  private urgently<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.use(({ session }) => work(session), true);
  }

  private query<Result>(work: (session: Session) => Promise<Result>, transaction?: Transaction): Promise<Result> {
    return transaction ? this.joining(transaction, work) : this.use(({ session }) => work(session), false);
  }

  private async use<Result>(work: (connection: Connection) => Promise<Result>, isUrgent: boolean): Promise<Result> {
    return this.connections.use(async (connection) => {
      await this.refreshClock(connection.session);
      return work(connection);
    }, isUrgent);
  }

  private async joining<Result>(
    transaction: Transaction,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    const session = sessionIn(transaction);
    try {
      await this.refreshClock(session);
      return await work(session);
    } catch (error) {
      throw this.faultInTransaction(error);
    }
  }

  /** The application may need the server's code, to tell a transaction that is worth trying again. */
  private faultInTransaction(error: unknown): Error {
    // Drizzle wraps the server's error in one whose message holds the statement's values.
    const { cause } = (error ?? {}) as Error;
    const original = sqlStateOf(cause) === undefined ? error : cause;
    return Object.assign(this.address.fault(original), sqlStateOf(original) === undefined ? {} : { cause: original });
  }

  private async onLeaseConnection<Result>(work: (connection: LeaseConnection) => Promise<Result>): Promise<Result> {
    if (this.leaseConnection === null) throw new StorageError('The store was closed during the call.');
    try {
      return await work(this.leaseConnection);
    } catch (error) {
      throw this.address.fault(error);
    }
  }

  /** Two round trips: the read opens a transaction, and the commit that it gives ends it. */
  private readAndCommit(read: (session: Session) => Promise<Commit>): Promise<Refusals> {
    const idleLimit = Math.min(Math.max(this.leaseDuration, SECOND), LONGEST_IDLE);
    const opening = begin(idleLimit, workers.labelOf(this.worker ?? this.sender));
    return this.use(
      (connection) =>
        connection.orRollBack(async () => {
          const commit = await read(sessionOn(connection, opening));
          if (!isEmpty(commit)) return this.send(sessionOn(connection, '', 'COMMIT'), commit, false);
          await connection.send('ROLLBACK');
          return NONE_REFUSED;
        }),
      true,
    );
  }

  private send(session: Session, commit: Commit, isJoined: boolean): Promise<Refusals> {
    // This process too needs to be told when the application commits.
    const notice = noticeOf(commit, isJoined ? '' : this.sender, this.clock.now());
    return sendCommit(session, this.schema, commit, { isJoined, notice });
  }

  /** Sets the clock by an answer that has the server's time. */
  private async timed<Answer extends { now: number }>(ask: () => Promise<Answer>): Promise<Answer> {
    const askedAt = monotonic();
    const answer = await ask();
    this.clock.sample(answer.now, askedAt);
    return answer;
  }

  private async refreshClock(session: Session): Promise<void> {
    if (this.clock.age > ASK_TIME_AFTER) await this.timed(async () => ({ now: await askFor<number>(session, NOW) }));
  }

  /** If the work finds that the tables have been dropped, it makes them again and has another try. */
  private orAfterRemaking<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return this.use(async (connection) => {
      try {
        return await work(connection);
      } catch (error) {
        if (!isMissing(error)) throw error;
        await this.findStore(connection);
        return work(connection);
      }
    }, true);
  }

  /** Makes the store if it is missing, and tells the host if it is not the one that was there before. */
  private async findStore(connection: Connection): Promise<void> {
    const { address, schema, mayMigrate, host } = this;
    // Once there has been a store, the jobs in BullMQ's tables are out of date, and some of them have been run.
    const settings = { address, schema, mayMigrate, mayImport: this.id === null, retention: host.retention };
    const { id } = await this.timed(() => openFormat(connection, settings));
    const isReplaced = this.id !== null && this.id !== id;
    this.id = id;
    if (!isReplaced) return;
    host.storeEmptied(
      new StoreLostError(
        `${address.label} has lost the store ${show(schema.name)}. The jobs in this process's code are being stored again.`,
      ),
    );
  }
}
