import { realClock } from '../time/clock.js';
import { monotonic } from '../time/server-clock.js';
import { type Context, newId } from './context.js';
import type { Session } from './session.js';
import { addWorker, renewWorker } from './sql/workers.js';

const RENEWALS_TO_A_LEASE = 6;

/**
 * This process's row among the workers. The lease is counted here from before each renewal was sent, so it always ends
 * sooner than the row does.
 */
export class Lease {
  worker = newId();
  /** Null until the worker's row is known to be stored. */
  private renewedAt: number | null = null;
  private timer: unknown;

  constructor(private readonly context: Context) {}

  get isHeld(): boolean {
    return this.renewedAt !== null && monotonic() < this.renewedAt + this.context.lockDuration;
  }

  isHeldBy(worker: string): boolean {
    return worker === this.worker && this.isHeld;
  }

  /** Stores or renews the row, if it is time to. */
  async keep(session: Session): Promise<void> {
    const { schema, lockDuration } = this.context;
    if (!this.isHeld) this.lose();
    const [{ worker, renewedAt }, askedAt] = [this, monotonic()];
    if (renewedAt === null) await addWorker(session, schema, worker, lockDuration);
    else if (askedAt - renewedAt < lockDuration / RENEWALS_TO_A_LEASE) return;
    else if (!(await renewWorker(session, schema, worker, lockDuration)) || !this.isHeld) {
      if (worker === this.worker) this.lose();
      return this.keep(session);
    }
    this.renewedAt = askedAt;
    this.watch();
    if (renewedAt === null) this.context.host.leaseTaken();
  }

  /** Goes on as a new worker, which has no lease until the next `keep`. */
  lose(): void {
    if (this.renewedAt === null) return;
    const { worker } = this;
    this.end();
    this.worker = newId();
    this.context.host.leaseLost(worker);
  }

  end(): void {
    realClock.clearTimeout(this.timer);
    this.renewedAt = null;
  }

  private watch(): void {
    realClock.clearTimeout(this.timer);
    if (this.renewedAt === null) return;
    const left = this.renewedAt + this.context.lockDuration - monotonic();
    this.timer = realClock.setTimeout(() => (this.isHeld ? this.watch() : this.lose()), Math.max(Math.ceil(left), 0));
  }
}
