import { type Job, newToken } from '../scheduler/model/job.js';
import type { LimitRecord, LimitStore, LineQuery, LineRecord } from '../scheduler/store/limit-store.js';
import { frontOfLine, type JobInLine, type LineWalk } from '../scheduler/store/line-front.js';
import type { Clock } from '../time/clock.js';
import { entryOf } from '../time/maps.js';
import type { Connection } from './connection.js';
import { JobReader } from './job-rows.js';
import type { Statements } from './statements.js';

type LimitRow = Pick<LimitRecord, 'version' | 'state' | 'pausedUntil'>;

const NO_RECORD: LimitRow = { version: 0, state: null, pausedUntil: 0 };

const LIMIT_ROW = 'SELECT version, state, paused_until AS pausedUntil FROM limits WHERE key = ?';
const LINES = 'SELECT queue, wake_at AS wakeAt, version FROM lines WHERE key = ?';
const RUNNING = `
  SELECT tenant, sum(places) AS places FROM jobs INDEXED BY jobs_with_places
  WHERE limit_key = ? AND places > 0
  GROUP BY tenant`;
const DUE_LINES = 'SELECT key FROM lines WHERE queue = ? AND wake_at <= ? ORDER BY wake_at LIMIT ?';
const CLAIM_LINE = 'UPDATE lines SET version = ?, wake_at = ? WHERE key = ? AND queue = ?';
const LINE_FROM_TENANT = `
  SELECT tenant, name FROM jobs INDEXED BY jobs_in_line
  WHERE limit_key = ? AND queue = ? AND tenant >= ? AND queued_at IS NOT NULL
  ORDER BY tenant, queued_at, name`;

function readLimit(sql: Statements, key: string, claimedQueues: readonly string[]): LimitRecord {
  const running = sql.rows<{ tenant: string; places: number }>(RUNNING, key);
  const lines = sql.rows<Omit<LineRecord, 'isClaimed'>>(LINES, key);
  return {
    key,
    ...(sql.row<LimitRow>(LIMIT_ROW, key) ?? NO_RECORD),
    running: new Map(running.map(({ tenant, places }) => [tenant, places])),
    lines: lines.map((line) => ({ ...line, isClaimed: claimedQueues.includes(line.queue) })),
  };
}

/** The least text that sorts after this one. */
const justAfter = (text: string): string => `${text}\0`;

function walkOf(sql: Statements, { key, queue }: LineQuery, skip: ReadonlySet<string>): LineWalk {
  return function* (tenant, from) {
    const start = from === 'at' ? tenant : justAfter(tenant);
    for (const job of sql.iterate<JobInLine>(LINE_FROM_TENANT, key, queue, start)) if (!skip.has(job.name)) yield job;
  };
}

export function limitStore(connection: Connection, clock: Clock): LimitStore {
  return {
    claimLines: (quotas, until) =>
      connection.write((sql) => {
        const queuesByKey = new Map<string, string[]>();
        for (const { queue, count } of quotas) {
          for (const key of sql.column(DUE_LINES, queue, clock.now(), count)) {
            sql.run(CLAIM_LINE, newToken(), until, key, queue);
            entryOf(queuesByKey, key, () => []).push(queue);
          }
        }
        return [...queuesByKey].map(([key, queues]) => readLimit(sql, key, queues));
      }),

    readLimits: (keys) => connection.read((sql) => keys.map((key) => readLimit(sql, key, []))),

    readLines: (queries, skip, bytes) =>
      connection.read((sql) => {
        const skipped = new Set(skip);
        const reader = new JobReader(sql, bytes);
        const answers: Job[][] = [];
        for (const query of queries) {
          if (reader.isFull) break;
          answers.push(reader.read(frontOfLine(query, walkOf(sql, query, skipped))) as Job[]);
        }
        return answers;
      }),
  };
}
