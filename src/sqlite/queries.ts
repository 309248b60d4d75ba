// Finds jobs and history. Where a query has `IN` before the columns that it is ordered by, SQLite walks the index once for
// each combination, and leaves each walk as soon as its rows can no longer make the page.
import { decodeEntry } from '../scheduler/store/codec.js';
import {
  ACTIVE_STATES,
  EXISTING_STATES,
  type FoundEntry,
  type IndexFilter,
  LOOK_AT_MOST,
  type QueryStore,
  type Tally,
  type WakingJob,
  type Watchlist,
} from '../scheduler/store/store.js';
import type { Clock } from '../time/clock.js';
import type { Connection } from './connection.js';
import type { Statements } from './statements.js';

const IN_QUEUES = 'queue IN (SELECT value FROM json_each(:queues))';

const CANCELLING = 'SELECT name FROM jobs INDEXED BY jobs_cancelling WHERE is_cancelling LIMIT ?';
const STALE = 'SELECT name FROM jobs WHERE stale_at <= ? ORDER BY stale_at LIMIT ?';
const HELD_BY =
  'SELECT name FROM jobs INDEXED BY jobs_by_workers WHERE workers IN (SELECT value FROM json_each(?)) LIMIT ?';
const EARLIEST = `
  SELECT name, queue, wake_at AS wakeAt
  FROM (SELECT name, queue, wake_at, state FROM jobs WHERE queue = ? AND wake_at <= ? ORDER BY wake_at LIMIT ${LOOK_AT_MOST})
  WHERE state IN ('${ACTIVE_STATES.join("', '")}')
  LIMIT ?`;

const latestOfSeries = (isSuccess: 0 | 1): string => `
  SELECT number, entry FROM history
  WHERE job_id = (SELECT id FROM jobs WHERE name = :name) AND is_success = ${isSuccess}
  ORDER BY ordinal DESC LIMIT :limit`;
const HISTORY = `
  SELECT entry FROM (SELECT * FROM (${latestOfSeries(0)}) UNION ALL SELECT * FROM (${latestOfSeries(1)}))
  ORDER BY number DESC LIMIT :limit`;
const FIND_ENTRIES = `
  SELECT time, name, number, queue, entry FROM history INDEXED BY history_by_time
  WHERE ${IN_QUEUES}
    AND outcome IN (SELECT value FROM json_each(:outcomes))
    AND time >= :from
    AND (time, name, number) < (:time, :name, :number)
  ORDER BY time DESC, name DESC, number DESC LIMIT :limit`;

const ADD_TALLY = `
  INSERT INTO tallies (step, queue, outcome, count, duration) VALUES (:step, :queue, :outcome, :count, :duration)
  ON CONFLICT DO UPDATE SET count = count + :count, duration = duration + :duration`;
const TALLIES = 'SELECT step, queue, outcome, count, duration FROM tallies WHERE step >= ? AND step < ?';

/** The index to walk, which SQLite cannot choose well with no statistics. */
function indexFor({ tenant, isFailing, runsOnStart, states, queues }: IndexFilter): string {
  if (tenant !== undefined) return 'jobs_by_tenant';
  if (runsOnStart) return 'jobs_run_on_start';
  if (isFailing) return 'jobs_failing';
  return states === undefined && queues === undefined ? 'jobs_by_name' : 'jobs_by_state';
}

/** The part of a query from `FROM` on, and its values. Names are in the order of their UTF-8 bytes. */
function matching(sql: Statements, filter: IndexFilter, after: string): { clause: string; values: object } {
  const { prefix = '', states = EXISTING_STATES, tenant } = filter;
  const index = indexFor(filter);
  const queues = filter.queues ?? (index === 'jobs_by_state' ? sql.distinct('jobs', 'queue') : undefined);
  // There is one lower bound, so that the walk always starts from it. No text in UTF-8 has the byte FF.
  const conditions = [
    "name >= max(:prefix, :after) AND name != :after AND name < :prefix || x'ff'",
    'state IN (SELECT value FROM json_each(:states))',
  ];
  if (queues !== undefined) conditions.push(IN_QUEUES);
  if (tenant !== undefined) conditions.push("tenant = :tenant AND tenant != ''");
  if (filter.isFailing) conditions.push('is_failing');
  if (filter.runsOnStart) conditions.push('runs_on_start');
  return {
    clause: `FROM jobs INDEXED BY ${index} WHERE ${conditions.join(' AND ')}`,
    values: { prefix, after, tenant, states: JSON.stringify(states), queues: JSON.stringify(queues) },
  };
}

function watched(sql: Statements, list: Watchlist, now: number, limit: number): string[] {
  if (list.kind === 'cancelling') return sql.column(CANCELLING, limit);
  if (list.kind === 'stale') return sql.column(STALE, now, limit);
  const withWorker = sql.distinct('jobs', 'workers').filter((workers) => workers.split(' ').includes(list.worker));
  return sql.column(HELD_BY, JSON.stringify(withWorker), limit);
}

export function queryStore(connection: Connection, clock: Clock): QueryStore {
  return {
    names: (filter, after, limit) =>
      connection.read((sql) => {
        const { clause, values } = matching(sql, filter, after);
        return sql.column(`SELECT name ${clause} ORDER BY name LIMIT :limit`, { ...values, limit });
      }),

    count: (filter) =>
      connection.read((sql) => {
        const { clause, values } = matching(sql, filter, '');
        return sql.column<number>(`SELECT count(*) ${clause}`, values)[0] ?? 0;
      }),

    queues: () => connection.read((sql) => sql.distinct('jobs', 'queue')),

    watched: (list, limit) => connection.read((sql) => watched(sql, list, clock.now(), limit)),

    earliest: (until, limit) =>
      connection.read((sql) =>
        sql.distinct('jobs', 'queue').flatMap((queue) => sql.rows<WakingJob>(EARLIEST, queue, until, limit)),
      ),

    history: (name, limit) => connection.read((sql) => sql.column(HISTORY, { name, limit }).map(decodeEntry)),

    findEntries: ({ queue, outcomes, from, before }, limit) =>
      connection.read((sql) => {
        const queues = queue === undefined ? sql.distinct('history', 'queue') : [queue];
        const values = { ...before, queues: JSON.stringify(queues), outcomes: JSON.stringify(outcomes), from, limit };
        const rows = sql.rows<Omit<FoundEntry, 'entry'> & { entry: string }>(FIND_ENTRIES, values);
        return rows.map((row) => ({ ...row, entry: decodeEntry(row.entry) }));
      }),

    addTallies: (tallies, dropBefore) =>
      connection.write((sql) => {
        for (const tally of tallies) sql.run(ADD_TALLY, tally);
        sql.run('DELETE FROM tallies WHERE step < ?', dropBefore);
      }),

    tallies: (from, until) => connection.read((sql) => sql.rows<Tally>(TALLIES, from, until)),
  };
}
