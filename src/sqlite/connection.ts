import { realpathSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { StorageError, StoreLostError } from '../errors/errors.js';
import { hasCode, storageFault, whileBusy } from './faults.js';
import { FileWatch } from './file-watch.js';
import { openDatabase } from './open.js';
import { Statements } from './statements.js';

// A connection that was opened on a read-only file stays read-only, so after these it is opened afresh.
const REOPEN_AFTER = ['SQLITE_READONLY', 'SQLITE_CANTOPEN', 'SQLITE_IOERR'];

/** The database. Before each use it checks that its files are still the ones that it opened. */
export class Connection {
  files = new FileWatch();
  /** With links resolved, so that every path to one database leads to the same lock files. */
  realPath = '';
  /** Set when a file has been deleted or replaced, until the next `open`. */
  loss: StoreLostError | null = null;
  /** Null while it is closed. */
  private openedWith: typeof Driver | null = null;
  private statements: Statements | null = null;

  constructor(private readonly path: string) {}

  get driver(): typeof Driver {
    if (this.openedWith !== null) return this.openedWith;
    throw new StorageError(`${this.path} was closed by stop() while this call was under way.`);
  }

  open(driver: typeof Driver): void {
    const database = openDatabase(driver, this.path);
    this.openedWith = driver;
    this.loss = null;
    this.realPath = realpathSync(this.path);
    this.files = new FileWatch();
    this.files.add(this.path);
    this.adopt(database);
  }

  /** One try, which throws if the database is busy. */
  use<Result>(act: (sql: Statements) => Result): Result {
    try {
      const { driver } = this;
      this.checkFiles();
      return act(this.statements ?? this.adopt(openDatabase(driver, this.path)));
    } catch (cause) {
      if (REOPEN_AFTER.some((code) => hasCode(cause, code))) this.disconnect();
      throw storageFault(this.path, cause);
    }
  }

  /** All that `act` reads is from one moment. */
  read<Result>(act: (sql: Statements) => Result): Promise<Result> {
    return whileBusy(() => this.use((sql) => sql.transaction('DEFERRED', () => act(sql))));
  }

  /** No other process writes while `act` runs. */
  write<Result>(act: (sql: Statements) => Result): Promise<Result> {
    return whileBusy(() => this.use((sql) => sql.transaction('IMMEDIATE', () => act(sql))));
  }

  close(): void {
    try {
      if (this.openedWith !== null) this.checkFiles();
    } catch {
      // It has been closed as a lost database must be, or the files cannot be looked at.
    }
    this.openedWith = null;
    this.disconnect();
  }

  private get logFiles(): [log: string, index: string] {
    return [`${this.realPath}-wal`, `${this.realPath}-shm`];
  }

  private adopt(database: Driver.Database): Statements {
    if (database.pragma('journal_mode', { simple: true }) === 'wal')
      for (const path of this.logFiles) this.files.add(path);
    this.statements = new Statements(database);
    return this.statements;
  }

  private disconnect(): void {
    for (const path of this.logFiles) this.files.delete(path);
    this.statements?.database.close();
    this.statements = null;
  }

  private checkFiles(): void {
    if (this.loss) throw this.loss;
    const lost = this.files.findLost();
    if (lost === undefined) return;
    this.loss = new StoreLostError(
      `${lost} was deleted or replaced while in use, so this scheduler runs and stores nothing more. Stop it, and start it again.`,
    );
    this.emptyLog();
    this.disconnect();
    throw this.loss;
  }

  /** SQLite would apply the old file's log to a file that has taken its place, and so corrupt that. */
  private emptyLog(): void {
    try {
      if (this.logFiles.every((path) => this.files.isIntact(path)))
        this.statements?.database.pragma('wal_checkpoint(TRUNCATE)');
    } catch {
      // The loss is what matters, and that is reported.
    }
  }
}
