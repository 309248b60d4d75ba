import { StorageError, TickwrightError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { sleep } from '../time/clock.js';
import { SECOND } from '../time/units.js';

const PATIENCE = 5 * SECOND;
const LONGEST_PAUSE = 25;

/** Whether SQLite's code for the error, or for its cause, is this one or one of its extended forms. */
export function hasCode(error: unknown, code: string): boolean {
  const found = (error instanceof StorageError ? error.cause : error) as { code?: unknown } | undefined;
  return String(found?.code).startsWith(code);
}

export const isBusy = (error: unknown): boolean => hasCode(error, 'SQLITE_BUSY');

export function storageFault(path: string, cause: unknown): TickwrightError {
  if (cause instanceof TickwrightError) return cause;
  return new StorageError(`SQLite failed on ${path}: ${messageOf(cause)}`, { cause });
}

/**
 * Tries again while the database is busy. SQLite's own waiting would block the event loop.
 *
 * @param isWorthWaiting - The time for which it holds does not count.
 */
export async function whileBusy<Result>(act: () => Result, isWorthWaiting?: () => boolean): Promise<Result> {
  for (let tries = 1, waited = 0; ; tries++) {
    try {
      return act();
    } catch (error) {
      if (!isBusy(error) || waited >= PATIENCE) throw error;
    }
    // At random, so that two processes that are in each other's way fall out of step.
    const pause = Math.ceil(Math.random() * Math.min(2 * tries, LONGEST_PAUSE));
    if (!isWorthWaiting?.()) waited += pause;
    await sleep(pause);
  }
}
