// The connections to the server, and the three BullMQ queues on them.
import { Socket } from 'node:net';
import type * as Bull from 'bullmq';
import { nextTick, within } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import type { Address } from './address.js';
import { Backlog } from './backlog.js';
import { loadPeers } from './peers.js';

const CONNECT_TIMEOUT = 5 * SECOND;
const COMMAND_TIMEOUT = 10 * SECOND;
const RECONNECT_AFTER = 500;
const CLOSE_TIMEOUT = 2 * SECOND;
const EVENTS_KEPT = 1000;

export type Queue<Data> = Bull.Queue<Data, unknown, string, Data, unknown, string>;

export interface LockTimings {
  readonly lockDuration: number;
  readonly stalledInterval: number;
}

async function answered(connecting: Promise<unknown>): Promise<void> {
  if (!(await within(2 * CONNECT_TIMEOUT, connecting))) throw new Error('it did not answer');
}

export class Link {
  private phase: 'connecting' | 'open' | 'closing' = 'connecting';
  /** The reads and writes of turns. */
  readonly backlog: Backlog;
  private readonly sockets = new Set<Socket>();
  private firstFault: Error | null = null;
  private readonly first: Queue<never>;
  private redis: { readonly stream: Socket } | null = null;

  private constructor(
    readonly bull: typeof Bull,
    readonly address: Address,
    private readonly name: string,
    readonly report: (error: Error) => void,
  ) {
    this.backlog = new Backlog(address.server === 'Redis' ? 64 : 12);
    // Our own reads and writes fail at once while the server is away, so that a caller is told and does not hang.
    const failFast = {
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      commandTimeout: COMMAND_TIMEOUT,
    };
    this.first = this.watched(new bull.Queue(name, this.optionsFor(failFast, 6), this.factory as never));
  }

  static async open(address: Address, name: string, report: (error: Error) => void): Promise<Link> {
    const bull = await loadPeers(address.server);
    const link = new Link(bull, address, name, report);
    try {
      await answered(link.first.waitUntilReady());
      // ioredis only mentions a database number that the server refuses, and carries on in database 0.
      if (link.firstFault) throw link.firstFault;
      if (address.server === 'Redis') link.redis = (await link.first.getBackend().client) as never;
    } catch (error) {
      await link.close([]);
      throw address.fault(error, 'cannot be reached');
    }
    link.phase = 'open';
    return link;
  }

  get isClosing(): boolean {
    return this.phase === 'closing';
  }

  /** They all share one connection, or pool. */
  queue<Data>(suffix: string): Queue<Data> {
    const name = `${this.name}.${suffix}`;
    const options = { connection: {}, streams: { events: { maxLen: EVENTS_KEPT } } };
    return this.watched(new this.bull.Queue(name, options, (() => this.first.getBackend().forQueue(name)) as never));
  }

  worker<Data>(
    suffix: string,
    concurrency: number,
    timings: LockTimings,
    process: (job: Bull.Job<Data>) => Promise<unknown>,
  ): Bull.Worker<Data> {
    const options = {
      ...this.optionsFor({ maxRetriesPerRequest: null }, Math.min(concurrency, 3)),
      ...timings,
      concurrency,
      // A job here is permanent, so it may stall any number of times in its life.
      maxStalledCount: 2 ** 30,
      autorun: false,
      drainDelay: 1,
      runRetryDelay: RECONNECT_AFTER,
    };
    const whenCalm = <Result>(fetch: () => Promise<Result>): Promise<Result> =>
      concurrency > 1 ? this.backlog.whenCalm(fetch) : fetch();
    let fetches = 0;
    class PacedWorker extends this.bull.Worker<Data> {
      // One worker is told when the next job is due. If that one goes, the others find out only when they next look.
      override get maximumBlockTimeout(): number {
        return 1;
      }

      // BullMQ would use a token again, and so let a late write of one turn pass for the next's.
      protected override moveToActive(_token: string, name?: string): Promise<Bull.Job<Data>> {
        return whenCalm(() => super.moveToActive(`${this.id}:${++fetches}`, name));
      }
    }
    const worker = new PacedWorker(`${this.name}.${suffix}`, process, options, this.factory as never);
    return this.watched(worker);
  }

  /** BullMQ never gets over a failed first connection, and a worker running on one retries without ever yielding. */
  async run<Data>(worker: Bull.Worker<Data>): Promise<void> {
    const closing = new Promise((resolve) => worker.once('closing', resolve));
    await answered(Promise.race([worker.waitUntilReady(), closing])).catch((error: unknown) => {
      throw this.address.fault(error, 'cannot be reached');
    });
    worker.run().catch((error: unknown) => worker.emit('error', error as Error));
  }

  /** Runs something against the server, and words its failure. */
  async call<Result>(act: () => Promise<Result>): Promise<Result> {
    this.sendTogether();
    try {
      return await act();
    } catch (error) {
      throw this.address.fault(error);
    }
  }

  /** With the server away or silent, closing politely never ends, so after a while the connections are cut. */
  async close(workers: readonly Pick<Bull.Worker, 'close' | 'getBackend'>[]): Promise<void> {
    const closing = Promise.allSettled(workers.map((worker) => worker.close()));
    await within(CLOSE_TIMEOUT, closing);
    this.phase = 'closing';
    const isClosed = await within(CLOSE_TIMEOUT, Promise.all([closing, this.first.close()])).catch(() => false);
    if (!isClosed) this.cut(workers);
  }

  /** The commands of one tick leave in one system call. ioredis's pipelining would hold them behind one that gets no answer. */
  private sendTogether(): void {
    const stream = this.redis?.stream;
    if (stream?.writableCorked !== 0) return;
    stream.cork();
    nextTick(() => stream.uncork());
  }

  private cut(workers: readonly Pick<Bull.Worker, 'getBackend'>[]): void {
    for (const holder of [this.first, ...workers])
      holder
        .getBackend()
        .disconnect()
        .catch(() => undefined);
    for (const socket of this.sockets) socket.destroy();
  }

  /** pg offers no other way to end a connection that does not answer. */
  private newSocket(): Socket {
    const socket: Socket = new Socket().once('close', () => this.sockets.delete(socket));
    this.sockets.add(socket);
    return socket;
  }

  private get factory(): unknown {
    return this.address.server === 'Redis' ? this.bull.createRedisBackend : this.bull.createPostgresBackend;
  }

  private optionsFor(forRedis: object, poolSize: number): Bull.QueueBaseOptions {
    const { server, options } = this.address;
    if (server === 'Redis') {
      const retryStrategy = (): number | null => (this.phase === 'open' ? RECONNECT_AFTER : null);
      return { connection: { connectTimeout: CONNECT_TIMEOUT, ...options, ...forRedis, retryStrategy } };
    }
    const migrate = this.phase === 'connecting' && !('skipMigrations' in options) ? { migrate: true } : {};
    return {
      connection: {
        max: poolSize,
        connectionTimeoutMillis: CONNECT_TIMEOUT,
        query_timeout: COMMAND_TIMEOUT,
        stream: () => this.newSocket(),
        ...migrate,
        ...options,
      },
    };
  }

  private watched<Source extends { on(event: 'error', listener: (error: Error) => void): unknown }>(
    source: Source,
  ): Source {
    source.on('error', (error) => {
      this.firstFault ??= error;
      // A lock that is lost is reported with its run.
      if (this.phase === 'open' && !error.message.startsWith('could not renew lock'))
        this.report(this.address.fault(error));
    });
    return source;
  }
}
