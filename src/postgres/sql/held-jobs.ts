// The jobs whose runs need attention: their worker has died, or they have been cancelled.
import type { Session } from '../session.js';
import type { Schema } from './schema.js';

export function defineAbandoned(schema: Schema): string {
  return schema.define(
    'abandoned(wanted integer) RETURNS SETOF text',
    `BEGIN
      RETURN QUERY
        SELECT concat(job.name, E'\\t', holder)
        FROM ${schema.jobs} AS job, unnest(string_to_array(job.workers, ' ')) AS holder
        WHERE job.workers IS NOT NULL AND holder <> ALL (ARRAY(SELECT id FROM ${schema.workers}))
        LIMIT wanted;
    END`,
  );
}

export function defineCancelling(schema: Schema): string {
  return schema.define(
    'cancelling() RETURNS SETOF text',
    `BEGIN RETURN QUERY SELECT name FROM ${schema.jobs} WHERE is_cancelling; END`,
  );
}

/** The jobs that are held by a worker with no row. */
export async function abandonedJobs(
  session: Session,
  schema: Schema,
  limit: number,
): Promise<{ name: string; worker: string }[]> {
  const lines = await session.query(`SELECT ${schema.qualify('abandoned')}($1)`, [limit]);
  return lines.map((line) => line.split('\t')).map(([name = '', worker = '']) => ({ name, worker }));
}

export function cancellingJobs(session: Session, schema: Schema): Promise<string[]> {
  return session.query(`SELECT ${schema.qualify('cancelling')}()`);
}
