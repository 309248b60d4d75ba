import { StoreLostError } from '../../errors/errors.js';
import { realClock, sleep } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import type { Reporter } from './reporter.js';

const RETRY_AFTER = 250;
// A stop with no timeout waits for runs for ever, but not for a store that stays broken.
const PATIENCE = 30 * SECOND;

/** The one place where failed storage is tried again. Each fault is reported. */
export class StorageRetry {
  private isStarted = false;
  private givesUpAt = 0;

  constructor(private readonly reporter: Reporter) {}

  started(): void {
    this.isStarted = true;
    this.givesUpAt = Infinity;
  }

  stopping(patience = PATIENCE): void {
    this.isStarted = false;
    this.givesUpAt = Math.min(this.givesUpAt, realClock.now() + patience);
  }

  /** For work that must land. It rejects only when a stop has given up. */
  persist(work: () => Promise<void>): Promise<void> {
    return this.repeat(
      work,
      (error) => realClock.now() < this.givesUpAt && (this.isStarted || !(error instanceof StoreLostError)),
    );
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
        this.reporter.storageFault(error);
        if (goesOn(error)) await sleep(RETRY_AFTER);
        if (!goesOn(error)) throw error;
      }
    }
  }
}
