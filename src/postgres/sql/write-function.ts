// What the functions that insert, update and delete jobs have in common.
import type { Write } from '../../scheduler/model/summary.js';
import type { Session } from '../session.js';
import { type Columns, parametersFor, valuesFor } from './columns.js';
import type { Schema } from './schema.js';

export interface WriteFunction {
  readonly name: string;
  readonly columns: Columns;
  /** Statements that set `written` to 'all', or to the places of the rows that they wrote, separated by commas. */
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
    DECLARE written text;
    BEGIN
      patience := set_config('lock_timeout', patience, true);
      ${write.body(schema)}
      IF notice IS NOT NULL THEN PERFORM pg_notify('${schema.channel}', notice); END IF;
      RETURN coalesce(written, '');
    END`,
  );
}

/** Gives the writes that were not made, because the job was not as they expected. */
export async function callWrite(
  session: Session,
  schema: Schema,
  { name, columns }: WriteFunction,
  writes: readonly Write[],
  { historyLimit, patience, notice }: WriteSettings,
): Promise<Write[]> {
  const values = valuesFor(columns, writes);
  const list = values.map((_, index) => `$${index + 5}`).join(', ');
  const [written = ''] = await session.query(
    `SELECT ${schema.qualify(name)}($1, coalesce($2, current_setting('lock_timeout')), $3, $4, ${list})`,
    [historyLimit, patience, notice, writes.length, ...values],
  );
  if (written === 'all') return [];
  const done = new Set(written.split(',').map(Number));
  return writes.filter((_, index) => !done.has(index + 1));
}
