import type Driver from 'better-sqlite3';
import { entryOf } from '../time/maps.js';

/** Runs SQL on an open database, and prepares each text only once. */
export class Statements {
  private readonly prepared = new Map<string, Driver.Statement>();

  constructor(readonly database: Driver.Database) {}

  run(sql: string, ...parameters: unknown[]): Driver.RunResult {
    return this.prepare(sql).run(...parameters);
  }

  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- only the caller knows its columns
  row<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.prepare(sql).get(...parameters) as Row | undefined;
  }

  rows<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.prepare(sql).all(...parameters) as Row[];
  }

  /** Holds one row at a time. Nothing may be written until the loop over it has ended. */
  iterate<Row>(sql: string, ...parameters: unknown[]): Iterable<Row> {
    return this.prepare(sql).iterate(...parameters) as Iterable<Row>;
  }

  /** The first column of each row. */
  column<Value = string>(sql: string, ...parameters: unknown[]): Value[] {
    const statement = this.prepare(sql).pluck();
    return statement.all(...parameters) as Value[];
  }

  /** The values of a column that leads an index. It steps from one to the next, however many rows have each. */
  distinct(table: string, column: string): string[] {
    return this.column(`
      WITH RECURSIVE found (value) AS (
        SELECT min(${column}) FROM ${table} WHERE ${column} >= ''
        UNION ALL
        SELECT (SELECT min(${column}) FROM ${table} WHERE ${column} > value) FROM found WHERE value IS NOT NULL
      )
      SELECT value FROM found WHERE value IS NOT NULL`);
  }

  /** An immediate one takes the write lock first, so a busy database stops it before `act` is called. */
  transaction<Result>(kind: 'DEFERRED' | 'IMMEDIATE', act: () => Result): Result {
    this.run(`BEGIN ${kind}`);
    try {
      const result = act();
      this.run('COMMIT');
      return result;
    } finally {
      if (this.database.inTransaction) this.run('ROLLBACK');
    }
  }

  private prepare(sql: string): Driver.Statement {
    // SQLite plans a query afresh for each value of a bare parameter after LIMIT, which is most of a short query's cost.
    return entryOf(this.prepared, sql, () => this.database.prepare(sql.replaceAll('LIMIT ', 'LIMIT +')));
  }
}
