import { existsSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { hasCode } from './faults.js';
import { createTables, formatOf, notOurs } from './format.js';

// A batch can change more pages than SQLite's usual log holds, and each would then be written to disk twice.
const LOG_PAGES = 8000;
// The log is cut back to this after a large transaction.
const LOG_BYTES = 64 * 1024 * 1024;

/** The format of a file that may be someone else's. It only reads, since closing a writer can rewrite the file. */
export function formatOfFile(driver: typeof Driver, path: string): number {
  if (!existsSync(path)) return 0;
  const database = new driver(path, { readonly: true, timeout: 0 });
  try {
    return formatOf(database);
  } catch (error) {
    if (hasCode(error, 'SQLITE_NOTADB')) throw notOurs(path);
    // A crash while the file was being made, or put in WAL mode, leaves a journal that only a writer can roll back.
    if (!hasCode(error, 'SQLITE_READONLY_ROLLBACK')) throw error;
  } finally {
    database.close();
  }
  const writer = new driver(path, { timeout: 0 });
  try {
    return formatOf(writer);
  } finally {
    writer.close();
  }
}

/** Makes each commit reach the disk before it is acknowledged. */
export function makeDurable(database: Driver.Database): void {
  // On macOS, only `fullfsync` empties the drive's own cache.
  database.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
  try {
    // On every open, because a copy made by VACUUM INTO is not in WAL mode.
    database.pragma('journal_mode = WAL');
  } catch (error) {
    // It can still be read. The first write fails, and has it opened afresh.
    if (!hasCode(error, 'SQLITE_READONLY')) throw error;
  }
}

/** Opens a file that is new, empty or in today's format. */
export function openDatabase(driver: typeof Driver, path: string): Driver.Database {
  const database = new driver(path, { timeout: 0 });
  try {
    makeDurable(database);
    database.exec(`PRAGMA wal_autocheckpoint = ${LOG_PAGES}; PRAGMA journal_size_limit = ${LOG_BYTES}`);
    // Another process may make the tables before this one has the write lock.
    const createIfEmpty = database.transaction(() => {
      if (formatOf(database) === 0) createTables(database);
    });
    if (formatOf(database) === 0) createIfEmpty.immediate();
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
