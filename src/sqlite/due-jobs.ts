// Finds what a claim takes. Each queue is a range of one index, so the queues that a process lacks cost it nothing.
import { LOOK_AT_MOST, type Selector, type WakingJob } from '../scheduler/store/store.js';
import { JOB_COLUMNS, type JobRow, type StoredJob, toJob } from './jobs.js';
import type { Statements } from './statements.js';

const FIRST_WAKES = `SELECT value, (SELECT min(wake_at) FROM jobs WHERE queue = value AND wake_at > ?) AS time
  FROM json_each(?) WHERE time IS NOT NULL`;

const IS_DUE = 'queue = :queue AND wake_at <= :now';
// SQLite steps over the skipped jobs, which may be many, far faster than it could hand them over.
const IS_WANTED = 'name NOT IN (SELECT value FROM json_each(:skip))';
const FIRST = 'ORDER BY wake_at LIMIT :limit';
const DUE_JOBS = `SELECT ${JOB_COLUMNS} FROM jobs CROSS JOIN specs USING (id) WHERE ${IS_DUE} AND ${IS_WANTED} ${FIRST}`;
const ANY_DUE_JOBS = `SELECT ${JOB_COLUMNS} FROM jobs CROSS JOIN specs USING (id) WHERE ${IS_DUE} ${FIRST}`;
const DUE_TIMES = `SELECT wake_at FROM jobs WHERE ${IS_DUE} AND ${IS_WANTED} ${FIRST}`;

const FIRST_QUEUE = "SELECT queue FROM jobs WHERE wake_at IS NOT NULL AND queue >= '' ORDER BY queue LIMIT 1";
const NEXT_QUEUE = 'SELECT queue FROM jobs WHERE wake_at IS NOT NULL AND queue > ? ORDER BY queue LIMIT 1';
const EARLIEST = `SELECT name, wake_at
  FROM (SELECT name, wake_at, state FROM jobs WHERE ${IS_DUE} ORDER BY wake_at LIMIT ${LOOK_AT_MOST})
  WHERE state IN ('scheduled', 'running') LIMIT :limit`;

export function earliestJobs(sql: Statements, until: number, limit: number): WakingJob[] {
  const found: WakingJob[] = [];
  for (let [queue] = sql.texts(FIRST_QUEUE); queue !== undefined; [queue] = sql.texts(NEXT_QUEUE, queue))
    for (const [name, wakeAt] of sql.rows<[string, number]>(EARLIEST, { queue, now: until, limit }))
      found.push({ name, queue, wakeAt });
  return found;
}

/** For each queue that has one, its earliest wake time after `after`. */
export function firstWakes(sql: Statements, { queues }: Selector, after: number): [queue: string, time: number][] {
  return sql.rows(FIRST_WAKES, after, JSON.stringify(queues));
}

/** Earliest first. */
export function dueJobs(sql: Statements, selector: Selector, now: number, limit: number): StoredJob[] {
  const skip = JSON.stringify([...selector.skip]);
  const queues = firstWakes(sql, selector, -Infinity).flatMap(([queue, time]) => (time <= now ? queue : []));
  const take = (queue: string, limit: number): StoredJob[] =>
    sql
      .rows<JobRow>(selector.skip.size > 0 ? DUE_JOBS : ANY_DUE_JOBS, { queue, now, skip, limit })
      .map((row) => toJob(sql, row));
  if (queues.length < 2) return queues.flatMap((queue) => take(queue, limit));

  // The wake times alone say whose turn each place in the batch is, so that no job is read in vain.
  const turns = queues
    .flatMap((queue) => sql.rows<[number]>(DUE_TIMES, { queue, now, skip, limit }).map(([time]) => ({ queue, time })))
    .sort((a, b) => a.time - b.time)
    .slice(0, limit);
  const counts = new Map<string, number>();
  for (const { queue } of turns) counts.set(queue, (counts.get(queue) ?? 0) + 1);
  const jobs = new Map([...counts].map(([queue, count]) => [queue, take(queue, count).reverse()]));
  return turns.flatMap(({ queue }) => jobs.get(queue)?.pop() ?? []);
}
