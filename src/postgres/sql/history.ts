// Reading history, and keeping the tallies of runs.
import type { StoredEntry } from '../../scheduler/model/history.js';
import { decodeEntry } from '../../scheduler/store/codec.js';
import type { FoundEntry, HistoryFilter, Tally } from '../../scheduler/store/store.js';
import { askFor, type Session } from '../session.js';
import { defineFunction, type Schema, whole } from './schema.js';

const JOB_HISTORY = defineFunction(
  'tickwright_job_history(job text, wanted bigint) RETURNS SETOF text',
  `
  BEGIN
    RETURN QUERY
      SELECT latest.entry FROM unnest(ARRAY[true, false]) AS series, LATERAL (
        SELECT entry, number FROM tickwright_history WHERE name = job AND is_success = series
        ORDER BY ordinal DESC LIMIT wanted
      ) AS latest
      ORDER BY latest.number DESC LIMIT wanted;
  END`,
);

export async function readHistory(
  session: Session,
  schema: Schema,
  name: string,
  limit: number,
): Promise<StoredEntry[]> {
  const text = `SELECT entry FROM ${schema.quoted}.tickwright_job_history($1, $2) AS entry`;
  const rows = await session.query<{ entry: string }>(text, [name, whole(limit)]);
  return rows.map(({ entry }) => decodeEntry(entry));
}

/** It takes a page for each queue and outcome, and merges them. */
const FIND_ENTRIES = defineFunction(
  'tickwright_find_entries(conditions json, wanted bigint) RETURNS json',
  `
  DECLARE
    asked record;
    queues text[];
    next_queue text;
  BEGIN
    SELECT * INTO asked FROM json_to_record(conditions) AS given (
      queue text, outcomes text[], since bigint, before_time bigint, before_name text, before_number bigint
    );
    next_queue := coalesce(asked.queue, (SELECT min(queue) FROM tickwright_history));
    WHILE next_queue IS NOT NULL LOOP
      queues := queues || next_queue;
      EXIT WHEN asked.queue IS NOT NULL;
      next_queue := (SELECT min(queue) FROM tickwright_history WHERE queue > next_queue);
    END LOOP;

    RETURN to_json(ARRAY(
      SELECT page FROM unnest(queues) AS each_queue, unnest(asked.outcomes) AS each_outcome, LATERAL (
        SELECT time, name, number, queue, entry FROM tickwright_history
        WHERE queue = each_queue AND outcome = each_outcome AND time >= asked.since
          AND (time, name COLLATE "POSIX", number) < (asked.before_time, asked.before_name, asked.before_number)
        ORDER BY time DESC, name COLLATE "POSIX" DESC, number DESC LIMIT wanted
      ) AS page
      ORDER BY page.time DESC, page.name DESC, page.number DESC LIMIT wanted
    ));
  END`,
);

export async function findEntries(
  session: Session,
  schema: Schema,
  { queue, outcomes, from, before }: HistoryFilter,
  limit: number,
): Promise<FoundEntry[]> {
  const conditions = {
    queue,
    outcomes,
    since: whole(Math.ceil(from)),
    before_time: whole(before.time),
    before_name: before.name,
    before_number: whole(before.number),
  };
  const found = await askFor<(Omit<FoundEntry, 'entry'> & { entry: string })[]>(
    session,
    `${schema.quoted}.tickwright_find_entries($1, $2)`,
    [conditions, whole(limit)],
  );
  return found.map((each) => ({ ...each, entry: decodeEntry(each.entry) }));
}

/** It takes rows in order of key, and passes over old ones that are locked, so two calls cannot deadlock. */
export async function addTallies(
  session: Session,
  schema: Schema,
  tallies: readonly Tally[],
  dropBefore: number,
): Promise<void> {
  await session.query(
    `WITH dropped AS (
      DELETE FROM ${schema.quoted}.tickwright_tallies WHERE step < $2 AND (step, queue, outcome) IN (
        SELECT step, queue, outcome FROM ${schema.quoted}.tickwright_tallies WHERE step < $2 FOR UPDATE SKIP LOCKED
      )
    )
    INSERT INTO ${schema.quoted}.tickwright_tallies AS tally
    SELECT step, queue, outcome, sum(count), sum(duration)
    FROM json_populate_recordset(NULL::${schema.quoted}.tickwright_tallies, $1) WHERE step >= $2
    GROUP BY step, queue, outcome ORDER BY step, queue, outcome
    ON CONFLICT (step, queue, outcome) DO UPDATE
    SET count = tally.count + excluded.count, duration = tally.duration + excluded.duration`,
    [tallies, whole(dropBefore)],
  );
}

export function readTallies(session: Session, schema: Schema, from: number, until: number): Promise<Tally[]> {
  return askFor(
    session,
    `to_json(ARRAY(SELECT tally FROM ${schema.quoted}.tickwright_tallies AS tally WHERE step >= $1 AND step < $2))`,
    [whole(Math.ceil(from)), whole(Math.ceil(until))],
  );
}

export const HISTORY_SQL = [JOB_HISTORY, FIND_ENTRIES];
