import { type Address, MAX_CONNECTIONS, sqlStateOf } from './address.js';
import type { Connection } from './connection.js';
import { OpenPool } from './pool.js';

interface Waiter {
  resolve(connection: Connection): void;
  reject(error: unknown): void;
}

/** A worker keeps two connections, and must leave the application at least one. */
const SMALLEST_SHARED_POOL = 3;
/** The other one is for the worker's lease. */
const MOST_LENT = MAX_CONNECTIONS - 1;
const READ_ONLY = '25006';

/** Only an error in the statement itself does. After a failover, a new connection may reach the new primary. */
function leavesConnectionFit(error: unknown): boolean {
  return (error as { severity?: unknown }).severity === 'ERROR' && sqlStateOf(error) !== READ_ONLY;
}

/**
 * Lends connections to the store's calls. A worker keeps one out of the pool for good, so that its claims and results go
 * on when handlers have taken all the others. A call gets that one or one from the pool, whichever is free first.
 */
export class Connections {
  private readonly pool: OpenPool;
  /** Where a worker gets the connections that it keeps. Beside a very small pool, that is a second one. */
  private workerPool: OpenPool | null = null;
  private kept: Connection | null = null;
  private isKeptFree = false;
  private isReplacingKept = false;
  /** The others that are out of the pool, and how many more have been asked of it. */
  private readonly borrowed = new Set<Connection>();
  private asked = 0;
  private readonly urgent: Waiter[] = [];
  private readonly others: Waiter[] = [];

  constructor(private readonly address: Address) {
    this.pool = new OpenPool(address, address.openPool());
  }

  /** From now on a connection is kept. It gives the pool from which a worker may take one more. */
  async keepOne(): Promise<OpenPool> {
    const { address, pool } = this;
    this.workerPool ??= pool.size < SMALLEST_SHARED_POOL ? new OpenPool(address, address.openSparePool()) : pool;
    await this.replaceKept();
    return this.workerPool;
  }

  /** @param isUrgent - Whether to go ahead of the calls that are not, so that a flood of reads holds up no run. */
  async use<Result>(work: (connection: Connection) => Promise<Result>, isUrgent: boolean): Promise<Result> {
    const connection = await new Promise<Connection>((resolve, reject) => {
      (isUrgent ? this.urgent : this.others).push({ resolve, reject });
      this.serve();
    });
    try {
      return await work(connection);
    } catch (error) {
      if (!leavesConnectionFit(error)) connection.destroy(error as Error);
      throw this.address.fault(error);
    } finally {
      this.takeBack(connection);
    }
  }

  async close(): Promise<void> {
    const pools = new Set([this.pool, this.workerPool ?? this.pool]);
    if (this.isKeptFree) this.kept?.release();
    this.workerPool = null;
    this.rejectAll(this.address.fault(new Error('the store was closed')));
    await Promise.all([...pools].map((pool) => pool.close()));
  }

  private get hasKept(): boolean {
    return this.kept?.failure === null;
  }

  private get waiting(): number {
    return this.urgent.length + this.others.length;
  }

  private nextWaiter(): Waiter | undefined {
    return this.urgent.shift() ?? this.others.shift();
  }

  private serve(): void {
    if (this.waiting === 0) return;
    if (this.kept?.failure === null && this.isKeptFree) {
      this.isKeptFree = false;
      this.nextWaiter()?.resolve(this.kept);
    }
    if (!this.hasKept) this.replaceKept().catch((error: unknown) => this.rejectAll(error));
    const room = this.workerPool ? MOST_LENT - 1 : MOST_LENT;
    if (this.waiting > this.asked && this.borrowed.size + this.asked < room) void this.borrow();
  }

  private async replaceKept(): Promise<void> {
    if (this.workerPool === null || this.hasKept || this.isReplacingKept) return;
    this.isReplacingKept = true;
    try {
      this.kept = await this.workerPool.take();
    } finally {
      this.isReplacingKept = false;
    }
    this.takeBack(this.kept);
  }

  private async borrow(): Promise<void> {
    this.asked++;
    try {
      const connection = await this.pool.take().finally(() => this.asked--);
      this.borrowed.add(connection);
      const waiter = this.nextWaiter();
      if (waiter) waiter.resolve(connection);
      else this.takeBack(connection);
    } catch (error) {
      // Each would otherwise wait its turn to meet the same failure.
      if (!this.hasKept) this.rejectAll(error);
    }
  }

  private takeBack(connection: Connection): void {
    if (connection === this.kept) this.isKeptFree = true;
    if (this.borrowed.delete(connection)) connection.release();
    this.serve();
  }

  private rejectAll(error: unknown): void {
    for (const waiter of [...this.urgent.splice(0), ...this.others.splice(0)]) waiter.reject(error);
  }
}
