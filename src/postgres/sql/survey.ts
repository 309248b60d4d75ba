// What `health()` asks. Each walks the start of one index.
import { LOOK_AT_MOST, type WakingJob } from '../../scheduler/store/store.js';
import type { Session } from '../session.js';
import { NOW, type Schema } from './schema.js';

export function defineEarliest(schema: Schema): string {
  const { jobs } = schema;
  return schema.define(
    'earliest(until bigint, wanted integer) RETURNS SETOF text',
    `
    DECLARE q text COLLATE "C" := (SELECT queue FROM ${jobs} WHERE wake_at IS NOT NULL ORDER BY queue LIMIT 1);
    BEGIN
      WHILE q IS NOT NULL LOOP
        RETURN QUERY
          SELECT concat(name, E'\\t', q, E'\\t', wake_at) FROM (
            SELECT name, wake_at, state FROM ${jobs} WHERE queue = q AND wake_at <= until
            ORDER BY wake_at LIMIT ${LOOK_AT_MOST}
          ) AS first WHERE state IN ('scheduled', 'running') LIMIT wanted;
        q := (SELECT queue FROM ${jobs} WHERE wake_at IS NOT NULL AND queue > q ORDER BY queue LIMIT 1);
      END LOOP;
    END`,
  );
}

export function defineHeld(schema: Schema): string {
  return schema.define(
    'held(wanted integer, worker text) RETURNS SETOF text',
    `BEGIN
      RETURN QUERY SELECT name FROM ${schema.jobs} WHERE workers IS NOT NULL AND strpos(workers, worker) > 0 LIMIT wanted;
    END`,
  );
}

/** Left to itself, a planner whose statistics are old walks every name to find these few. */
export function defineRunning(schema: Schema): string {
  return schema.define(
    'running() RETURNS SETOF text',
    `BEGIN RETURN QUERY SELECT name FROM ${schema.jobs} WHERE state = 'running'; END`,
  );
}

export function defineStale(schema: Schema): string {
  return schema.define(
    'stale(wanted integer) RETURNS SETOF text',
    `
    DECLARE now bigint := ${NOW};
    BEGIN RETURN QUERY SELECT name FROM ${schema.jobs} WHERE stale_at <= now ORDER BY stale_at LIMIT wanted; END`,
  );
}

export async function earliestJobs(
  session: Session,
  schema: Schema,
  until: number,
  limit: number,
): Promise<WakingJob[]> {
  const lines = await session.query(`SELECT ${schema.qualify('earliest')}($1, $2)`, [Math.floor(until), limit]);
  return lines
    .map((line) => line.split('\t'))
    .map(([name = '', queue = '', wakeAt]) => ({ name, queue, wakeAt: Number(wakeAt) }));
}

/** @param worker - Empty for any. */
export function heldJobs(session: Session, schema: Schema, limit: number, worker: string): Promise<string[]> {
  return session.query(`SELECT ${schema.qualify('held')}($1, $2)`, [limit, worker]);
}

export function staleJobs(session: Session, schema: Schema, limit: number): Promise<string[]> {
  return session.query(`SELECT ${schema.qualify('stale')}($1)`, [limit]);
}
