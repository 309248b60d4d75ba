import { existsSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { StorageError, TickwrightError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { sleep } from '../time/clock.js';
import { formatOf, migrate, notOurs } from './format.js';

// SQLite waits for a lock with the event loop blocked, so it waits only briefly, and the rest of the waiting is done here.
const BLOCKING_WAIT = 10;
const PAUSE = 40;

export function codeOf(error: unknown): string {
  const { code, cause } = error as { code?: unknown; cause?: unknown };
  return error instanceof StorageError ? codeOf(cause) : String(code);
}

/** The database file, opened when needed and opened afresh after a fault. */
export class Connection {
  private database: Driver.Database | null = null;
  private readonly statements = new Map<string, Driver.Statement>();
  /** Counts the times that it has been opened. */
  generation = 0;

  constructor(
    private readonly driver: typeof Driver,
    readonly path: string,
  ) {}

  /** Runs `act`, which uses `statement`. */
  use<Result>(act: (database: Driver.Database) => Result): Result {
    try {
      return act((this.database ??= this.open()));
    } catch (cause) {
      if (cause instanceof TickwrightError) throw cause;
      if (codeOf(cause) === 'SQLITE_NOTADB') throw notOurs(this.path);
      // A connection that was opened on a read-only file stays read-only.
      if (!codeOf(cause).startsWith('SQLITE_BUSY') && !this.database?.inTransaction) this.close();
      throw new StorageError(`SQLite failed on ${this.path}: ${messageOf(cause)}`, { cause });
    }
  }

  /** As `use`, but waits about this long for another process to finish writing. */
  async patiently<Result>(patience: number, act: (database: Driver.Database) => Result): Promise<Result> {
    for (let waited = 0; ; waited += BLOCKING_WAIT + PAUSE) {
      try {
        return this.use(act);
      } catch (error) {
        if (!codeOf(error).startsWith('SQLITE_BUSY') || waited >= patience) throw error;
        await sleep(PAUSE);
      }
    }
  }

  write<Result>(patience: number, act: () => Result): Promise<Result> {
    return this.patiently(patience, (database) => {
      this.statement('BEGIN IMMEDIATE').run();
      try {
        const result = act();
        this.statement('COMMIT').run();
        return result;
      } finally {
        if (database.inTransaction) this.statement('ROLLBACK').run();
      }
    });
  }

  statement<Row = unknown>(sql: string): Driver.Statement<unknown[], Row> {
    let statement = this.statements.get(sql);
    if (statement === undefined) this.statements.set(sql, (statement = this.use((database) => database.prepare(sql))));
    return statement as Driver.Statement<unknown[], Row>;
  }

  close(): void {
    this.statements.clear();
    this.database?.close();
    this.database = null;
  }

  private open(): Driver.Database {
    // Closing a writable connection can rewrite the file, so one that may be someone else's is first looked at without.
    if (existsSync(this.path)) this.lookAt();
    const database = new this.driver(this.path, { timeout: BLOCKING_WAIT });
    try {
      migrate(database);
      database.pragma('synchronous = NORMAL');
    } catch (error) {
      database.close();
      throw error;
    }
    this.generation++;
    return database;
  }

  private lookAt(): void {
    const database = new this.driver(this.path, { readonly: true, timeout: BLOCKING_WAIT });
    try {
      formatOf(database);
    } catch (error) {
      // A crash while the file was first being made leaves a journal that only a writer can roll back.
      if (codeOf(error) !== 'SQLITE_READONLY_ROLLBACK') throw error;
    } finally {
      database.close();
    }
  }
}
