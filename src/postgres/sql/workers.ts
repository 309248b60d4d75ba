// Each worker has one row, which says until when it is to be taken for alive.
import type { Roster } from '../../scheduler/store/worker-store.js';
import { askFor, type Session } from '../session.js';
import { defineFunction, NOW, type Schema, textArray } from './schema.js';

/** The `application_name` of a worker's transactions. */
export const labelOf = (worker: string): string => `tickwright ${worker}`;

export async function addWorker(session: Session, schema: Schema, worker: string, duration: number): Promise<void> {
  await session.query(`INSERT INTO ${schema.quoted}.tickwright_workers VALUES ($1, ${NOW} + $2)`, [worker, duration]);
}

export async function renewLease(session: Session, schema: Schema, worker: string, duration: number): Promise<boolean> {
  const text = `UPDATE ${schema.quoted}.tickwright_workers SET lease_end = ${NOW} + $2 WHERE name = $1 RETURNING name`;
  return (await session.query(text, [worker, Math.ceil(duration)])).length > 0;
}

/** Gives the names of the workers that it removed. */
async function removeWhere(session: Session, schema: Schema, condition: string, values: string[]): Promise<string[]> {
  const rows = await session.query<{ name: string }>(
    `WITH removed AS (
      DELETE FROM ${schema.quoted}.tickwright_workers WHERE ${condition} RETURNING name
    ), counted AS (
      UPDATE ${schema.quoted}.tickwright_store SET departures = departures + 1 WHERE (SELECT count(*) FROM removed) > 0
    )
    SELECT name FROM removed`,
    values,
  );
  return rows.map(({ name }) => name);
}

export async function removeWorker(session: Session, schema: Schema, worker: string): Promise<void> {
  await removeWhere(session, schema, 'name = $1', [worker]);
}

/**
 * Also ends any transaction that they have left open. The server's own timeout ends one that is idle, but not one whose
 * process was blocked or cut off half-way through reading an answer.
 */
export async function removeLapsedWorkers(session: Session, schema: Schema): Promise<void> {
  const lapsed = `SELECT name FROM ${schema.quoted}.tickwright_workers WHERE lease_end <= ${NOW} FOR UPDATE SKIP LOCKED`;
  const removed = await removeWhere(session, schema, `name IN (${lapsed})`, []);
  if (removed.length === 0) return;
  await session.query(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = ANY (${textArray('$1')}) AND usename = current_user AND datname = current_database()`,
    [removed.map(labelOf)],
  );
}

/** The roster, and all that a worker would otherwise hear only from notices. */
export interface Poll {
  readonly roster: Roster;
  readonly now: number;
  /** What tells this store from one that has been made in its place. Null if its tables have been emptied. */
  readonly storeId: string | null;
  /** The earliest wake time of a job or a line in the queues. */
  readonly nextWake: number | null;
  readonly isCancelling: boolean;
}

const POLL = defineFunction(
  'tickwright_poll_store(queues text[], skip text[]) RETURNS json',
  `
  DECLARE now bigint := ${NOW};
  BEGIN
    RETURN json_build_object(
      'roster', json_build_object(
        'alive', ARRAY(SELECT name FROM tickwright_workers WHERE lease_end > now ORDER BY name),
        'hasLapsed', EXISTS (SELECT FROM tickwright_workers WHERE lease_end <= now),
        'departures', coalesce((SELECT departures FROM tickwright_store), 0)
      ),
      'storeId', (SELECT id FROM tickwright_store),
      'nextWake', (
        SELECT min(least(
          (SELECT wake_at FROM tickwright_jobs WHERE queue = each_queue AND wake_at IS NOT NULL AND name <> ALL (skip)
            ORDER BY wake_at LIMIT 1),
          (SELECT wake_at FROM tickwright_lines WHERE queue COLLATE "POSIX" = each_queue ORDER BY wake_at LIMIT 1),
          (SELECT now FROM tickwright_wakes LIMIT 1)
        ))
        FROM unnest(queues) AS each_queue
      ),
      'isCancelling', EXISTS (SELECT FROM tickwright_jobs WHERE is_cancelling),
      'now', now
    );
  END`,
);

export function poll(
  session: Session,
  schema: Schema,
  queues: readonly string[],
  skip: readonly string[],
): Promise<Poll> {
  return askFor(session, `${schema.quoted}.tickwright_poll_store(${textArray('$1')}, ${textArray('$2')})`, [
    queues,
    skip,
  ]);
}

/** One statement sees one moment, and a worker is listed before it holds anything. */
const DEPARTED_HOLDERS = defineFunction(
  'tickwright_departed_holders() RETURNS text[]',
  `
  BEGIN
    RETURN ARRAY(
      SELECT unnest(string_to_array(workers, ' ')) FROM tickwright_jobs WHERE workers IS NOT NULL
      EXCEPT SELECT name FROM tickwright_workers
    );
  END`,
);

export function listDepartedHolders(session: Session, schema: Schema): Promise<string[]> {
  return askFor(session, `to_json(${schema.quoted}.tickwright_departed_holders())`);
}

export async function setCode(session: Session, schema: Schema, worker: string, code: string): Promise<void> {
  await session.query(`UPDATE ${schema.quoted}.tickwright_workers SET code = $2 WHERE name = $1`, [worker, code]);
}

export async function readCode(
  session: Session,
  schema: Schema,
  workers: readonly string[],
): Promise<(string | null)[]> {
  const rows = await session.query<{ name: string; code: string | null }>(
    `SELECT name, code FROM ${schema.quoted}.tickwright_workers WHERE name = ANY (${textArray('$1')})`,
    [workers],
  );
  const codes = new Map(rows.map(({ name, code }) => [name, code]));
  return workers.map((worker) => codes.get(worker) ?? null);
}

export const WORKERS_SQL = [POLL, DEPARTED_HOLDERS];
