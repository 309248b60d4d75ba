import type { StoreHost } from '../scheduler/store/store.js';
import { realClock } from '../time/clock.js';
import type { Connection } from './connection.js';
import { isBusy } from './faults.js';
import type { Statements } from './statements.js';
import type { Workers } from './workers.js';

const POLL_INTERVAL = 200;

/** Looks for what other processes have done, until the function that it gives is called. It keeps the process alive. */
export function startPolling(connection: Connection, workers: Workers, host: StoreHost): () => void {
  // The number changes when another connection commits. It starts afresh when the database is reopened.
  let seen: { sql: Statements; version: number | undefined } | null = null;
  let timer = realClock.setTimeout(poll, POLL_INTERVAL);

  function poll(): void {
    timer = realClock.setTimeout(poll, POLL_INTERVAL);
    try {
      if (connection.use(hasChanged)) {
        host.runCancelled();
        host.wake();
      }
      if (connection.use((sql) => workers.abandoned(sql, 1)).length > 0) host.workerDied();
    } catch (error) {
      if (!isBusy(error)) host.report(error);
    }
  }

  function hasChanged(sql: Statements): boolean {
    const before = seen;
    seen = { sql, version: sql.row<[number]>('PRAGMA data_version')?.[0] };
    return before?.sql !== sql || before.version !== seen.version;
  }

  return () => realClock.clearTimeout(timer);
}
