// Turns a file in an old format into today's, in one transaction, and only when no other process has it open.
import { existsSync, realpathSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { StorageError } from '../../errors/errors.js';
import { messageOf, show } from '../../errors/show.js';
import { commitOf } from '../../scheduler/store/commit.js';
import type { StoreHost } from '../../scheduler/store/store.js';
import { applyCommit } from '../commit.js';
import { isBusy } from '../faults.js';
import { createTables, FORMAT, formatOf } from '../format.js';
import { migrationLockOf, removeLockFile, takeLock } from '../lock-file.js';
import { formatOfFile, makeDurable } from '../open.js';
import { Statements } from '../statements.js';
import { lockFilesBeside } from '../workers.js';
import { readFormat1, readFormat2 } from './old-jobs.js';

const OLD_TABLES =
  "SELECT name FROM sqlite_schema WHERE type = 'table' AND name IN ('jobs', 'specs', 'history', 'settings')";
// An index with no SQL is one that SQLite made for a key.
const OLD_INDEXES = "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL";
const NEXT_JOB = 'SELECT rowid AS id, name FROM old_jobs WHERE rowid > ? ORDER BY rowid LIMIT 1';

/** A started process of an earlier release holds one of these, even while a fault has made it close the database. */
function oldLockFilesOf(path: string): string[] {
  const realPath = realpathSync(path);
  return [`${realPath}-lock`, ...lockFilesBeside(realPath)].filter((file) => existsSync(file));
}

/** One try. If another process is in the way, `isBusy` holds for what it throws. */
export function migrate(driver: typeof Driver, path: string, host: StoreHost): void {
  const format = formatOfFile(driver, path);
  if (format === FORMAT) return;
  const oldLocks = oldLockFilesOf(path);
  const held = [takeLock(driver, migrationLockOf(path))];
  try {
    for (const file of oldLocks) held.push(takeLock(driver, file));
    const database = new driver(path, { timeout: 0 });
    held.push(database);
    // An earlier release checks the format only when it opens the file, and would write its own into the new tables. It
    // keeps a shared lock for as long as it has the file open, which makes a write in this mode fail as busy.
    database.pragma('locking_mode = EXCLUSIVE');
    makeDurable(database);
    const sql = new Statements(database);
    sql.transaction('IMMEDIATE', () => {
      // Another process may have migrated it before this one had the lock.
      const current = formatOf(database);
      if (current < FORMAT) convert(sql, current, host);
    });
  } catch (cause) {
    if (!isBusy(cause)) throw cause;
    const message = `${path} has format ${format}, and cannot be migrated while another process is using it. Stop every process of the earlier release first.`;
    throw new StorageError(message, { cause });
  } finally {
    for (const handle of held.reverse()) handle.close();
    removeLockFile(migrationLockOf(path));
  }
  oldLocks.forEach(removeLockFile);
}

/** It holds one job in memory at a time. */
function convert(sql: Statements, format: number, { clock, retention }: StoreHost): void {
  const { database } = sql;
  const oldTables = sql.column(OLD_TABLES);
  for (const index of sql.column(OLD_INDEXES)) database.exec(`DROP INDEX "${index}"`);
  for (const table of oldTables) database.exec(`ALTER TABLE ${table} RENAME TO old_${table}`);
  createTables(database);

  const now = clock.now();
  const readOldJob = format === 1 ? readFormat1 : readFormat2;
  const jobAfter = (id: number): { id: number; name: string } | undefined => sql.row(NEXT_JOB, id);
  for (let job = jobAfter(0); job !== undefined; job = jobAfter(job.id)) {
    try {
      const write = readOldJob(sql, job.id, now, retention);
      if (write !== null) applyCommit(sql, commitOf([write]), now);
    } catch (cause) {
      const message = `${database.name} has been left in format ${format}, because job ${show(job.name)} cannot be migrated: ${messageOf(cause)}`;
      throw new StorageError(message, { cause });
    }
  }

  if (format === 2) sql.run("UPDATE store SET clock_mark = (SELECT value FROM old_settings WHERE key = 'clock')");
  for (const table of oldTables) database.exec(`DROP TABLE old_${table}`);
}
