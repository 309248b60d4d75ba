// A lock is an exclusive transaction on an empty SQLite file. The operating system ends it when the process dies, and at
// no other time. It also ends when the process closes any descriptor of the file, so only SQLite may open these files.
import { existsSync, realpathSync, rmSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { hasCode, isBusy } from './faults.js';

/** Closing what it gives ends the lock. It throws SQLITE_BUSY if the lock is held. */
export function takeLock(driver: typeof Driver, path: string): Driver.Database {
  const lock = new driver(path, { timeout: 0 });
  try {
    lock.pragma('journal_mode = MEMORY');
    // The write proves the lock: on a read-only file the transaction would begin and exclude nobody.
    return lock.exec('BEGIN EXCLUSIVE; PRAGMA user_version = 1');
  } catch (error) {
    lock.close();
    throw error;
  }
}

/** It only reads, so two processes that look at once do not take each other for the holder. */
export function isLocked(driver: typeof Driver, path: string): boolean {
  let reader: Driver.Database | undefined;
  try {
    reader = new driver(path, { readonly: true, timeout: 0 });
    reader.pragma('user_version');
    return false;
  } catch (error) {
    if (isBusy(error)) return true;
    if (hasCode(error, 'SQLITE_NOTADB') || !existsSync(path)) return false;
    // A lock that cannot be looked at may well be held.
    throw error;
  } finally {
    reader?.close();
  }
}

export function removeLockFile(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch {
    // A file that nobody has locked does no harm.
  }
}

export function migrationLockOf(databasePath: string): string {
  return `${realpathSync(databasePath)}-migration`;
}

/** A large file takes longer than a busy one is waited for, so the process that migrates it holds a lock to say so. */
export function isBeingMigrated(driver: typeof Driver, databasePath: string): boolean {
  return isLocked(driver, migrationLockOf(databasePath));
}
