// Each wraps the transaction of an ORM or a driver, so that a scheduler's call can join it. None imports its package.
import { hasMethod, invalid } from '../errors/checks.js';
import type { Transaction } from '../scheduler/store/store.js';

/** The methods that a helper calls. Their arguments are left open, so that any release's types fit. */
type Having<Method extends string> = Record<Method, (...args: never[]) => unknown>;
type Callable<Method extends string> = Record<Method, (...args: unknown[]) => unknown>;

function wrap<Method extends string>(
  expected: string,
  given: Having<Method>,
  method: Method,
  send: (transaction: Callable<Method>, text: string, values: unknown[]) => unknown,
): Transaction {
  if (!hasMethod(given, method)) throw invalid('The transaction', expected, given);
  return {
    async query(text, values) {
      const result = await send(given as Callable<Method>, text, values);
      return Array.isArray(result) ? { rows: result as unknown[] } : (result as { rows: unknown[] });
    },
  };
}

/** For the `tx` of Drizzle's `db.transaction(async (tx) => …)`, on `pg` or on postgres.js. */
export function fromDrizzle(transaction: Having<'execute'>): Transaction {
  return wrap("what Drizzle's db.transaction() gives its callback", transaction, 'execute', (tx, sql, params) =>
    tx.execute({ getSQL: () => ({ toQuery: () => ({ sql, params }) }) }),
  );
}

/** For the `trx` of Kysely's `db.transaction().execute(async (trx) => …)`. */
export function fromKysely(transaction: Having<'withoutPlugins'>): Transaction {
  // A plugin may rename the columns of the answer.
  return wrap("a transaction of Kysely's", transaction, 'withoutPlugins', (trx, sql, parameters) => {
    const query = { kind: 'RawNode', sqlFragments: [sql], parameters: [] };
    return (trx.withoutPlugins() as Callable<'executeQuery'>).executeQuery({ sql, parameters, query, queryId: {} });
  });
}

/** For the `trx` of Knex's `knex.transaction(async (trx) => …)`. */
export function fromKnex(transaction: Having<'raw'>): Transaction {
  // Knex takes a `?` for each value, in order.
  return wrap("a transaction of Knex's", transaction, 'raw', (trx, text, values) => {
    const bindings = [...text.matchAll(/\$(\d+)/g)].map(([, number]) => values[Number(number) - 1]);
    return trx.raw(text.replace(/\$\d+/g, '?'), bindings);
  });
}

/** For the `manager` of TypeORM's `dataSource.transaction(async (manager) => …)`, or a query runner that has begun one. */
export function fromTypeORM(transaction: Having<'query'>): Transaction {
  return wrap("TypeORM's manager or query runner", transaction, 'query', (manager, text, values) =>
    manager.query(text, values),
  );
}

/** For the `tx` of Prisma's `prisma.$transaction(async (tx) => …)`. */
export function fromPrisma(transaction: Having<'$queryRawUnsafe'>): Transaction {
  return wrap("what Prisma's $transaction() gives its callback", transaction, '$queryRawUnsafe', (tx, text, values) =>
    tx.$queryRawUnsafe(text, ...values),
  );
}

/** For the `sql` of postgres.js's `sql.begin(async (sql) => …)`. */
export function fromPostgresJs(transaction: Having<'unsafe'>): Transaction {
  return wrap("what postgres.js's sql.begin() gives its callback", transaction, 'unsafe', (sql, text, values) =>
    sql.unsafe(text, values),
  );
}
