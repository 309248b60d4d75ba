// Each queue is a range of one index, so the queues that a process lacks cost it nothing.
import type { Job } from '../scheduler/model/job.js';
import { isEmpty, NONE_REFUSED } from '../scheduler/store/commit.js';
import { type Backlog, BATCH_BYTES, type JobStore, type Quota } from '../scheduler/store/store.js';
import type { Clock } from '../time/clock.js';
import { applyCommit } from './commit.js';
import type { Connection } from './connection.js';
import { JobReader, type JobRow, SELECT_JOBS } from './job-rows.js';
import type { Statements } from './statements.js';

const FIRST_DUE = 'queue = :queue AND wake_at <= :now ORDER BY wake_at LIMIT :count';
const NOT_SKIPPED = 'id NOT IN (SELECT jobs.id FROM json_each(:skip) CROSS JOIN jobs ON name = value)';
const DUE_JOBS = `${SELECT_JOBS} WHERE ${NOT_SKIPPED} AND ${FIRST_DUE}`;

const backlogQuery = (table: string, firstDue: string): string => `
  SELECT
    count(*) AS due,
    min(wake_at) AS dueSince,
    (SELECT min(wake_at) FROM ${table} WHERE queue = :queue AND wake_at > :now) AS nextWake
  FROM (SELECT wake_at FROM ${table} WHERE ${firstDue})`;
const JOB_BACKLOG = backlogQuery('jobs', `${NOT_SKIPPED} AND ${FIRST_DUE}`);
const LINE_BACKLOG = backlogQuery('lines', FIRST_DUE);

function dueJobs(sql: Statements, { queue, count, bytes }: Quota, skip: readonly string[], now: number): Job[] {
  const reader = new JobReader(sql, bytes);
  const jobs: Job[] = [];
  for (const row of sql.iterate<JobRow>(DUE_JOBS, { queue, count, now, skip: JSON.stringify(skip) })) {
    jobs.push(reader.decode(row));
    if (reader.isFull) break;
  }
  return jobs;
}

export function jobStore(connection: Connection, clock: Clock): JobStore {
  return {
    peek: (queues, skip) =>
      connection.read((sql) => {
        const common = { now: clock.now(), skip: JSON.stringify(skip) };
        return queues.map(({ queue, count }) => ({
          queue,
          jobs: sql.row(JOB_BACKLOG, { ...common, queue, count }) as Backlog,
          lines: sql.row(LINE_BACKLOG, { ...common, queue, count }) as Backlog,
        }));
      }),

    claim: (quotas, skip, decide) =>
      connection.write((sql) => {
        const now = clock.now();
        const jobs = quotas.flatMap((quota) => dueJobs(sql, quota, skip, now));
        return applyCommit(sql, decide(jobs), now);
      }),

    lock: (names, decide) =>
      connection.write((sql) => {
        const jobs = new JobReader(sql, BATCH_BYTES).read(names);
        const byName = new Map(jobs.map((job, place) => [names[place] as string, job]));
        return applyCommit(sql, decide(byName), clock.now());
      }),

    async commit(commit) {
      if (isEmpty(commit)) return NONE_REFUSED;
      return connection.write((sql) => applyCommit(sql, commit, clock.now()));
    },

    read: (names) => connection.read((sql) => new JobReader(sql, BATCH_BYTES).read(names)),
  };
}
