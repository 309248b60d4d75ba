// Reading limits, and the fronts of their lines.
import type { Job } from '../../scheduler/model/job.js';
import type { LimitRecord, LineQuery } from '../../scheduler/store/limit-store.js';
import { askFor, type Session } from '../session.js';
import { JOB_COLUMNS, jobFrom, type JobRow } from './read-jobs.js';
import { defineFunction, NEW_VERSION, type Schema, textArray, whole } from './schema.js';

type LimitJson = Omit<LimitRecord, 'running'> & { readonly running: [tenant: string, places: number][] };

function limitFrom(limit: LimitJson): LimitRecord {
  return { ...limit, running: new Map(limit.running) };
}

/** One statement, so it sees one moment. `claimed` has the versions of the lines that the caller has just claimed. */
const READ_LIMITS = defineFunction(
  'tickwright_read_limits(keys text[], claimed bigint[]) RETURNS json',
  `
  BEGIN
    RETURN to_json(ARRAY(
      SELECT json_build_object(
        'key', asked.key,
        'version', coalesce(stored.version, 0),
        'state', stored.state,
        'pausedUntil', coalesce(stored.paused_until, 0),
        'running', ARRAY(
          SELECT json_build_array(tenant, sum(places)) FROM tickwright_jobs
          WHERE limit_key = asked.key AND places > 0 GROUP BY tenant
        ),
        'lines', ARRAY(
          SELECT json_build_object('queue', queue, 'wakeAt', wake_at, 'version', version, 'isClaimed', version = ANY (claimed))
          FROM tickwright_lines WHERE key = asked.key
        )
      )
      FROM unnest(keys) AS asked (key) LEFT JOIN tickwright_limits AS stored ON stored.key = ANY (ARRAY[asked.key])
    ));
  END`,
);

export async function readLimits(session: Session, schema: Schema, keys: readonly string[]): Promise<LimitRecord[]> {
  const call = `${schema.quoted}.tickwright_read_limits(${textArray('$1')}, '{}')`;
  return (await askFor<LimitJson[]>(session, call, [keys])).map(limitFrom);
}

/** It passes over a line that a commit is writing, so it never waits and needs no lock on the limit. */
const CLAIM_LINES = defineFunction(
  'tickwright_claim_lines(quotas json, now bigint, until bigint) RETURNS json',
  `
  DECLARE
    keys text[];
    versions bigint[];
  BEGIN
    WITH due AS MATERIALIZED (
      SELECT line.* FROM json_to_recordset(quotas) AS quota (queue text, count bigint), LATERAL (
        SELECT key, queue, wake_at FROM tickwright_lines WHERE queue COLLATE "POSIX" = quota.queue AND wake_at <= now
        ORDER BY wake_at LIMIT quota.count FOR UPDATE SKIP LOCKED
      ) AS line
    ), claimed AS (
      UPDATE tickwright_lines AS line SET version = ${NEW_VERSION}, wake_at = until
      FROM due WHERE line.key = ANY (ARRAY[due.key]) AND line.queue = due.queue
      RETURNING line.key, line.version, due.wake_at AS due_since
    )
    SELECT ARRAY(SELECT key FROM claimed GROUP BY key ORDER BY min(due_since)), ARRAY(SELECT version FROM claimed)
    INTO keys, versions;
    RETURN tickwright_read_limits(keys, versions);
  END`,
);

export async function claimLines(
  session: Session,
  schema: Schema,
  quotas: readonly { queue: string; count: number }[],
  now: number,
  until: number,
): Promise<LimitRecord[]> {
  const asked = quotas.map(({ queue, count }) => ({ queue, count: whole(count) }));
  const call = `${schema.quoted}.tickwright_claim_lines($1, $2, $3)`;
  return (await askFor<LimitJson[]>(session, call, [asked, now, whole(until)])).map(limitFrom);
}

/** The tenants whose turn is next. It steps from one to the next through the index, however many jobs each has. */
const NEXT_TENANTS = defineFunction(
  `tickwright_next_tenants(
    line_key text, line_queue text, after text, excepted text[], wanted bigint, skip text[]
  ) RETURNS text[]`,
  `
  DECLARE
    tenants text[] := '{}';
    next_tenant text COLLATE "C";
    -- A text with chr(1) added is the first that comes after it.
    start text := coalesce(after || chr(1), '');
    is_last_lap boolean := after IS NULL;
  BEGIN
    WHILE cardinality(tenants) < wanted LOOP
      SELECT tenant INTO next_tenant FROM tickwright_jobs
      WHERE limit_key = line_key AND queue = line_queue AND tenant >= start AND queued_at IS NOT NULL AND name <> ALL (skip)
      ORDER BY tenant LIMIT 1;
      EXIT WHEN is_last_lap AND (NOT FOUND OR next_tenant > after);
      IF NOT FOUND THEN
        is_last_lap := true;
        start := '';
      ELSE
        IF next_tenant <> ALL (excepted) THEN tenants := tenants || next_tenant; END IF;
        start := next_tenant || chr(1);
      END IF;
    END LOOP;
    RETURN tenants;
  END`,
);

/** The answer to each query begins with a row of nulls. */
const READ_LINES = defineFunction(
  `tickwright_read_lines(queries json, skip text[], bytes_left bigint) RETURNS TABLE (${JOB_COLUMNS})`,
  `
  DECLARE
    line record;
    tenants text[];
    each_tenant bigint;
  BEGIN
    FOR line IN
      SELECT * FROM json_to_recordset(queries) AS asked (
        key text, queue text, "afterTenant" text, "exceptTenants" text[], count bigint, "perTenant" bigint
      )
    LOOP
      RETURN QUERY SELECT NULL::text, NULL::text, NULL::text, NULL::text;
      tenants := tickwright_next_tenants(line.key, line.queue, line."afterTenant", line."exceptTenants", line.count, skip);
      CONTINUE WHEN tenants = '{}';
      each_tenant := least(ceil(line.count::numeric / cardinality(tenants)), line."perTenant");
      FOR name, version, spec, progress IN
        SELECT front.* FROM unnest(tenants) AS turn (tenant), LATERAL (
          SELECT job.name, job.version::text, job.spec, job.progress FROM tickwright_jobs AS job
          WHERE job.limit_key = line.key AND job.queue = line.queue AND job.tenant = turn.tenant
            AND job.queued_at IS NOT NULL AND job.name <> ALL (skip)
          ORDER BY job.queued_at, job.name COLLATE "POSIX" LIMIT each_tenant
        ) AS front
      LOOP
        RETURN NEXT;
        bytes_left := bytes_left - octet_length(spec) - octet_length(progress);
        IF bytes_left <= 0 THEN RETURN; END IF;
      END LOOP;
    END LOOP;
  END`,
);

export async function readLines(
  session: Session,
  schema: Schema,
  queries: readonly LineQuery[],
  skip: readonly string[],
  bytes: number,
): Promise<Job[][]> {
  const asked = queries.map((query) => ({ ...query, count: whole(query.count), perTenant: whole(query.perTenant) }));
  const text = `SELECT * FROM ${schema.quoted}.tickwright_read_lines($1, ${textArray('$2')}, $3)`;
  const answers: Job[][] = [];
  for (const row of await session.query<JobRow | { name: null }>(text, [asked, skip, whole(bytes)])) {
    if (row.name === null) answers.push([]);
    else answers.at(-1)?.push(jobFrom(row));
  }
  return answers;
}

export const READ_LIMITS_SQL = [READ_LIMITS, CLAIM_LINES, NEXT_TENANTS, READ_LINES];
