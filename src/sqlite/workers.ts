import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type Driver from 'better-sqlite3';
import type { LiveWorker } from '../scheduler/store/store.js';
import type { Connection } from './connection.js';
import { isLocked, removeLockFile, takeLock } from './lock-file.js';
import type { Statements } from './statements.js';

const ID = /^[0-9a-f]{16}$/;
const NEXT_HOLDERS = 'SELECT workers FROM jobs WHERE workers > ? ORDER BY workers LIMIT 1';
const HELD_BY = 'SELECT name FROM jobs WHERE workers = ? LIMIT ?';
const FORGET_CODE = "DELETE FROM settings WHERE key GLOB 'code:*' AND key NOT IN (SELECT value FROM json_each(?))";

const codeKey = (id: string): string => `code:${id}`;

/** Which workers are alive. Each holds a lock file of its own beside the database, so a blocked one is not dead. */
export class Workers {
  private own: { readonly id: string; readonly lock: Driver.Database } | null = null;

  constructor(private readonly connection: Connection) {}

  get ownId(): string | null {
    return this.own?.id ?? null;
  }

  /** It needs the database's write lock, so that nobody clears away a file that is made and not yet locked. */
  join(sql: Statements): void {
    if (this.own) return;
    for (const id of this.listed()) if (!this.isAlive(id)) removeLockFile(this.pathOf(id));
    sql.run(FORGET_CODE, JSON.stringify(this.listed().map(codeKey)));
    const id = randomBytes(8).toString('hex');
    this.own = { id, lock: takeLock(this.connection.driver, this.pathOf(id)) };
    this.connection.files.add(this.pathOf(id));
  }

  leave(): void {
    if (this.own === null) return;
    this.own.lock.close();
    removeLockFile(this.pathOf(this.own.id));
    this.own = null;
  }

  hasLive(): boolean {
    return this.own !== null || this.listed().some((id) => this.isAlive(id));
  }

  advertise(sql: Statements, code: string): void {
    if (this.own) sql.run('INSERT OR REPLACE INTO settings VALUES (?, ?)', codeKey(this.own.id), code);
  }

  live(sql: Statements): LiveWorker[] {
    return this.listed()
      .filter((id) => this.isAlive(id))
      .map((id) => ({ id, code: sql.texts('SELECT value FROM settings WHERE key = ?', codeKey(id))[0] ?? null }));
  }

  /** The jobs that are held by a worker that is not alive. */
  abandoned(sql: Statements, limit: number): { name: string; worker: string }[] {
    const found: { name: string; worker: string }[] = [];
    // It steps from one distinct value to the next, so its cost does not grow with the runs in flight.
    for (let [holders] = sql.texts(NEXT_HOLDERS, ''); holders; [holders] = sql.texts(NEXT_HOLDERS, holders)) {
      for (const worker of holders.split(' ').filter((id) => !this.isAlive(id))) {
        if (ID.test(worker)) removeLockFile(this.pathOf(worker));
        for (const name of sql.texts(HELD_BY, holders, limit - found.length)) found.push({ name, worker });
      }
    }
    return found;
  }

  private isAlive(id: string): boolean {
    return id === this.own?.id || (ID.test(id) && isLocked(this.connection.driver, this.pathOf(id)));
  }

  private pathOf(id: string): string {
    return `${this.connection.realPath}-lock-${id}`;
  }

  private listed(): string[] {
    const prefix = basename(this.pathOf(''));
    return readdirSync(dirname(this.connection.realPath))
      .flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []))
      .filter((id) => ID.test(id));
  }
}
