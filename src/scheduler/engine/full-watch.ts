import { DEFAULT_RULES } from '../../runs/rules.js';
import { type Alarm, countDown } from '../../time/alarm.js';
import { SECOND } from '../../time/units.js';
import type { Logger } from '../logger.js';
import { fullForTooLong } from '../queries/problems.js';
import type { QueueStatus, Store } from '../store/store.js';
import type { Places } from './admission.js';

// A handler that is full for a shorter time is only getting through a burst.
const WORTH_A_LOOK = SECOND;

export interface FullWatchParts {
  readonly store: Pick<Store, 'clock' | 'earliest' | 'read'>;
  readonly logger: Logger;
  /** `queues` has changed. */
  changed(): void;
}

/** Knows which handlers have due runs and no room for them, and warns of one that stays so for longer than `grace`. */
export class FullWatch {
  /** The queues that have been full for more than a moment. */
  readonly queues = new Set<string>();
  /** Each queue that is full has one. */
  private readonly timers = new Map<string, Alarm>();

  constructor(private readonly parts: FullWatchParts) {}

  looked(statuses: readonly QueueStatus[], places: Places): void {
    for (const { queue, jobs, lines } of statuses) {
      const free = places.free(queue);
      if (lines.due === 0 && jobs.due <= free) this.clear(queue);
      else if (free === 0 && !this.timers.has(queue)) this.watch(queue);
    }
  }

  stop(): void {
    for (const queue of this.timers.keys()) this.clear(queue);
  }

  private watch(queue: string): void {
    const since = this.parts.store.clock.now();
    const timer = this.wait(queue, WORTH_A_LOOK, async () => {
      this.queues.add(queue);
      this.parts.changed();
      const grace = await this.graceAtFrontOf(queue);
      if (this.timers.get(queue) !== timer) return;
      const { kind, message } = fullForTooLong(queue, since);
      const warn = (): void => this.parts.logger.warn({ kind, ...(queue && { handler: queue }) }, message);
      this.wait(queue, since + grace + 1 - this.parts.store.clock.now(), warn);
    });
  }

  private wait(queue: string, wait: number, then: () => unknown): Alarm {
    const timer = countDown({ clock: this.parts.store.clock, unref: true }, wait, then);
    this.timers.set(queue, timer);
    return timer;
  }

  private async graceAtFrontOf(queue: string): Promise<number> {
    const { store } = this.parts;
    try {
      const first = (await store.earliest(store.clock.now(), 1)).find((job) => job.queue === queue);
      const [job] = first ? await store.read([first.name]) : [];
      return (job?.spec.rules ?? DEFAULT_RULES).grace;
    } catch {
      // The dispatcher reports a store that is failing.
      return DEFAULT_RULES.grace;
    }
  }

  private clear(queue: string): void {
    this.timers.get(queue)?.disarm();
    this.timers.delete(queue);
    if (this.queues.delete(queue)) this.parts.changed();
  }
}
