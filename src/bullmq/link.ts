import type { EventEmitter } from 'node:events';
import type { Job, Queue, Worker } from 'bullmq';
import type { Redis, RedisOptions } from 'ioredis';
import { StorageError } from '../errors/errors.js';
import { whyUnreachable } from '../errors/server-fault.js';
import { messageOf } from '../errors/show.js';
import { realClock, sleep, within } from '../time/clock.js';
import { monotonic } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import type { Address } from './address.js';
import { loadPeers, type Peers } from './peers.js';

const CONNECT_TIMEOUT = 5 * SECOND;
const COMMAND_TIMEOUT = 10 * SECOND;
const RECONNECT_AFTER = 250;
const CLOSE_TIMEOUT = SECOND;
const DISCONNECT_TIMEOUT = 100;
const EVENTS_KEPT = 100;

/** Commands fail at once while the server is away, so that a caller is told and does not hang. */
const FAIL_FAST = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  commandTimeout: COMMAND_TIMEOUT,
};
/** A BullMQ worker whose commands fail at once tries them again without ever yielding. */
const WAIT_FOR_SERVER = {
  enableOfflineQueue: true,
  autoResendUnfulfilledCommands: true,
  maxRetriesPerRequest: null,
  commandTimeout: undefined,
};

/** How ioredis says that a command met a closed connection. It speaks of options that the user never set. */
const CONNECTION_DOWN = /^(Stream isn't writeable|Reached the max retries|Command aborted)/;
const TIMED_OUT = 'Command timed out';

export interface Settings {
  readonly address: Address;
  readonly name: string;
  readonly lockDuration: number;
  readonly stalledInterval: number;
}

const isFromReplica = (error: unknown): boolean => /\bREADONLY\b/.test(messageOf(error));
const ignore = (): void => undefined;

function whyNotConnected(error: unknown): string {
  return /^(WRONGPASS|NOAUTH)/.test(messageOf(error)) ? 'refused the user name or password' : whyUnreachable(error);
}

/** The connections to the server and BullMQ's objects on them, from one `open` until its `close`. */
export class Link {
  /** For everything that does not block. */
  readonly redis: Redis;
  isClosed = false;
  /** Whether the connections are being made again because the server refused a write. */
  private isOnReplica = false;
  private spare: Redis | null = null;
  private readonly clients: Redis[] = [];
  private readonly closers: (() => Promise<void>)[] = [];
  private readonly timers = new Set<unknown>();

  private constructor(
    private readonly peers: Peers,
    readonly settings: Settings,
    private readonly onFault: (error: Error) => void,
  ) {
    this.redis = this.newClient(FAIL_FAST).on('ready', () => {
      this.isOnReplica = false;
    });
  }

  static async open(settings: Settings, onFault: (error: Error) => void): Promise<Link> {
    const link = new Link(await loadPeers(), settings, onFault);
    try {
      await link.connect(link.redis);
      await link.refuseCluster();
    } catch (error) {
      await link.close();
      throw error;
    }
    return link;
  }

  /** A further connection, for a command that blocks. */
  async connectAnother(): Promise<Redis> {
    const client = await this.connect(this.newClient(FAIL_FAST));
    // Only a write finds out that a server has become a replica, so this one follows the connection that writes.
    this.redis.on('ready', () => client.status === 'ready' && client.disconnect(true));
    return client;
  }

  /** The connection of BullMQ's running worker. It carries no jobs, so nothing large is ever in the way on it. */
  async connectSpare(): Promise<Redis> {
    this.spare ??= await this.connect(this.newClient(WAIT_FOR_SERVER));
    return this.spare;
  }

  /** Sends a command at once on the spare connection, and does not wait for ever as that would. */
  onSpare<Result>(send: (client: Redis) => Promise<Result>): Promise<Result> {
    const client = this.spare?.status === 'ready' ? this.spare : this.redis;
    return this.call(async () => {
      const answer = send(client);
      if (!(await within(COMMAND_TIMEOUT, answer))) throw new Error(TIMED_OUT);
      return answer;
    }, client);
  }

  queue<Data>(suffix: string): Queue<Data, unknown, string, Data, unknown, string> {
    const queue = new this.peers.bull.Queue<Data, unknown, string, Data, unknown, string>(this.queueName(suffix), {
      connection: this.redis,
      streams: { events: { maxLen: EVENTS_KEPT } },
      // The first queue checks the server's version and eviction policy, for them all.
      skipVersionCheck: this.closers.length > 0,
    });
    this.closers.push(() => queue.close());
    return queue.on('error', ignore);
  }

  /**
   * A worker that takes a job, or looks for stalled ones, only when it is told to. BullMQ's own timer for that waits 5 s
   * after any failure, which delays recovery and keeps a stopped process alive.
   */
  manualWorker(suffix: string, stalledInterval = this.settings.stalledInterval): Worker {
    const { bull } = this.peers;
    const { lockDuration } = this.settings;
    const worker = new bull.Worker(
      this.queueName(suffix),
      null,
      { connection: this.redis, skipVersionCheck: true, lockDuration, stalledInterval, maxStalledCount: 2 ** 30 },
      // This leaves out the connection on which a worker blocks.
      (name, options) => bull.createRedisBackend(name, options),
    );
    this.closers.push(() => worker.close(true));
    return worker.on('error', ignore);
  }

  /** Has BullMQ deliver a queue's jobs until the link is closed. */
  async runWorker<Data>(suffix: string, process: (job: Job<Data>) => Promise<void>): Promise<void> {
    const connection = await this.connectSpare();
    const worker = new this.peers.bull.Worker<Data>(this.queueName(suffix), process, {
      connection,
      skipVersionCheck: true,
      skipStalledCheck: true,
      autorun: false,
      runRetryDelay: RECONNECT_AFTER,
    });
    this.closers.push(() => worker.close(true));
    // BullMQ never gets over a failed first connection, so the worker is run only once it has one.
    await this.reach(worker.on('error', ignore), worker.waitUntilReady());
    worker.run().catch((error: unknown) => this.report(error));
  }

  /** Does some work again and again, with a rest before each time, until the link is closed. */
  repeat(rest: number, work: () => Promise<void>): void {
    if (this.isClosed) return;
    const timer = realClock.setTimeout(() => {
      this.timers.delete(timer);
      void this.call(work)
        .catch((error: unknown) => this.report(error))
        .then(() => this.repeat(rest, work));
    }, rest);
    this.timers.add(timer);
  }

  /** Runs commands on a connection, and words their failure. */
  async call<Result>(act: () => Promise<Result>, client = this.redis): Promise<Result> {
    try {
      return await act();
    } catch (error) {
      const message = messageOf(error);
      // A connection that has gone silent may never be closed from the other end.
      if (message === TIMED_OUT && client.status === 'ready') client.disconnect(true);
      const down = `${this.isOnReplica ? 'it is a read-only replica, so the connection' : 'the connection is down, and'} is being made again`;
      throw this.settings.address.fault(CONNECTION_DOWN.test(message) ? new Error(down) : error);
    }
  }

  /** A replica has done nothing of a command that it refuses, so that is sent again on the next connection. */
  async onPrimary<Result>(send: () => Promise<Result>): Promise<Result> {
    try {
      return await send();
    } catch (error) {
      if (!isFromReplica(error)) throw error;
      const giveUpAt = monotonic() + CONNECT_TIMEOUT;
      do await sleep(RECONNECT_AFTER);
      while (this.redis.status !== 'ready' && !this.isClosed && monotonic() < giveUpAt);
      return send();
    }
  }

  /** For a fault in background work. */
  report(error: unknown): void {
    if (!this.isClosed) this.onFault(this.settings.address.fault(error));
  }

  /** With the server away or silent, closing politely never ends, so the connections are cut. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const timer of this.timers) realClock.clearTimeout(timer);
    await within(CLOSE_TIMEOUT, Promise.allSettled(this.closers.map((close) => close())));
    for (const client of this.clients) if (client.status !== 'end') client.disconnect();
  }

  private async refuseCluster(): Promise<void> {
    const info = await this.call(() => this.redis.info());
    if (!info.includes('cluster_enabled:1')) return;
    throw new StorageError(
      `${this.settings.address.label} is a node of a Redis Cluster, which this store cannot use: its scripts need all its keys on one server. Give it a server that has cluster mode turned off.`,
    );
  }

  private queueName(suffix: string): string {
    return `${this.settings.name}.${suffix}`;
  }

  private newClient(behaviour: object): Redis {
    const { address } = this.settings;
    const retryStrategy = (): number | null => (this.isClosed ? null : RECONNECT_AFTER);
    const own = {
      ...behaviour,
      lazyConnect: true,
      enableAutoPipelining: false,
      stringNumbers: false,
      replyMapping: 'legacy',
      disconnectTimeout: DISCONNECT_TIMEOUT,
      retryStrategy,
      // ioredis puts the delay into its error, so one that grew would make each error seem a new one.
      sentinelRetryStrategy: retryStrategy,
      // After a failover, the same address leads to the new primary only on a new connection.
      reconnectOnError: (error) => {
        this.isOnReplica ||= isFromReplica(error);
        return isFromReplica(error);
      },
    } satisfies RedisOptions;
    const options = {
      connectTimeout: CONNECT_TIMEOUT,
      // Without it, writes go on to the old primary until Sentinel demotes that, some 10 s later, and are then lost.
      failoverDetector: true,
      ...address.options,
      ...own,
    };
    // ioredis prefers what a URL's query says to the options beside it.
    const url = address.urlWithout(Object.keys(own));
    const client = url === null ? new this.peers.Redis(options) : new this.peers.Redis(url, options);
    this.clients.push(client);
    return client.on('error', ignore);
  }

  private async connect(client: Redis): Promise<Redis> {
    await this.reach(client, client.connect());
    return client.on('error', (error) => this.report(error));
  }

  private async reach(source: Pick<EventEmitter, 'once'>, connecting: Promise<unknown>): Promise<void> {
    // The event tells why a connection failed. It is also all that ioredis says of a database number that the server
    // refuses, before it carries on in database 0.
    const failing = new Promise((_, reject) => source.once('error', reject));
    try {
      if (!(await within(2 * CONNECT_TIMEOUT, Promise.race([failing, connecting]))))
        throw new Error('it did not answer');
    } catch (error) {
      throw this.settings.address.fault(error, whyNotConnected(error));
    }
  }
}
