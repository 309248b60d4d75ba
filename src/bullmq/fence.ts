import type { Job } from 'bullmq';
import { StorageError } from '../errors/errors.js';
import { systemClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import type { Link, Queue } from './link.js';

/** BullMQ takes data from a worker that has lost its lock, so every write first makes sure that it has not. */
export class Fence {
  isLost = false;
  private confirmedAt: number;

  constructor(
    private readonly link: Link,
    private readonly queue: Pick<Queue<never>, 'getBackend'>,
    private readonly job: Pick<Job, 'id' | 'token' | 'processedOn'>,
    private readonly lockDuration: number,
    private readonly onLost: () => void,
  ) {
    this.confirmedAt = job.processedOn ?? 0;
  }

  renewed(): void {
    this.confirmedAt = systemClock.now();
  }

  /** A worker that is blocked or cut off hears nothing, and must go by the time. */
  checkAge(): void {
    if (systemClock.now() - this.confirmedAt > this.lockDuration) this.lose();
  }

  /** Asks the server. */
  async confirm(): Promise<void> {
    const { id = '', token = '' } = this.job;
    const askedAt = systemClock.now();
    if (await this.link.call(() => this.queue.getBackend().extendLock(id, token, this.lockDuration)))
      this.confirmedAt = askedAt;
    else this.lose();
  }

  /** Throws unless the lock is held, and will be for most of its duration. */
  async pass(): Promise<void> {
    const isFresh =
      systemClock.now() - this.confirmedAt < Math.min(this.lockDuration / 4, SECOND) &&
      this.link.lastFaultAt < this.confirmedAt;
    if (!isFresh && !this.isLost) await this.confirm();
    if (this.isLost)
      throw new StorageError(
        `A lock on ${this.link.address.label} was lost, so what was done under it is not recorded.`,
      );
  }

  lose(): void {
    if (this.isLost) return;
    this.isLost = true;
    this.onLost();
  }
}
