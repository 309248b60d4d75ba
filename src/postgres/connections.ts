import type { Pool, PoolClient } from 'pg';
import { StorageError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { within } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { type Address, CONNECT_TIMEOUT, MAX_CONNECTIONS, sqlStateOf, whyNotConnected } from './address.js';
import { Connection, cut, type Session } from './session.js';

interface Waiter {
  resolve(): void;
  reject(error: Error): void;
}

// The application's pool may be busy as well as slow to connect.
const CHECK_OUT_WITHIN = 2 * CONNECT_TIMEOUT;

// Ours, and the one that pg gives to a caller who has waited in line for too long.
const NONE_IN_TIME = 'the pool gave no connection in time';
const WAITS: readonly string[] = [NONE_IN_TIME, 'timeout exceeded when trying to connect'];

const ignore = (): void => undefined;

const READ_ONLY = '25006';

/** Only an error in the statement itself does. After a failover, a new connection may reach the new primary. */
function leavesConnectionFit(error: unknown): boolean {
  return (error as { severity?: unknown }).severity === 'ERROR' && sqlStateOf(error) !== READ_ONLY;
}

/** The store's share of a pool, from `open` until `close`. */
export class Connections {
  private readonly inUse = new Set<Connection>();
  /** The clients of a pool that is the store's own. */
  private readonly owned = new Set<PoolClient>();
  private readonly waiting = { urgent: [] as Waiter[], other: [] as Waiter[] };
  private free = MAX_CONNECTIONS;
  private isClosed = false;

  constructor(
    private readonly address: Address,
    private readonly pool: Pool,
  ) {
    // The pool replaces an idle connection that drops, but with no listener it also ends the process.
    pool.on('error', ignore);
    if (!address.isOwnPool) return;
    pool.on('connect', (client) => {
      this.owned.add(client);
      client.once('end', () => this.owned.delete(client));
    });
  }

  /** Whether one connection can be kept, and leave another for everything else. */
  get canSpareOne(): boolean {
    return this.pool.options.max > 1;
  }

  /** @param isUrgent - Whether to go ahead of those that are not, so that a flood of reads holds up no run. */
  async take(isUrgent: boolean): Promise<Connection> {
    if (this.free > 0) this.free--;
    else
      await new Promise<void>((resolve, reject) =>
        this.waiting[isUrgent ? 'urgent' : 'other'].push({ resolve, reject }),
      );
    const wasFull = this.isFull;
    try {
      return await this.checkOut();
    } catch (error) {
      const fault = this.explain(error, wasFull);
      // Each would otherwise wait its turn to meet the same timeout.
      for (const waiter of this.waiting.other.splice(0)) waiter.reject(fault);
      this.passOn();
      throw fault;
    }
  }

  /** Lends a connection, on which each statement commits by itself. */
  async use<Result>(work: (session: Session) => Promise<Result>, isUrgent = false): Promise<Result> {
    const connection = await this.take(isUrgent);
    try {
      return await work(connection);
    } catch (error) {
      if (!leavesConnectionFit(error)) connection.destroy(error as Error);
      throw this.address.fault(error);
    } finally {
      connection.release();
    }
  }

  async close(): Promise<void> {
    const { pool } = this;
    this.isClosed = true;
    for (const connection of this.inUse) connection.destroy(new Error('the store was closed'));
    if (!this.address.isOwnPool) {
      pool.off('error', ignore);
      return;
    }
    const ended = [...this.owned].map((client) => new Promise((resolve) => client.once('end', resolve)));
    await within(SECOND, Promise.all([pool.end(), ...ended]));
    for (const client of this.owned) cut(client);
  }

  private get isFull(): boolean {
    return this.pool.idleCount <= this.pool.waitingCount && this.pool.totalCount >= this.pool.options.max;
  }

  private explain(error: unknown, wasFull: boolean): Error {
    const { address, pool } = this;
    if (!address.isOwnPool && pool.ending)
      return new StorageError(`Your pool for ${address.label} has been ended. Stop the scheduler before you end it.`);
    if (!address.isOwnPool && wasFull && WAITS.includes(messageOf(error))) {
      return new StorageError(
        `Your pool for ${address.label} is full, and no connection came free in time. Leave room in it for the scheduler. If the caller holds a transaction, call \`await scheduler.flush()\` once at boot, since opening the store needs a connection of its own.`,
      );
    }
    return address.fault(error, whyNotConnected(error));
  }

  private async checkOut(): Promise<Connection> {
    const { pool } = this;
    let isWanted = true;
    let connection = null as Connection | null;
    // With a callback, the client gets its error listener before anything more is read from its socket.
    const connecting = new Promise<void>((resolve, reject) => {
      pool.connect((error, client) => {
        if (client === undefined) reject(error ?? new Error('the pool gave no connection'));
        else if (!isWanted || this.isClosed) client.release();
        else {
          const taken: Connection = new Connection(client, () => {
            this.inUse.delete(taken);
            this.passOn();
          });
          this.inUse.add((connection = taken));
        }
        resolve();
      });
    });
    await within(Math.max(CHECK_OUT_WITHIN, pool.options.connectionTimeoutMillis ?? 0), connecting);
    isWanted = false;
    if (connection) return connection;
    throw new Error(this.isClosed ? 'the store was closed' : NONE_IN_TIME);
  }

  private passOn(): void {
    const next = this.waiting.urgent.shift() ?? this.waiting.other.shift();
    if (next) next.resolve();
    else this.free++;
  }
}
