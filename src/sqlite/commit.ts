// Applies a commit, inside a transaction that has the write lock.
import { newToken } from '../scheduler/model/job.js';
import type { Commit, LimitWrite, LineWake, LineWrite, Refusals } from '../scheduler/store/commit.js';
import { writeJob } from './job-rows.js';
import type { Statements } from './statements.js';

const TAKEN_NAMES = 'SELECT name FROM json_each(?) CROSS JOIN jobs ON name = value';
const PUT_LIMIT = `
  INSERT INTO limits (key, version, state) VALUES (:key, :version, :state)
  ON CONFLICT DO UPDATE SET version = :version, state = :state`;
const PAUSE_LIMIT = `
  INSERT INTO limits (key, version, paused_until) VALUES (:key, :version, :until)
  ON CONFLICT DO UPDATE SET version = :version, paused_until = max(paused_until, :until)`;
const SAME_LINE = 'key = :key AND queue = :queue AND version = :version';
const WAKE = 'SET version = :version, wake_at = min(wake_at, :now)';
const WAKE_ONE_LINE = `
  INSERT INTO lines (key, queue, version, wake_at) VALUES (:key, :queue, :version, :now)
  ON CONFLICT DO UPDATE ${WAKE}`;

/** Whether the write was made. */
function writeLimit(sql: Statements, limit: LimitWrite): boolean {
  const [version = 0] = sql.column<number>('SELECT version FROM limits WHERE key = ?', limit.key);
  if (version !== limit.oldVersion) return false;
  sql.run(limit.state === null ? 'DELETE FROM limits WHERE key = :key' : PUT_LIMIT, limit);
  return true;
}

function writeLine(sql: Statements, line: LineWrite): void {
  if (line.wakeAt === null) sql.run(`DELETE FROM lines WHERE ${SAME_LINE}`, line);
  else sql.run(`UPDATE lines SET wake_at = :wakeAt WHERE ${SAME_LINE}`, line);
}

function wakeLines(sql: Statements, { key, queue }: LineWake, now: number): void {
  const values = { key, queue, version: newToken(), now: Math.floor(now) };
  if (key === undefined) sql.run(`UPDATE lines ${WAKE} WHERE queue = :queue`, values);
  else if (queue === undefined) sql.run(`UPDATE lines ${WAKE} WHERE key = :key`, values);
  else sql.run(WAKE_ONE_LINE, values);
}

/** Gives the names of the jobs that it refused. */
function writeJobs(sql: Statements, { jobs, isAllOrNone }: Commit, refusedLimits: ReadonlySet<string>): string[] {
  const conflicts = isAllOrNone ? sql.column(TAKEN_NAMES, JSON.stringify(jobs.map(({ job }) => job.name))) : [];
  if (conflicts.length > 0) return conflicts;
  for (const write of jobs) {
    const lacksLimit = write.needsLimit !== null && refusedLimits.has(write.needsLimit);
    if (lacksLimit || !writeJob(sql, write)) conflicts.push(write.job.name);
  }
  return conflicts;
}

export function applyCommit(sql: Statements, commit: Commit, now: number): Refusals {
  const refusedLimits = new Set<string>();
  for (const limit of commit.limits) if (!writeLimit(sql, limit)) refusedLimits.add(limit.key);
  const conflicts = writeJobs(sql, commit, refusedLimits);
  for (const pause of commit.pauses) sql.run(PAUSE_LIMIT, { ...pause, version: newToken() });
  for (const line of commit.lines) writeLine(sql, line);
  for (const wake of commit.wakes) wakeLines(sql, wake, now);
  return { conflicts, locked: [] };
}
