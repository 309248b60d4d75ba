import type Driver from 'better-sqlite3';

/** Runs SQL on an open database, and prepares each text only once. A row is an array, which is cheaper to make. */
export class Statements {
  private readonly prepared = new Map<string, Driver.Statement>();

  constructor(readonly database: Driver.Database) {}

  run(sql: string, ...parameters: unknown[]): Driver.RunResult {
    return this.prepare(sql).run(...parameters);
  }

  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- only the caller knows its columns
  row<Row extends unknown[]>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.prepare(sql).get(...parameters) as Row | undefined;
  }

  rows<Row extends unknown[]>(sql: string, ...parameters: unknown[]): Row[] {
    return this.prepare(sql).all(...parameters) as Row[];
  }

  /** Holds one row at a time. Nothing may be written until the loop over it has ended. */
  iterate<Row extends unknown[]>(sql: string, ...parameters: unknown[]): Iterable<Row> {
    return this.prepare(sql).iterate(...parameters) as Iterable<Row>;
  }

  texts(sql: string, ...parameters: unknown[]): string[] {
    return this.rows<[string]>(sql, ...parameters).map(([text]) => text);
  }

  /** It takes the write lock first, so a busy database stops it before `act` is called. */
  transaction<Result>(act: () => Result): Result {
    this.run('BEGIN IMMEDIATE');
    try {
      const result = act();
      this.run('COMMIT');
      return result;
    } finally {
      if (this.database.inTransaction) this.run('ROLLBACK');
    }
  }

  private prepare(sql: string): Driver.Statement {
    let statement = this.prepared.get(sql);
    if (statement === undefined) {
      statement = this.database.prepare(sql);
      this.prepared.set(sql, statement.reader ? statement.raw() : statement);
    }
    return statement;
  }
}
