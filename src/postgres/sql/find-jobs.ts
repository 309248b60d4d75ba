// Finding the names of jobs by their indexes.
import {
  ACTIVE_STATES,
  EXISTING_STATES,
  type IndexFilter,
  LOOK_AT_MOST,
  type WakingJob,
  type Watchlist,
} from '../../scheduler/store/store.js';
import { askFor, type Session } from '../session.js';
import { defineFunction, NOW, type Schema, whole } from './schema.js';

// Added to a prefix, it sorts after the rest of any name.
const LAST_ENDING = '\u{10ffff}'.repeat(101);

/** It steps from one queue to the next through the index. */
const QUEUES = defineFunction(
  'tickwright_queues() RETURNS text[]',
  `
  DECLARE
    queues text[] := '{}';
    next_queue text := (SELECT min(queue COLLATE "POSIX") FROM tickwright_jobs);
  BEGIN
    WHILE next_queue IS NOT NULL LOOP
      queues := queues || next_queue;
      next_queue := (SELECT min(queue COLLATE "POSIX") FROM tickwright_jobs WHERE queue COLLATE "POSIX" > next_queue);
    END LOOP;
    RETURN queues;
  END`,
);

export function listQueues(session: Session, schema: Schema): Promise<string[]> {
  return askFor(session, `to_json(${schema.quoted}.tickwright_queues())`);
}

/** A page of the matches that have this condition. With the collation, it chooses the index. */
const pageWhere = (condition: string, collation = '"POSIX"'): string => `
  SELECT name FROM tickwright_jobs
  WHERE ${condition}
    AND name COLLATE ${collation} > after AND name COLLATE ${collation} BETWEEN asked.first AND asked.last
    AND array_position(asked.states, state) > 0
    AND (asked.queues IS NULL OR queue = ANY (asked.queues))
    AND (asked."isFailing" IS NULL OR is_failing)
    AND (asked."runsOnStart" IS NULL OR runs_on_start)
  ORDER BY name COLLATE ${collation} LIMIT wanted`;

/** It gives at least the first `wanted` matches, in no order, or all of them if that is null. */
const MATCHES = defineFunction(
  'tickwright_matches(conditions json, after text, wanted bigint) RETURNS SETOF text',
  `
  DECLARE asked record;
  BEGIN
    SELECT * INTO asked FROM json_to_record(conditions) AS given (
      first text, last text, states text[], queues text[], tenant text, "isFailing" boolean, "runsOnStart" boolean,
      "isAnyState" boolean
    );
    IF asked.tenant IS NOT NULL THEN
      RETURN QUERY ${pageWhere(`tenant = asked.tenant AND tenant <> ''`)};
    ELSIF asked."isFailing" THEN
      RETURN QUERY ${pageWhere('is_failing')};
    ELSIF asked."runsOnStart" THEN
      RETURN QUERY ${pageWhere('runs_on_start')};
    ELSIF asked."isAnyState" AND asked.queues IS NULL THEN
      RETURN QUERY ${pageWhere('true', '"C"')};
    ELSE
      RETURN QUERY
        SELECT page.name
        FROM unnest(coalesce(asked.queues, tickwright_queues())) AS each_queue, unnest(asked.states) AS each_state,
        LATERAL (
          SELECT name FROM tickwright_jobs
          WHERE queue COLLATE "POSIX" = each_queue AND state = each_state
            AND name COLLATE "POSIX" > after AND name COLLATE "POSIX" BETWEEN asked.first AND asked.last
          ORDER BY name COLLATE "POSIX" LIMIT wanted
        ) AS page;
    END IF;
  END`,
);

function conditionsOf({ prefix = '', states, ...others }: IndexFilter): object {
  return {
    ...others,
    states: states ?? EXISTING_STATES,
    isAnyState: states === undefined,
    first: prefix,
    last: prefix + LAST_ENDING,
  };
}

export async function listNames(
  session: Session,
  schema: Schema,
  filter: IndexFilter,
  after: string,
  limit: number,
): Promise<string[]> {
  const rows = await session.query<{ name: string }>(
    `SELECT name FROM ${schema.quoted}.tickwright_matches($1::text::json, $2::text, $3::text::bigint) AS name
    ORDER BY name COLLATE "C" LIMIT $3::text::bigint`,
    [conditionsOf(filter), after, whole(limit)],
  );
  return rows.map(({ name }) => name);
}

export function countJobs(session: Session, schema: Schema, filter: IndexFilter): Promise<number> {
  const conditions = [conditionsOf(filter)];
  if (filter.tenant !== undefined || filter.isFailing || filter.runsOnStart)
    return askFor(session, `SELECT count(*) FROM ${schema.quoted}.tickwright_matches($1, '', NULL)`, conditions);
  // These may be all the jobs, and a function would gather their names before they could be counted.
  return askFor(
    session,
    `SELECT coalesce(sum(part.count), 0)
    FROM json_to_record($1::text::json) AS asked (first text, last text, states text[], queues text[]),
      unnest(coalesce(asked.queues, ${schema.quoted}.tickwright_queues())) AS each_queue, unnest(asked.states) AS each_state,
    LATERAL (
      SELECT count(*) FROM ${schema.quoted}.tickwright_jobs
      WHERE queue COLLATE "POSIX" = each_queue AND state = each_state
        AND name COLLATE "POSIX" BETWEEN asked.first AND asked.last
    ) AS part`,
    conditions,
  );
}

const WATCHED = defineFunction(
  'tickwright_watched(list json, wanted bigint) RETURNS text[]',
  `
  DECLARE
    now bigint := ${NOW};
    worker text := list->>'worker';
  BEGIN
    CASE list->>'kind'
    WHEN 'cancelling' THEN
      RETURN ARRAY(SELECT name FROM tickwright_jobs WHERE is_cancelling LIMIT wanted);
    WHEN 'stale' THEN
      RETURN ARRAY(SELECT name FROM tickwright_jobs WHERE stale_at <= now ORDER BY stale_at LIMIT wanted);
    WHEN 'heldBy' THEN
      RETURN ARRAY(
        SELECT name FROM tickwright_jobs WHERE workers IS NOT NULL AND worker = ANY (string_to_array(workers, ' '))
        LIMIT wanted
      );
    END CASE;
  END`,
);

export function listWatched(session: Session, schema: Schema, list: Watchlist, limit: number): Promise<string[]> {
  return askFor(session, `to_json(${schema.quoted}.tickwright_watched($1, $2))`, [list, whole(limit)]);
}

const EARLIEST = defineFunction(
  'tickwright_earliest_jobs(until bigint, wanted bigint) RETURNS json',
  `
  BEGIN
    RETURN to_json(ARRAY(
      SELECT job FROM unnest(tickwright_queues()) AS each_queue, LATERAL (
        SELECT name, queue, wake_at AS "wakeAt" FROM (
          SELECT name, queue, wake_at, state FROM tickwright_jobs WHERE queue = each_queue AND wake_at <= until
          ORDER BY wake_at LIMIT ${LOOK_AT_MOST}
        ) AS front
        WHERE state IN ('${ACTIVE_STATES.join("', '")}') LIMIT wanted
      ) AS job
    ));
  END`,
);

export function listEarliest(session: Session, schema: Schema, until: number, limit: number): Promise<WakingJob[]> {
  return askFor(session, `${schema.quoted}.tickwright_earliest_jobs($1, $2)`, [whole(until), whole(limit)]);
}

export const FIND_JOBS_SQL = [QUEUES, MATCHES, WATCHED, EARLIEST];
