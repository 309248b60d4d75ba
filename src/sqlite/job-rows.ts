// Reads and writes the rows of one job: its own, its spec's and those of its history.
import type { Job } from '../scheduler/model/job.js';
import type { HistoryRow, Write } from '../scheduler/model/write.js';
import { decodeJob, encodeEntry, encodeProgress, encodeSpec } from '../scheduler/store/codec.js';
import type { Statements } from './statements.js';

export interface JobRow {
  readonly name: string;
  readonly version: number;
  readonly spec: string;
  readonly progress: string;
}

export const SELECT_JOBS = 'SELECT name, version, spec, progress FROM jobs CROSS JOIN specs USING (id)';
const SELECT_BY_NAME = `${SELECT_JOBS} WHERE name = ?`;

/** Decodes jobs, and counts their size against a bound. */
export class JobReader {
  constructor(
    private readonly sql: Statements,
    private bytesLeft: number,
  ) {}

  get isFull(): boolean {
    return this.bytesLeft < 0;
  }

  decode({ name, version, spec, progress }: JobRow): Job {
    this.bytesLeft -= spec.length + progress.length;
    return decodeJob(name, version, spec, progress);
  }

  /** Gives a job or null for each name in turn, until it is full. */
  read(names: Iterable<string>): (Job | null)[] {
    const jobs: (Job | null)[] = [];
    for (const name of names) {
      if (this.isFull) break;
      const row = this.sql.row<JobRow>(SELECT_BY_NAME, name);
      jobs.push(row ? this.decode(row) : null);
    }
    return jobs;
  }
}

// SQLite rewrites the index of every column that is set, changed or not. So those that follow the spec are set apart.
const SPEC_COLUMNS = 'queue, tenant, runs_on_start';
const PROGRESS_COLUMNS =
  'version, state, is_failing, is_cancelling, wake_at, stale_at, workers, limit_key, places, queued_at, progress';

const ID_OF_NAME = '(SELECT id FROM jobs WHERE name = ?)';

const INSERT_JOB = `
  INSERT INTO jobs (name, ${SPEC_COLUMNS}, ${PROGRESS_COLUMNS})
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
  ON CONFLICT DO NOTHING`;
const UPDATE_SPEC_COLUMNS = `UPDATE jobs SET (${SPEC_COLUMNS}) = (?, ?, ?) WHERE name = ?`;
const UPDATE_PROGRESS_COLUMNS = `
  UPDATE jobs SET (${PROGRESS_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
  WHERE name = ? AND version = ?`;
const UPDATE_SPEC = `UPDATE specs SET spec = ? WHERE id = ${ID_OF_NAME}`;
const INSERT_ENTRY = `
  INSERT INTO history (job_id, is_success, ordinal, queue, outcome, time, name, number, entry)
  VALUES (${ID_OF_NAME}, ?, ?, ?, ?, ?, ?, ?, ?)`;
const DROP_ENTRIES = `DELETE FROM history WHERE job_id = ${ID_OF_NAME} AND is_success = ? AND ordinal <= ?`;
const CLEAR_HISTORY = `DELETE FROM history WHERE job_id = ${ID_OF_NAME}`;

function specValues({ index }: Write): unknown[] {
  return [index.queue, index.tenant, Number(index.runsOnStart)];
}

function progressValues({ job, index }: Write): unknown[] {
  return [
    job.version,
    index.state,
    Number(index.isFailing),
    Number(index.isCancelling),
    index.wakeAt,
    index.staleAt,
    index.workers.length > 0 ? index.workers.join(' ') : null,
    index.limitKey,
    index.places,
    index.queuedAt,
    encodeProgress(job.progress),
  ];
}

function addEntry(sql: Statements, name: string, row: HistoryRow): void {
  const { entry, ordinal, dropsUpTo, queue, time, number } = row;
  const series = Number(row.isSuccess);
  sql.run(INSERT_ENTRY, name, series, ordinal, queue, entry.outcome, time, name, number, encodeEntry(entry));
  if (dropsUpTo > 0) sql.run(DROP_ENTRIES, name, series, dropsUpTo);
}

function insertJob(sql: Statements, write: Write): boolean {
  const { name, spec } = write.job;
  const { changes, lastInsertRowid } = sql.run(INSERT_JOB, name, ...specValues(write), ...progressValues(write));
  if (changes === 0) return false;
  sql.run('INSERT INTO specs (id, spec) VALUES (?, ?)', lastInsertRowid, encodeSpec(spec));
  for (const row of write.history) addEntry(sql, name, row);
  return true;
}

function updateJob(sql: Statements, write: Write): boolean {
  const { name, spec } = write.job;
  const { changes } = sql.run(UPDATE_PROGRESS_COLUMNS, ...progressValues(write), name, write.oldVersion);
  if (changes === 0) return false;
  if (write.isNewSpec) {
    sql.run(UPDATE_SPEC_COLUMNS, ...specValues(write), name);
    sql.run(UPDATE_SPEC, encodeSpec(spec), name);
  }
  if (write.clearsHistory) sql.run(CLEAR_HISTORY, name);
  for (const row of write.history) addEntry(sql, name, row);
  return true;
}

function deleteJob(sql: Statements, { job, oldVersion }: Write): boolean {
  const [id] = sql.column<number>('SELECT id FROM jobs WHERE name = ? AND version = ?', job.name, oldVersion);
  if (id === undefined) return false;
  sql.run('DELETE FROM jobs WHERE id = ?', id);
  sql.run('DELETE FROM specs WHERE id = ?', id);
  sql.run('DELETE FROM history WHERE job_id = ?', id);
  return true;
}

/** False, with nothing written, if the job no longer has the version that was read. */
export function writeJob(sql: Statements, write: Write): boolean {
  if (write.oldVersion === 0) return insertJob(sql, write);
  return write.isDeletion ? deleteJob(sql, write) : updateJob(sql, write);
}
