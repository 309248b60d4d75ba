import type { Notification } from 'pg';
import type { Selector } from '../scheduler/store/store.js';
import { realClock, within } from '../time/clock.js';
import { monotonic } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import { sqlStateOf } from './address.js';
import type { Context } from './context.js';
import { Lease } from './lease.js';
import { heedNotice } from './notices.js';
import { hasOwnSession } from './pooler.js';
import type { Connection } from './session.js';
import { grantPermits, takeDeferredGrants } from './sql/grant-permits.js';
import { type Poll, poll } from './sql/poll.js';
import { removeWorker } from './sql/workers.js';

const POLL_EVERY = 500;
const LEAVE_WITHIN = SECOND;
// No such schema, table or function.
const MISSING: readonly unknown[] = ['3F000', '42P01', '42883'];

/**
 * What makes this process a worker: a loop that renews its lease and polls. It has a connection of its own, so that no
 * amount of work can hold it up, and listens for notices on that.
 */
export class Heartbeat {
  readonly lease: Lease;
  /** The jobs whose wake times the poll looks for. */
  selector: Selector | null = null;
  liveWorkers: readonly string[] = [];
  private connection: Connection | null = null;
  private canListen: boolean | undefined;
  private timer: unknown;
  private beating: Promise<void> = Promise.resolve();
  private sweptAt = monotonic();
  private hasLostContact = false;
  private isGranting = false;
  private isStopped = false;

  /** @param checkStore - Is told the store's id, or null if its tables have gone. */
  constructor(
    private readonly context: Context,
    private readonly checkStore: (id: string | null) => Promise<void>,
  ) {
    this.lease = new Lease(context);
  }

  async start(): Promise<void> {
    await this.beat();
    this.beatLater();
  }

  async stop(): Promise<void> {
    const { connections, schema } = this.context;
    this.isStopped = true;
    realClock.clearTimeout(this.timer);
    const leave = async (): Promise<void> => {
      await this.beating;
      this.lease.end();
      // It is listening, so it is not fit to go back to the pool.
      this.connection?.destroy(new Error('the store was closed'));
      await connections.use((session) => removeWorker(session, schema, this.lease.worker), true);
    };
    // If this fails, the row lapses.
    await within(LEAVE_WITHIN, leave()).catch(() => false);
    this.lease.end();
  }

  private beatLater(): void {
    const { host, lockDuration } = this.context;
    const report = (error: unknown): unknown => this.isStopped || host.report(error);
    if (this.isStopped) return;
    this.timer = realClock.setTimeout(
      () =>
        (this.beating = this.beat()
          .catch(report)
          .then(() => this.beatLater())),
      Math.min(POLL_EVERY, lockDuration / 5),
    );
  }

  private async beat(): Promise<void> {
    const { address, schema, clock, connections } = this.context;
    try {
      const connection = await this.connect();
      await this.lease.keep(connection);
      const askedAt = monotonic();
      const found = await poll(connection, schema, this.selector);
      if (!connections.canSpareOne) connection.release();
      clock.sample(found.now, askedAt);
      if (this.isStopped) return;
      await this.checkStore(found.id);
      this.heed(found);
    } catch (error) {
      this.connection?.destroy(error as Error);
      this.hasLostContact = true;
      if (this.isStopped || !MISSING.includes(sqlStateOf(error))) throw address.fault(error);
      await this.checkStore(null);
      this.lease.lose();
    }
  }

  private async connect(): Promise<Connection> {
    if (this.connection?.failure === null) return this.connection;
    const { connections, schema, host, sender, lockDuration } = this.context;
    // With a pool of one, each beat gives its connection back.
    this.hasLostContact ||= this.connection !== null && connections.canSpareOne;
    const connection = (this.connection = await connections.take(true));
    // A connection that has gone silent must be replaced while the lease still holds.
    connection.timeout = Math.min(connection.timeout, Math.max(lockDuration / 3, 2 * SECOND));
    this.canListen ??= connections.canSpareOne && (await hasOwnSession(connection, connections));
    if (!this.canListen) return connection;
    connection.client.on('notification', ({ channel, payload = '' }: Notification) => {
      if (channel === schema.channel) heedNotice(payload, sender, host);
    });
    await connection.query(`LISTEN "${schema.channel}"`);
    return connection;
  }

  private heed({ liveWorkers, hasLapsedWorker, nextWake, isCancelling, hasDeferredGrants }: Poll): void {
    const { host, lockDuration } = this.context;
    const alive = new Set(liveWorkers);
    if (!alive.has(this.lease.worker)) this.lease.lose();
    // The sweep is for a claim that landed after its worker had been dealt with.
    const isSweepDue = monotonic() - this.sweptAt > lockDuration;
    if (hasLapsedWorker || isSweepDue || this.liveWorkers.some((worker) => !alive.has(worker))) {
      this.sweptAt = monotonic();
      host.workerDied();
    }
    if (isSweepDue || this.hasLostContact) host.writesMayBeLost(this.hasLostContact);
    this.hasLostContact = false;
    this.liveWorkers = liveWorkers;
    if (nextWake !== null) host.wake(nextWake);
    if (isCancelling) host.runCancelled();
    if (hasDeferredGrants && !this.isGranting) void this.grantDeferred();
  }

  private async grantDeferred(): Promise<void> {
    const { context } = this;
    const { connections, schema, sender, host } = context;
    this.isGranting = true;
    try {
      const hasGranted = await connections.use((session) =>
        context.transaction(session, async () =>
          grantPermits(session, schema, await takeDeferredGrants(session, schema), sender),
        ),
      );
      if (hasGranted) host.wake();
    } catch (error) {
      if (!this.isStopped) host.report(error);
    }
    this.isGranting = false;
  }
}
