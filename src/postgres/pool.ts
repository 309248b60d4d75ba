import type { Pool, PoolClient } from 'pg';
import { StorageError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { within } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { type Address, CONNECT_TIMEOUT, whyNotConnected } from './address.js';
import { Connection, cut } from './connection.js';

// The application's pool may be busy as well as slow to connect.
const CHECK_OUT_WITHIN = 2 * CONNECT_TIMEOUT;

// Ours, and the one that pg gives to a caller who has waited in line for too long.
const NONE_IN_TIME = 'the pool gave no connection in time';
const WAITS: readonly string[] = [NONE_IN_TIME, 'timeout exceeded when trying to connect'];

const ignore = (): void => undefined;

/** A pool of pg's, which may be the application's, from `open` until `close`. */
export class OpenPool {
  private readonly taken = new Set<Connection>();
  /** Every client, if the pool is the store's own. */
  private readonly owned = new Set<PoolClient>();
  private isClosed = false;

  constructor(
    private readonly address: Address,
    private readonly pool: Pool,
  ) {
    // The pool replaces an idle connection that drops, but with no listener it also ends the process.
    pool.on('error', ignore);
    if (address.isGiven(pool)) return;
    pool.on('connect', (client) => {
      this.owned.add(client);
      client.once('end', () => this.owned.delete(client));
    });
  }

  get size(): number {
    return this.pool.options.max;
  }

  /** The connection stays out of the pool until it is released or destroyed. */
  async take(): Promise<Connection> {
    const { pool } = this;
    const wasFull = pool.idleCount <= pool.waitingCount && pool.totalCount >= this.size;
    try {
      return await this.checkOut();
    } catch (error) {
      throw this.explain(error, wasFull);
    }
  }

  async close(): Promise<void> {
    const { pool } = this;
    this.isClosed = true;
    for (const connection of this.taken) connection.destroy(new Error('the store was closed'));
    if (this.address.isGiven(pool)) {
      pool.off('error', ignore);
      return;
    }
    const ended = [...this.owned].map((client) => new Promise((resolve) => client.once('end', resolve)));
    await within(SECOND, Promise.all([pool.end(), ...ended]));
    for (const client of this.owned) cut(client);
  }

  private async checkOut(): Promise<Connection> {
    const { pool } = this;
    if (this.isClosed) throw new Error('the store was closed');
    let isWanted = true;
    // With a callback, the client gets its error listener before anything more is read from its socket.
    const connecting = new Promise<Connection>((resolve, reject) => {
      pool.connect((error, client) => {
        if (client === undefined) {
          reject(error ?? new Error('the pool gave no connection'));
        } else if (isWanted && !this.isClosed) {
          resolve(this.wrap(client));
        } else {
          client.release();
          reject(new Error('the store was closed'));
        }
      });
    });
    isWanted = await within(Math.max(CHECK_OUT_WITHIN, pool.options.connectionTimeoutMillis ?? 0), connecting);
    if (!isWanted) throw new Error(NONE_IN_TIME);
    return connecting;
  }

  private wrap(client: PoolClient): Connection {
    const connection: Connection = new Connection(client, () => this.taken.delete(connection));
    this.taken.add(connection);
    return connection;
  }

  private explain(error: unknown, wasFull: boolean): Error {
    const { address, pool } = this;
    if (address.isGiven(pool) && pool.ending)
      return new StorageError(`Your pool for ${address.label} has been ended. Stop the scheduler before you end it.`);
    if (address.isGiven(pool) && wasFull && WAITS.includes(messageOf(error))) {
      return new StorageError(
        `Your pool for ${address.label} is full, and no connection came free in time. Leave room in it for the scheduler. If the caller holds a transaction, call \`await scheduler.flush()\` once at boot, since opening the store needs a connection of its own.`,
      );
    }
    return address.fault(error, whyNotConnected(error));
  }
}
