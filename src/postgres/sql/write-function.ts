// What the functions that insert, update and delete jobs have in common.
import type { Write } from '../../scheduler/model/summary.js';
import type { Session } from '../session.js';
import { type Columns, parametersFor, valuesFor, variablesFor } from './columns.js';
import type { LocatedJob } from './job-line.js';
import type { Schema } from './schema.js';

// The server takes no statement of more than 1 GB, and one near that would not be answered in time.
const BYTES_TO_A_CALL = 32 * 2 ** 20;

export interface WriteFunction {
  readonly name: string;
  readonly columns: Columns;
  /** Statements that set `places` to those of the rows that they wrote, and may set `tids` to where the rows now are. */
  body(schema: Schema): string;
}

export interface WriteSettings {
  readonly historyLimit: number;
  /** How long to wait for a locked row. Null is as long as the session would. */
  readonly patience: string | null;
  /** What to tell the other processes on commit. */
  readonly notice: string | null;
}

export function defineWrite(schema: Schema, write: WriteFunction): string {
  return schema.define(
    `${write.name}(
      history_limit integer, patience text, notice text, total integer, ${parametersFor(write.columns)}
    ) RETURNS text`,
    `
    DECLARE
      ${variablesFor(write.columns)}
      places integer[];
      tids tid[];
    BEGIN
      patience := set_config('lock_timeout', patience, true);
      ${write.body(schema)}
      IF notice IS NOT NULL THEN PERFORM pg_notify('${schema.channel}', notice); END IF;
      RETURN concat(
        CASE WHEN cardinality(places) = total THEN 'all' ELSE array_to_string(places, ' ') END,
        ';', array_to_string(tids, ' ')
      );
    END`,
  );
}

/** A call of a write function, ready to send. */
export interface WriteCall {
  readonly name: string;
  readonly writes: readonly Write[];
  readonly values: readonly (string | Buffer)[];
}

/** There is more than one only if the jobs hold a great deal of data. */
export function callsFor(write: WriteFunction, writes: readonly Write[]): WriteCall[] {
  if (writes.length === 0) return [];
  const values = valuesFor(write.columns, writes);
  const parts = Math.ceil(values.reduce((size, { length }) => size + length, 0) / BYTES_TO_A_CALL);
  const size = Math.ceil(writes.length / parts);
  if (parts === 1) return [{ name: write.name, writes, values }];
  return Array.from({ length: Math.ceil(writes.length / size) }, (_, index) => {
    const part = writes.slice(index * size, (index + 1) * size);
    return { name: write.name, writes: part, values: valuesFor(write.columns, part) };
  });
}

/** Gives the writes that were not made, because the job was not as they expected. */
export async function sendCall(
  session: Session,
  schema: Schema,
  { name, writes, values }: WriteCall,
  { historyLimit, patience, notice }: WriteSettings,
): Promise<Write[]> {
  const list = values.map((_, index) => `$${index + 5}`).join(', ');
  const [answer = ''] = await session.query(
    `SELECT ${schema.qualify(name)}($1, coalesce($2, current_setting('lock_timeout')), $3, $4, ${list})`,
    [historyLimit, patience, notice, writes.length, ...values],
  );
  const [places = '', tids] = answer.split(';');
  if (places === 'all') {
    if (tids) tids.split(' ').forEach((tid, index) => (((writes[index] as Write).job as LocatedJob).ctid = tid));
    return [];
  }
  const done = new Set(places.split(' ').map(Number));
  return writes.filter((_, index) => !done.has(index + 1));
}
