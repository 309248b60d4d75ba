import type { StoreListener } from '../scheduler/store/store.js';
import { realClock } from '../time/clock.js';
import type { Connection } from './connection.js';
import { isBusy } from './faults.js';
import type { Statements } from './statements.js';

export const POLL_INTERVAL = 200;

/** Looks for other processes' commits, until the function that it gives is called. It keeps the process alive. */
export function startPolling(
  connection: Connection,
  listener: StoreListener,
  report: (error: unknown) => void,
): () => void {
  // The version changes when another connection commits. It starts afresh when the database is reopened.
  let seen: { sql: Statements; version: number | undefined } | null = null;
  let timer = realClock.setTimeout(poll, POLL_INTERVAL);

  function poll(): void {
    timer = realClock.setTimeout(poll, POLL_INTERVAL);
    try {
      if (!connection.use(hasChanged)) return;
      listener.runCancelled();
      listener.wake();
    } catch (error) {
      if (!isBusy(error)) report(error);
    }
  }

  function hasChanged(sql: Statements): boolean {
    const before = seen;
    seen = { sql, version: sql.column<number>('PRAGMA data_version')[0] };
    return before?.sql !== sql || before.version !== seen.version;
  }

  return () => realClock.clearTimeout(timer);
}
