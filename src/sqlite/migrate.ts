// Turns a file in format 1 into today's, in one transaction, and only when no other process has it open.
import { existsSync, realpathSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { StorageError } from '../errors/errors.js';
import { messageOf, show } from '../errors/show.js';
import type { Write } from '../scheduler/model/summary.js';
import { groupInFormat1, migrateFormat1 } from '../scheduler/store/format-1.js';
import type { StoreHost } from '../scheduler/store/store.js';
import { isBusy } from './faults.js';
import { createTables, formatOf } from './format.js';
import { writeJob } from './jobs.js';
import { isLocked, removeLockFile, takeLock } from './lock-file.js';
import { makeDurable } from './open.js';
import { Statements } from './statements.js';

type OldRow = [rowid: number, name: string, spec: string, progress: string | null];

const NEXT_JOB = 'SELECT rowid, name, spec, progress FROM old_jobs WHERE rowid > ? ORDER BY rowid LIMIT 1';

const migrationLockOf = (path: string): string => `${realpathSync(path)}-migration`;

/** A large file takes longer than a busy one is waited for, so the process that migrates it holds a lock to say so. */
export function isBeingMigrated(driver: typeof Driver, path: string): boolean {
  return isLocked(driver, migrationLockOf(path));
}

export function migrate(driver: typeof Driver, path: string, host: StoreHost): void {
  const [ownLock, oldLock] = [migrationLockOf(path), `${realpathSync(path)}-lock`];
  const held = [takeLock(driver, ownLock)];
  try {
    // The old release's active process holds this, even while a fault has made it close the database.
    if (existsSync(oldLock)) held.push(takeLock(driver, oldLock));
    const database = new driver(path, { timeout: 0 });
    held.push(database);
    // Its other processes check the format only when they open the file, and would write format 1 into the new tables.
    // Each keeps a shared lock for as long as it has the file open, which makes a write in this mode fail as busy.
    database.pragma('locking_mode = EXCLUSIVE');
    makeDurable(database);
    const sql = new Statements(database);
    sql.transaction(() => formatOf(database) === 1 && convert(sql, host));
  } catch (cause) {
    if (!isBusy(cause)) throw cause;
    const message = `${path} has format 1, and cannot be migrated while another process is using it. Stop every process of the earlier release first.`;
    throw new StorageError(message, { cause });
  } finally {
    for (const handle of held.reverse()) handle.close();
    removeLockFile(ownLock);
  }
  removeLockFile(oldLock);
}

/** It holds one job in memory at a time. */
function convert(sql: Statements, host: StoreHost): void {
  const { database } = sql;
  database.exec('ALTER TABLE jobs RENAME TO old_jobs; ALTER TABLE history RENAME TO old_history');
  createTables(database);
  const now = host.clock.now();
  // All history is kept, since the process that happens to migrate may have a lower limit than the application.
  for (let row = sql.row<OldRow>(NEXT_JOB, 0); row; row = sql.row<OldRow>(NEXT_JOB, row[0]))
    writeJob(sql, convertJob(sql, row, now, host.retention), Infinity);
  database.exec('DROP TABLE old_jobs; DROP TABLE old_history');
}

function convertJob(sql: Statements, [, name, spec, progress]: OldRow, now: number, retention: number): Write {
  try {
    const group = groupInFormat1(spec);
    const [groupProgress = null] =
      group === null ? [] : sql.texts('SELECT progress FROM old_jobs WHERE name = ?', group);
    const history = sql.texts('SELECT entry FROM old_history WHERE name = ? ORDER BY number', name);
    return migrateFormat1({ spec, progress, groupProgress, history }, now, retention);
  } catch (cause) {
    const message = `${sql.database.name} has been left in format 1, because job ${show(name)} cannot be migrated: ${messageOf(cause)}`;
    throw new StorageError(message, { cause });
  }
}
