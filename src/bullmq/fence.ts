import type { Job } from 'bullmq';
import { StorageError } from '../errors/errors.js';
import { systemClock } from '../time/clock.js';
import type { Lock, QueueName } from './fenced-writes.js';
import type { Link, Queue } from './link.js';

/** What this process knows of a lock that it was given. Once lost, it stays lost. */
export class Fence {
  isLost = false;
  private confirmedAt: number;

  constructor(
    private readonly link: Link,
    private readonly queue: QueueName & Pick<Queue<never>, 'getBackend'>,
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

  /** Throws if the lock is lost. A write refused while the lock is held is a repeat of one that has landed. */
  async write(write: (lock: Lock) => Promise<boolean>): Promise<void> {
    const { id = '', token = '' } = this.job;
    if (!this.isLost && !(await write({ queue: this.queue, id, token }))) await this.confirm();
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
