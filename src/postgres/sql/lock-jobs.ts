import type { Job } from '../../scheduler/model/job.js';
import type { Session } from '../session.js';
import { JOB_LINE, jobFrom } from './job-line.js';
import type { Schema } from './schema.js';

/** It gives the name alone of a job that it could not lock. With a `patience` it waits, in order of name. */
export function defineLock(schema: Schema): string {
  const named = `${schema.jobs} AS job WHERE job.name = ANY (string_to_array(names, E'\\n'))`;
  return schema.define(
    'lock(names text, patience text) RETURNS SETOF text',
    `BEGIN
      IF patience IS NOT NULL THEN
        patience := set_config('lock_timeout', patience, true);
        RETURN QUERY SELECT ${JOB_LINE} FROM ${named} ORDER BY job.name FOR UPDATE;
      ELSE
        RETURN QUERY
          SELECT coalesce(
            (SELECT ${JOB_LINE} FROM ${schema.jobs} AS job WHERE job.name = seen.name FOR UPDATE SKIP LOCKED),
            seen.name
          )
          FROM (SELECT job.name FROM ${named}) AS seen;
      END IF;
    END`,
  );
}

export async function lockJobs(
  session: Session,
  schema: Schema,
  names: readonly string[],
  waits: boolean,
): Promise<(Job | null | 'locked')[]> {
  const patience = waits ? `current_setting('lock_timeout')` : 'NULL';
  const found = new Map<string, Job | 'locked'>();
  for (const line of await session.query(`SELECT ${schema.qualify('lock')}($1, ${patience})`, [names.join('\n')])) {
    const job = line.includes('\t') ? jobFrom(line) : null;
    found.set(job?.name ?? line, job ?? 'locked');
  }
  return names.map((name) => found.get(name) ?? null);
}
