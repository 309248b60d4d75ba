import { StoreFormatError } from '../errors/errors.js';
import type { Store, StoreHost } from '../scheduler/store/store.js';
import { Connection } from './connection.js';
import { loadDriver } from './driver.js';
import { storageFault, whileBusy } from './faults.js';
import { FORMAT } from './format.js';
import { jobStore } from './jobs.js';
import { limitStore } from './limits.js';
import { isBeingMigrated } from './lock-file.js';
import { formatOfFile } from './open.js';
import { startPolling } from './poll.js';
import { queryStore } from './queries.js';
import { workerStore } from './workers.js';

/** Jobs in one file. Every started process claims from it, each in a write transaction. */
export function sqliteStore(path: string, host: StoreHost): Store {
  const { clock } = host;
  const connection = new Connection(path);
  const workers = workerStore(connection);
  let stopPolling: (() => void) | null = null;

  return {
    ...jobStore(connection, clock),
    ...queryStore(connection, clock),
    ...limitStore(connection, clock),
    ...workers,
    clock,
    isLocal: true,
    keepsProcessAlive: true,

    async open() {
      const { loss } = connection;
      const driver = await loadDriver();
      const isOtherMigrating = (): boolean => isBeingMigrated(driver, path);
      try {
        const format = await whileBusy(() => formatOfFile(driver, path), isOtherMigrating);
        if (format < FORMAT && !host.mayMigrate) throw new StoreFormatError(`${path} is not yet in format ${FORMAT}.`);
        if (format > 0 && format < FORMAT) {
          const { migrate } = await import('./migrations/migrate.js');
          await whileBusy(() => migrate(driver, path, host), isOtherMigrating);
        }
        await whileBusy(() => connection.open(driver), isOtherMigrating);
      } catch (cause) {
        throw storageFault(path, cause);
      }
      // The file that is there now may lack the jobs that this scheduler has already declared.
      if (loss) host.storeEmptied(loss);
    },

    subscribe(listener) {
      stopPolling?.();
      stopPolling = startPolling(connection, listener, (error) => host.report(error));
      return Promise.resolve();
    },

    close() {
      stopPolling?.();
      connection.close();
      workers.releaseLocks();
      return Promise.resolve();
    },

    updateClockMark: (decide) =>
      connection.write((sql) => {
        const [mark = null] = sql.column<string | null>('SELECT clock_mark FROM store');
        sql.run('UPDATE store SET clock_mark = ?', decide(mark));
      }),
  };
}
