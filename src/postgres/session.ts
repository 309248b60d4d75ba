// The two places to which a statement can be sent: a connection of the store's, and a transaction of the application's.
import type { Transaction } from '../scheduler/store/store.js';

/** It reaches the server as text. An object or a list goes as JSON. */
export type Value = string | number | object | null;

export interface Session {
  /** Each column of a row is text or null. */
  query<Row>(text: string, values?: readonly Value[]): Promise<Row[]>;
}

/** Sends statements that have no parameters, all in one round trip. It gives the rows of the last that has columns. */
export interface Sender {
  send(statements: string): Promise<unknown[]>;
}

function toText(value: Value): string | null {
  return value === null || typeof value === 'string' ? value : JSON.stringify(value);
}

/** Short, since a worker's is written with every run. It needs no escaping. */
export function newId(): string {
  return process.getBuiltinModule('node:crypto').randomBytes(9).toString('hex');
}

/** Between dollar quotes nothing is escaped, so it is enough that the text does not hold the start of the quote. */
function toLiteral(value: Value): string {
  if (typeof value === 'number') return `(${value})`;
  const text = toText(value);
  if (text === null) return 'NULL';
  let tag = '$value';
  while (text.includes(tag)) tag = `$value${newId()}`;
  return `${tag}$${text}${tag}$`;
}

function withValues(text: string, values: readonly Value[]): string {
  return text.replace(/\$(\d+)/g, (_, number: string) => toLiteral(values[Number(number) - 1] ?? null));
}

/**
 * Sends each statement together with others, such as the one that sets the isolation level, at no cost in round trips.
 * The protocol allows no parameters in such a message, so the values are written into the text.
 */
export function sessionOn(sender: Sender, before = '', after = ''): Session {
  return {
    async query<Row>(text: string, values: readonly Value[] = []) {
      const statement = values.length === 0 ? text : withValues(text, values);
      return (await sender.send(`${before}; ${statement}; ${after}`)) as Row[];
    },
  };
}

/** It asks no more of the transaction than a wrapper around an ORM's can give. */
export function sessionIn(transaction: Transaction): Session {
  return {
    async query<Row>(text: string, values: readonly Value[] = []) {
      return (await transaction.query(text, values.map(toText))).rows as Row[];
    },
  };
}

/** Why the store cannot join it, or null if it can. Only inside a transaction does a local setting outlive its statement. */
export async function refusalOf(transaction: Transaction): Promise<string | null> {
  const result: Partial<{ rows: unknown }> | undefined = await transaction.query(
    "SELECT set_config('tickwright.joined', 'true', true)",
    [],
  );
  if (!Array.isArray(result.rows))
    return "The transaction's query method must give { rows }. Wrap that of an ORM, as in fromTypeORM(manager).";
  const isJoined = await askFor<boolean>(sessionIn(transaction), "current_setting('tickwright.joined', true) = 'true'");
  return isJoined ? null : 'The transaction has not begun, or has ended, so the change could not be rolled back.';
}

/** Gives the value of an expression that is JSON or a number. */
export async function askFor<Answer>(session: Session, expression: string, values?: readonly Value[]): Promise<Answer> {
  const [row] = await session.query<{ answer: string }>(`SELECT (${expression})::text AS answer`, values);
  return JSON.parse(row?.answer ?? 'null') as Answer;
}
