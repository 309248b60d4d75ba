import { StoreLostError } from '../../errors/errors.js';
import { realClock, sleep } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';

const RETRY_AFTER = 250;
// A stop with no timeout waits for runs for ever, but not for a store that stays broken.
const PATIENCE = 30 * SECOND;

/** Tries the engine's work again when the store fails. Each fault is reported. */
export class StorageRetry {
  private isStarted = false;
  /** How long failing work is kept up, once a stop has been called. */
  private patience = 0;
  private stoppedAt = 0;
  /** Since when the work that must land has been failing. All of it shares one patience. */
  private failingSince: number | null = null;
  private lastFailedAt = 0;

  constructor(private readonly report: (error: unknown) => void) {}

  started(): void {
    this.isStarted = true;
  }

  /** A stop with a timeout calls this again, with no patience left, when that has passed. */
  stopping(patience = PATIENCE): void {
    if (this.isStarted) this.stoppedAt = realClock.now();
    this.patience = this.isStarted ? patience : Math.min(this.patience, patience);
    this.isStarted = false;
  }

  /** For work that must land. It rejects only when a stop has given up. */
  async persist(work: () => Promise<void>): Promise<void> {
    // Work that was not queued behind a failure may meet a new fault, and gets the whole of the patience.
    if (this.failingSince !== null && realClock.now() - this.lastFailedAt > SECOND) this.failingSince = null;
    await this.repeat(work, (error) => {
      const now = realClock.now();
      this.lastFailedAt = now;
      this.failingSince ??= now;
      const waited = now - Math.max(this.failingSince, this.stoppedAt);
      return this.isStarted || (waited < this.patience && !(error instanceof StoreLostError));
    });
    this.failingSince = null;
  }

  /** For work that a stop makes needless. It does not reject. */
  whileStarted(work: () => Promise<void>): Promise<void> {
    return this.during(() => this.isStarted, work);
  }

  during(isWanted: () => boolean, work: () => Promise<void>): Promise<void> {
    return this.repeat(work, isWanted).catch(() => undefined);
  }

  private async repeat(work: () => Promise<void>, goesOn: (error: unknown) => boolean): Promise<void> {
    for (;;) {
      try {
        await work();
        return;
      } catch (error) {
        this.report(error);
        if (goesOn(error)) await sleep(RETRY_AFTER);
        if (!goesOn(error)) throw error;
      }
    }
  }
}
