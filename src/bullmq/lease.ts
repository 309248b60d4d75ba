import { randomUUID } from 'node:crypto';
import type { Job, Queue, Worker } from 'bullmq';
import { realClock } from '../time/clock.js';
import { monotonic } from '../time/server-clock.js';
import type { Link } from './link.js';

const QUEUE = 'workers';

/**
 * Each started process holds the lock on one BullMQ job, whose id is its name. A worker is alive while that job is
 * active, and dead once BullMQ has found it stalled. No job is held twice, so a name never comes back to life.
 */
export class Lease {
  private job: Job | null = null;
  private isLost = true;
  private expiresAt = 0;
  private timer: unknown;
  private readonly fetcher: Worker;
  private readonly queue: Queue;

  constructor(
    private readonly link: Link,
    private readonly onLost: (worker: string) => void,
  ) {
    this.queue = link.queue(QUEUE) as Queue;
    this.fetcher = link.manualWorker(QUEUE);
  }

  /** The last name that this process has had, even if it has lost it. */
  get worker(): string | null {
    return this.job?.id ?? null;
  }

  get isHeld(): boolean {
    return !this.isLost && monotonic() < this.expiresAt;
  }

  liveWorkers(): Promise<string[]> {
    return this.link.call(() => this.queue.getRanges(['active'], 0, -1));
  }

  /** Has BullMQ look for stalled jobs, which it does once in `stalledInterval` however many workers ask. */
  removeStalled(): Promise<void> {
    return this.link.call(async () => {
      // One that is not removed here is disposed of by the next process to join.
      for (const id of await this.fetcher.getBackend().moveStalledJobsToWait()) await this.queue.remove(id);
    });
  }

  /** Extends the lease or, if that has been lost, takes a new one. It says whether it took one. */
  renew(): Promise<boolean> {
    return this.link.call(async () => {
      if (await this.extend()) return false;
      this.lose();
      await this.release();
      await this.acquire();
      return true;
    });
  }

  lose(): void {
    if (this.isLost) return;
    this.isLost = true;
    realClock.clearTimeout(this.timer);
    this.onLost(this.worker ?? '');
  }

  /** Ends the job, so that nobody has to wait for it to stall. */
  async release(): Promise<void> {
    this.isLost = true;
    realClock.clearTimeout(this.timer);
    if (this.job) await this.dispose(this.job);
  }

  private async extend(): Promise<boolean> {
    const { job } = this;
    const askedAt = monotonic();
    const isExtended = this.isHeld && (await job?.extendLock(job.token ?? '', this.link.settings.lockDuration));
    if (!isExtended || this.isLost) return false;
    this.confirmed(askedAt);
    return true;
  }

  private async acquire(): Promise<void> {
    for (;;) {
      const askedAt = monotonic();
      // The types leave out that there may be no job.
      const job = (await this.fetcher.getNextJob(randomUUID(), { block: false })) as Job | undefined;
      if (job === undefined)
        await this.queue.add('worker', {}, { jobId: randomUUID(), removeOnComplete: true, removeOnFail: true });
      else if (job.attemptsStarted > 1) await this.dispose(job);
      else {
        [this.job, this.isLost] = [job, false];
        this.confirmed(askedAt);
        return;
      }
    }
  }

  /** A job is completed under its lock, and can be removed only when that has run out. */
  private async dispose(job: Job): Promise<void> {
    await job.moveToCompleted(null, job.token ?? '', false).catch(() => this.queue.remove(job.id ?? ''));
  }

  /** A worker that is blocked or cut off hears nothing, and must go by the time. */
  private confirmed(askedAt: number): void {
    this.expiresAt = askedAt + this.link.settings.lockDuration;
    realClock.clearTimeout(this.timer);
    this.timer = realClock.setTimeout(() => this.lose(), Math.max(this.expiresAt - monotonic(), 0));
    (this.timer as NodeJS.Timeout).unref();
  }
}
