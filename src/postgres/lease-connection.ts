import type { Notification } from 'pg';
import { SECOND } from '../time/units.js';
import type { Connection } from './connection.js';
import type { Connections } from './connections.js';
import type { OpenPool } from './pool.js';
import { askFor } from './session.js';
import type { Schema } from './sql/schema.js';
import { renewLease } from './sql/workers.js';

// On a busy pooler, one round could come out right by chance.
const PROBE_ROUNDS = 4;

function serverProcessOf({ session }: Connection): Promise<number> {
  return askFor(session, 'pg_backend_pid()');
}

/**
 * Whether the connection has a server process to itself, which LISTEN needs. Behind a pooler in transaction mode it
 * would hear nothing, and PgBouncer would log a warning for every notification.
 */
async function hasOwnSession(connection: Connection, connections: Connections): Promise<boolean> {
  const own = await serverProcessOf(connection);
  // A pooler gives its clients an id that it has made up.
  if (own === (connection.client as { processID?: number }).processID) return true;
  for (let round = 0; round < PROBE_ROUNDS; round++) {
    const other = await connections.use(serverProcessOf, true);
    if (other === own || (await serverProcessOf(connection)) !== own) return false;
  }
  return true;
}

export interface Subscriber {
  hear(notice: string): void;
  /** It is told once a connection that was lost has been replaced. */
  reconnected(): void;
}

/**
 * The connection on which a worker renews its lease. Nothing else waits for an answer on it, so a renewal goes out at
 * once, even while handlers are blocking the event loop. It also listens for notices.
 */
export class LeaseConnection {
  private connection: Connection | null = null;
  private connecting: Promise<Connection> | null = null;
  private subscriber: Subscriber | null = null;
  private canListen: boolean | undefined;

  constructor(
    private readonly pool: OpenPool,
    private readonly connections: Connections,
    private readonly schema: Schema,
    private readonly leaseDuration: number,
  ) {}

  /** Connects, unless the connection is there and in working order. */
  async connect(): Promise<Connection> {
    if (this.connection?.failure === null) return this.connection;
    this.connecting ??= this.replace().finally(() => (this.connecting = null));
    return this.connecting;
  }

  async subscribe(subscriber: Subscriber): Promise<void> {
    const connection = await this.connect();
    this.subscriber = subscriber;
    await this.listen(connection);
  }

  async renew(worker: string, duration: number): Promise<boolean> {
    const connection = this.connection?.failure === null ? this.connection : await this.connect();
    try {
      return await renewLease(connection.session, this.schema, worker, duration);
    } catch (error) {
      connection.destroy(error as Error);
      throw error;
    }
  }

  private async replace(): Promise<Connection> {
    const connection = await this.pool.take();
    // A connection that has gone silent must be replaced while the lease still holds.
    connection.timeout = Math.min(connection.timeout, Math.max(this.leaseDuration / 3, 2 * SECOND));
    if (this.subscriber) await this.listen(connection);
    this.connection = connection;
    this.subscriber?.reconnected();
    return connection;
  }

  private async listen(connection: Connection): Promise<void> {
    const { channel } = this.schema;
    try {
      this.canListen ??= await hasOwnSession(connection, this.connections);
      if (!this.canListen) return;
      connection.client.on('notification', (notification: Notification) => {
        if (notification.channel === channel) this.subscriber?.hear(notification.payload ?? '');
      });
      await connection.send(`LISTEN "${channel}"`);
    } catch (error) {
      connection.destroy(error as Error);
      throw error;
    }
  }
}
