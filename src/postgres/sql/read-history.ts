import type { StoredEntry } from '../../scheduler/model/history.js';
import { decodeHistory } from '../../scheduler/store/history-rows.js';
import type { Session } from '../session.js';
import type { Schema } from './schema.js';

/** One statement, so that entries on their way to the history table are seen once. Its first row is how many count. */
export function defineHistory(schema: Schema): string {
  return schema.define(
    'read_history(job text, wanted integer) RETURNS SETOF text',
    `BEGIN
      RETURN QUERY
        SELECT part.entries FROM (
          SELECT NULL::bigint AS number, concat_ws(E'\\t', kept, recent) AS entries FROM ${schema.jobs} WHERE name = job
          UNION ALL
          (SELECT number, entries FROM ${schema.history} WHERE name = job ORDER BY number DESC LIMIT wanted)
        ) AS part
        ORDER BY part.number DESC NULLS FIRST;
    END`,
  );
}

/** Newest first. */
export async function readHistory(
  session: Session,
  schema: Schema,
  name: string,
  limit: number,
): Promise<StoredEntry[]> {
  const values = [name, Math.min(limit, 2 ** 31 - 1)];
  const rows = await session.query(`SELECT ${schema.qualify('read_history')}($1, $2)`, values);
  return decodeHistory(rows, limit);
}
