import { breathe, isRealTime } from '../../time/clock.js';
import type { Store } from '../store/store.js';

const YIELD_AFTER = 20;

/**
 * A store in this process answers without any real wait, so a long backlog would shut out the event loop. Under a
 * test's clock the engine never yields, so that it has always caught up by the time that the clock moves on.
 */
export class Pacer {
  private restedAt = 0;

  constructor(
    private readonly store: Store,
    private readonly isDurable: boolean,
  ) {}

  private get mayYield(): boolean {
    return this.store.isLocal && isRealTime(this.store.clock);
  }

  /** The event loop has just gone round. */
  rested(): void {
    this.restedAt = this.store.clock.now();
  }

  pause(): Promise<void> | undefined {
    return this.mayYield && Math.abs(this.store.clock.now() - this.restedAt) > YIELD_AFTER ? this.rest() : undefined;
  }

  /** A commit to disk blocks the process, so the writes of one turn of the event loop are gathered into one. */
  gather(): Promise<void> | undefined {
    return this.isDurable && this.mayYield ? this.rest() : this.pause();
  }

  private async rest(): Promise<void> {
    await breathe();
    this.rested();
  }
}
