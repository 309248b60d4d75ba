import type { Job } from '../../scheduler/model/job.js';
import type { Session } from '../session.js';
import { JOB_LINE, jobFrom } from './job-line.js';
import type { Schema } from './schema.js';

export function defineRead(schema: Schema): string {
  return schema.define(
    'read(names text) RETURNS SETOF text',
    `BEGIN
      RETURN QUERY SELECT ${JOB_LINE} FROM ${schema.jobs} AS job WHERE job.name = ANY (string_to_array(names, E'\\n'));
    END`,
  );
}

export async function readJobs(session: Session, schema: Schema, names: readonly string[]): Promise<(Job | null)[]> {
  const lines = await session.query(`SELECT ${schema.qualify('read')}($1)`, [names.join('\n')]);
  const found = new Map(lines.map(jobFrom).map((job) => [job.name, job]));
  return names.map((name) => found.get(name) ?? null);
}
