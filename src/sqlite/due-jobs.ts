// Finds what a claim takes. Each queue is a range of one index, so the queues that a process lacks cost it nothing.
import type { Selector } from '../scheduler/store/store.js';
import { JOB_COLUMNS, type JobRow, type StoredJob, toJob } from './jobs.js';
import type { Statements } from './statements.js';

const FIRST_WAKES = `SELECT value, (SELECT min(wake_at) FROM jobs WHERE queue = value AND wake_at > ?) AS time
  FROM json_each(?) WHERE time IS NOT NULL`;
const DUE = `SELECT wake_at, id, name FROM jobs WHERE queue = ? AND wake_at <= ? ORDER BY wake_at`;
const BY_ID = `SELECT ${JOB_COLUMNS} FROM json_each(?) AS wanted
  CROSS JOIN jobs ON jobs.id = wanted.value CROSS JOIN specs ON specs.id = jobs.id`;

type Place = [wakeAt: number, id: number, name: string];

/** For each queue that has one, its earliest wake time after `after`. */
export function firstWakes(sql: Statements, { queues }: Selector, after: number): [queue: string, time: number][] {
  return sql.rows(FIRST_WAKES, after, JSON.stringify(queues));
}

/** Earliest first. */
export function dueJobs(sql: Statements, selector: Selector, now: number, limit: number): StoredJob[] {
  const places: Place[] = [];
  for (const [queue, time] of firstWakes(sql, selector, -Infinity)) {
    if (time > now || limit === 0) continue;
    let count = 0;
    for (const place of sql.iterate<Place>(DUE, queue, now)) {
      if (selector.skip.has(place[2])) continue;
      places.push(place);
      if (++count === limit) break;
    }
  }
  const ids = places
    .sort((a, b) => a[0] - b[0] || a[1] - b[1])
    .slice(0, limit)
    .map(([, id]) => id);
  return Array.from(sql.iterate<JobRow>(BY_ID, JSON.stringify(ids)), toJob);
}
