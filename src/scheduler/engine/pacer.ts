import { breathe, type Clock, isRealTime } from '../../time/clock.js';

const YIELD_AFTER = 20;

/**
 * Lets the event loop turn during long work, such as a backlog in memory or handlers that block. Under a test's clock the
 * engine never yields, so that it has always caught up by the time that the clock moves on.
 */
export class Pacer {
  private restedAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly isDurable: boolean,
  ) {}

  /** The event loop has just gone round. */
  rested(): void {
    this.restedAt = this.clock.now();
  }

  pause(): Promise<void> | undefined {
    const isDue = isRealTime(this.clock) && Math.abs(this.clock.now() - this.restedAt) > YIELD_AFTER;
    return isDue ? this.rest() : undefined;
  }

  /** A commit waits for a disk, so the writes of one turn of the event loop are gathered into one. */
  gather(): Promise<void> | undefined {
    return this.isDurable && isRealTime(this.clock) ? this.rest() : this.pause();
  }

  private async rest(): Promise<void> {
    await breathe();
    this.rested();
  }
}
