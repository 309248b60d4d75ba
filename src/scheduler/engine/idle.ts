import { sleep } from '../../time/clock.js';
import type { Runner } from './runner.js';

// What is due and cannot be had is in another worker's claim, or in a transaction.
const LOOK_AGAIN_AFTER = 10;

export interface IdleParts {
  readonly runner: Pick<Runner, 'hasAttemptsInFlight' | 'nextEnd'>;
  /** Has the store looked at afresh. */
  wake(): void;
  /** A promise for one of the engine's loops that is at work, or null if none is. */
  busy(): Promise<unknown> | null;
  /** Whether anything was due at the last look, while the scheduler is started. */
  hasBacklog(): boolean;
}

/** Resolves when this process has no attempt in flight, and nothing due. */
export async function untilIdle(parts: IdleParts): Promise<void> {
  const { runner } = parts;
  parts.wake();
  for (;;) {
    const busy = parts.busy();
    if (busy) await busy;
    else if (runner.hasAttemptsInFlight) await runner.nextEnd();
    else if (parts.hasBacklog()) await sleep(LOOK_AGAIN_AFTER).then(() => parts.wake());
    else return;
  }
}
