import type { Queue, Worker } from 'bullmq';
import type { Clock } from '../time/clock.js';
import type { Link } from './link.js';
import type { Records } from './records.js';

const QUEUE = 'wake-ups';

interface WakeUp {
  readonly time: number;
}

/**
 * Workers are not told of each job that is stored for later. One delayed BullMQ job stands for them all, and whichever
 * worker it is delivered to tells the rest to look at the store.
 */
export class WakeUps {
  private readonly queue: Queue<WakeUp, unknown, string, WakeUp, unknown, string>;
  private readonly checker: Worker;

  constructor(
    private readonly link: Link,
    private readonly records: Records,
    private readonly clock: Clock,
  ) {
    this.queue = link.queue(QUEUE);
    this.checker = link.manualWorker(QUEUE);
  }

  /** It does not reject. The write that asked for it has noted its time, so a heartbeat makes up for one that is lost. */
  async add(time: number): Promise<void> {
    const timestamp = this.clock.now();
    const options = { timestamp, delay: Math.max(time - timestamp, 0), removeOnComplete: true, removeOnFail: true };
    await this.queue.add('wake-up', { time }, { ...options, jobId: `at-${time}` }).catch(() => undefined);
  }

  /** Has BullMQ deliver again any that a worker died with. */
  async recoverStalled(): Promise<void> {
    await this.link.call(() => this.checker.getBackend().moveStalledJobsToWait());
  }

  receive(): Promise<void> {
    return this.link.runWorker<WakeUp>(QUEUE, ({ data }) => this.records.run('wakeUp', [data.time]));
  }
}
