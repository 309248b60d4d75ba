import { realpathSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { StorageError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { codeOf } from './connection.js';

/**
 * The right to run jobs: an exclusive transaction on an empty file beside the database. The operating system ends it
 * when the process dies, and at no other time, so a process that is only blocked is never taken for dead.
 */
export class Leadership {
  private lock: Driver.Database | null = null;

  constructor(
    private readonly driver: typeof Driver,
    private readonly databasePath: string,
  ) {}

  tryToTake(): boolean {
    if (this.lock?.inTransaction) return true;
    try {
      // Every path to one database must lead to one lock.
      this.lock ??= new this.driver(`${realpathSync(this.databasePath)}-lock`, { timeout: 0 });
      this.lock.pragma('journal_mode = MEMORY');
      // The write proves the lock: on a read-only file the transaction would begin and exclude nobody.
      this.lock.exec('BEGIN EXCLUSIVE; PRAGMA user_version = 1');
      return true;
    } catch (cause) {
      this.release();
      if (codeOf(cause).startsWith('SQLITE_BUSY')) return false;
      throw new StorageError(`The lock beside ${this.databasePath} cannot be taken: ${messageOf(cause)}`, { cause });
    }
  }

  release(): void {
    this.lock?.close();
    this.lock = null;
  }
}
