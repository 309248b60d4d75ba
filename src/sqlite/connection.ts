import { realpathSync } from 'node:fs';
import type Driver from 'better-sqlite3';
import { StorageError, StoreLostError } from '../errors/errors.js';
import { hasCode, storageFault, whileBusy } from './faults.js';
import { FileWatch } from './file-watch.js';
import { openDatabase } from './open.js';
import { Statements } from './statements.js';

// A connection that was opened on a read-only file stays read-only, so after these it is opened afresh.
const REOPEN_AFTER = ['SQLITE_READONLY', 'SQLITE_CANTOPEN', 'SQLITE_IOERR'];

/** The open database. Before each use it checks that its files are still the ones that it opened. */
export class Connection {
  readonly files = new FileWatch();
  /** With links resolved, so that every path to one database leads to the same lock files. */
  readonly realPath: string;
  /** Why it can no longer be used. */
  private ending: StorageError | StoreLostError | null = null;
  private statements: Statements | null = null;

  constructor(
    readonly driver: typeof Driver,
    private readonly path: string,
    private readonly onLost: (error: StoreLostError) => void,
  ) {
    const database = openDatabase(driver, path);
    this.realPath = realpathSync(path);
    this.files.add(path);
    this.adopt(database);
  }

  get isUsable(): boolean {
    return this.ending === null;
  }

  /** One try, which throws if the database is busy. */
  use<Result>(act: (sql: Statements) => Result): Result {
    try {
      this.checkFiles();
      return act(this.statements ?? this.adopt(openDatabase(this.driver, this.path)));
    } catch (cause) {
      if (REOPEN_AFTER.some((code) => hasCode(cause, code))) this.disconnect();
      throw storageFault(this.path, cause);
    }
  }

  read<Result>(act: (sql: Statements) => Result): Promise<Result> {
    return whileBusy(() => this.use(act));
  }

  write<Result>(act: (sql: Statements) => Result): Promise<Result> {
    return this.read((sql) => sql.transaction(() => act(sql)));
  }

  close(): void {
    try {
      this.checkFiles();
    } catch {
      // It has been closed as a lost database must be, or the files cannot be looked at.
    }
    this.ending = new StorageError(`${this.path} was closed by stop() while this call was under way.`);
    this.disconnect();
  }

  private get logFiles(): [log: string, index: string] {
    return [`${this.realPath}-wal`, `${this.realPath}-shm`];
  }

  private adopt(database: Driver.Database): Statements {
    if (database.pragma('journal_mode', { simple: true }) === 'wal')
      for (const path of this.logFiles) this.files.add(path);
    return (this.statements = new Statements(database));
  }

  private disconnect(): void {
    for (const path of this.logFiles) this.files.delete(path);
    this.statements?.database.close();
    this.statements = null;
  }

  private checkFiles(): void {
    if (this.ending) throw this.ending;
    const lost = this.files.findLost();
    if (lost === undefined) return;
    this.ending = new StoreLostError(
      `${lost} was deleted or replaced while in use, so this scheduler runs and stores nothing more. Stop it, and start it again.`,
    );
    this.emptyLog();
    this.disconnect();
    this.onLost(this.ending);
    throw this.ending;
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
