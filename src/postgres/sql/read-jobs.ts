// Reading whole jobs: the due ones, or the named ones. Those that lock keep their locks until the transaction ends.
import type { Job } from '../../scheduler/model/job.js';
import { decodeJob } from '../../scheduler/store/codec.js';
import { BATCH_BYTES, type QueueStatus, type Quota } from '../../scheduler/store/store.js';
import { askFor, type Session } from '../session.js';
import { defineFunction, NOW, type Schema, textArray, whole } from './schema.js';

export interface JobRow {
  readonly name: string;
  readonly version: string;
  readonly spec: string;
  readonly progress: string;
}

/** For a name that has no job, the other columns are null. */
type NamedRow = JobRow | { readonly name: string; readonly version: null };

export const JOB_COLUMNS = 'name text, version text, spec text, progress text';

export function jobFrom({ name, version, spec, progress }: JobRow): Job {
  return decodeJob(name, Number(version), spec, progress);
}

function jobOrNullFrom(row: NamedRow): Job | null {
  return row.version === null ? null : jobFrom(row);
}

const PEEK = defineFunction(
  'tickwright_peek(queues json, skip text[]) RETURNS json',
  `
  DECLARE now bigint;
  BEGIN
    IF EXISTS (SELECT FROM tickwright_wakes) THEN PERFORM tickwright_apply_wakes(); END IF;
    now := ${NOW};
    RETURN json_build_object('now', now, 'statuses', ARRAY(
      SELECT json_build_object('queue', asked.queue, 'jobs', jobs, 'lines', lines)
      FROM json_to_recordset(queues) AS asked (queue text, count bigint),
      LATERAL (
        SELECT count(*) AS due, min(wake_at) AS "dueSince", (
          SELECT wake_at FROM tickwright_jobs WHERE queue = asked.queue AND wake_at > now ORDER BY wake_at LIMIT 1
        ) AS "nextWake"
        FROM (
          SELECT wake_at FROM tickwright_jobs WHERE queue = asked.queue AND wake_at <= now AND name <> ALL (skip)
          ORDER BY wake_at LIMIT asked.count
        ) AS front
      ) AS jobs,
      LATERAL (
        SELECT count(*) AS due, min(wake_at) AS "dueSince", (
          SELECT wake_at FROM tickwright_lines WHERE queue COLLATE "POSIX" = asked.queue AND wake_at > now
          ORDER BY wake_at LIMIT 1
        ) AS "nextWake"
        FROM (
          SELECT wake_at FROM tickwright_lines WHERE queue COLLATE "POSIX" = asked.queue AND wake_at <= now
          ORDER BY wake_at LIMIT asked.count
        ) AS front
      ) AS lines
    ));
  END`,
);

export function peek(
  session: Session,
  schema: Schema,
  queues: readonly Pick<Quota, 'queue' | 'count'>[],
  skip: readonly string[],
): Promise<{ now: number; statuses: QueueStatus[] }> {
  const asked = queues.map(({ queue, count }) => ({ queue, count: whole(count) }));
  return askFor(session, `${schema.quoted}.tickwright_peek($1, ${textArray('$2')})`, [asked, skip]);
}

const LOCK_DUE = defineFunction(
  `tickwright_lock_due(quotas json, skip text[], now bigint) RETURNS TABLE (${JOB_COLUMNS})`,
  `
  DECLARE
    quota record;
    bytes_left bigint;
  BEGIN
    FOR quota IN SELECT * FROM json_to_recordset(quotas) AS asked (queue text, count bigint, bytes bigint) LOOP
      bytes_left := quota.bytes;
      FOR name, version, spec, progress IN
        SELECT job.name, job.version::text, job.spec, job.progress FROM tickwright_jobs AS job
        WHERE job.queue = quota.queue AND job.wake_at <= now AND job.name <> ALL (skip)
        ORDER BY job.wake_at LIMIT quota.count FOR UPDATE SKIP LOCKED
      LOOP
        RETURN NEXT;
        bytes_left := bytes_left - octet_length(spec) - octet_length(progress);
        EXIT WHEN bytes_left <= 0;
      END LOOP;
    END LOOP;
  END`,
);

export async function lockDueJobs(
  session: Session,
  schema: Schema,
  quotas: readonly Quota[],
  skip: readonly string[],
  now: number,
): Promise<Job[]> {
  const asked = quotas.map(({ queue, count, bytes }) => ({ queue, count: whole(count), bytes: whole(bytes) }));
  const text = `SELECT * FROM ${schema.quoted}.tickwright_lock_due($1, ${textArray('$2')}, $3)`;
  return (await session.query<JobRow>(text, [asked, skip, now])).map(jobFrom);
}

const LOCK_NAMED = defineFunction(
  `tickwright_lock_named(names text[], bytes_left bigint, waits boolean) RETURNS TABLE (${JOB_COLUMNS}, is_locked text)`,
  `
  BEGIN
    IF waits THEN
      PERFORM FROM tickwright_jobs AS job WHERE job.name = ANY (names) ORDER BY job.name FOR UPDATE;
    END IF;
    FOREACH name IN ARRAY names LOOP
      SELECT job.version, job.spec, job.progress INTO version, spec, progress
      FROM tickwright_jobs AS job WHERE job.name = tickwright_lock_named.name FOR UPDATE SKIP LOCKED;
      is_locked := NOT FOUND AND EXISTS (SELECT FROM tickwright_jobs AS job WHERE job.name = tickwright_lock_named.name);
      RETURN NEXT;
      bytes_left := bytes_left - coalesce(octet_length(spec) + octet_length(progress), 0);
      EXIT WHEN bytes_left <= 0;
    END LOOP;
  END`,
);

/** @param waits - Whether to wait for the jobs that another transaction has. If not, they are given as `locked`. */
export async function lockNamedJobs(
  session: Session,
  schema: Schema,
  names: readonly string[],
  waits: boolean,
): Promise<{ jobs: Map<string, Job | null>; locked: string[] }> {
  const rows = await session.query<NamedRow & { is_locked: string }>(
    `SELECT * FROM ${schema.quoted}.tickwright_lock_named(${textArray('$1')}, ${BATCH_BYTES}, ${waits})`,
    [names],
  );
  const jobs = new Map<string, Job | null>();
  const locked: string[] = [];
  for (const row of rows) {
    if (row.is_locked === 'true') locked.push(row.name);
    else jobs.set(row.name, jobOrNullFrom(row));
  }
  return { jobs, locked };
}

const READ_NAMED = defineFunction(
  `tickwright_read_named(names text[], bytes_left bigint) RETURNS TABLE (${JOB_COLUMNS})`,
  `
  BEGIN
    FOR name, version, spec, progress IN
      SELECT asked.name, job.version::text, job.spec, job.progress
      FROM unnest(names) AS asked (name) LEFT JOIN tickwright_jobs AS job ON job.name = ANY (ARRAY[asked.name])
    LOOP
      RETURN NEXT;
      bytes_left := bytes_left - coalesce(octet_length(spec) + octet_length(progress), 0);
      EXIT WHEN bytes_left <= 0;
    END LOOP;
  END`,
);

export async function readJobs(session: Session, schema: Schema, names: readonly string[]): Promise<(Job | null)[]> {
  const text = `SELECT * FROM ${schema.quoted}.tickwright_read_named(${textArray('$1')}, ${BATCH_BYTES})`;
  return (await session.query<NamedRow>(text, [names])).map(jobOrNullFrom);
}

export const READ_JOBS_SQL = [PEEK, LOCK_DUE, LOCK_NAMED, READ_NAMED];
