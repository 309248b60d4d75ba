// Reads and writes the rows of one job.
import type { Job } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import { decodeProgress, decodeSpec, encodeProgress, encodeSpec } from '../scheduler/store/codec.js';
import { queueOf } from '../scheduler/store/store.js';
import { appendHistory, clearHistory } from './history.js';
import type { Statements } from './statements.js';

/** A job that remembers its row, so that it can be written again with no read. */
export interface StoredJob extends Job {
  readonly id: number;
  /** What the row's `state` column holds. */
  indexedState: string;
}

// prettier-ignore
export type JobRow = [
  id: number, name: string, version: number, state: string, permits: number, queuedAt: number | null,
  spec: string, progress: string,
];

export const JOB_COLUMNS = 'jobs.id, name, version, state, permits, queued_at, spec, progress';

export function toJob([id, name, version, indexedState, permits, queuedAt, spec, progress]: JobRow): StoredJob {
  const decoded = decodeSpec(spec);
  return { name, version, permits, queuedAt, spec: decoded, progress: decodeProgress(progress), id, indexedState };
}

export function isStored(job: Job): job is StoredJob {
  return 'indexedState' in job;
}

const READ_ONE = `SELECT ${JOB_COLUMNS} FROM jobs JOIN specs USING (id) WHERE name = ?`;
const READ_MANY = `SELECT ${JOB_COLUMNS} FROM json_each(?) AS wanted
  CROSS JOIN jobs ON name = wanted.value CROSS JOIN specs ON specs.id = jobs.id`;

export function readJob(sql: Statements, name: string): StoredJob | null {
  const row = sql.row<JobRow>(READ_ONE, name);
  return row ? toJob(row) : null;
}

export function readJobs(sql: Statements, names: readonly string[]): (StoredJob | null)[] {
  const found = new Map<string, StoredJob>();
  for (const row of sql.iterate<JobRow>(READ_MANY, JSON.stringify(names))) found.set(row[1], toJob(row));
  return names.map((name) => found.get(name) ?? null);
}

const PROGRESS_COLUMNS =
  'version, wake_at, is_running, is_failing, is_cancelling, workers, permits, queued_at, progress';
const SPEC_COLUMNS = 'queue, runs_on_start, limit_key, limit_concurrency';

function progressValues({ job, wakeAt, state, isFailing, isCancelling, workers }: Write): unknown[] {
  return [
    job.version,
    wakeAt,
    Number(state === 'running'),
    // Whether a member is failing depends on its group too.
    Number(isFailing || state === 'member'),
    Number(isCancelling),
    workers.length > 0 ? workers.join(' ') : null,
    job.permits,
    job.queuedAt,
    encodeProgress(job.progress),
  ];
}

function specValues(job: Job): unknown[] {
  const { runOnStart, limit } = job.spec.rules;
  return [queueOf(job), Number(runOnStart), limit?.key ?? null, limit?.concurrency ?? null];
}

const placesFor = (columns: string): string => columns.replace(/\w+/g, '?');
const updateOf = (columns: string): string =>
  `UPDATE jobs SET (${columns}) = (${placesFor(columns)}) WHERE id = ? AND version = ?`;

const ALL_COLUMNS = `${PROGRESS_COLUMNS}, state, ${SPEC_COLUMNS}`;
const INSERT = `INSERT OR IGNORE INTO jobs (${ALL_COLUMNS}, name) VALUES (${placesFor(ALL_COLUMNS)}, ?)`;
// SQLite rewrites the index of every column that is set, changed or not.
const UPDATE_PROGRESS = updateOf(PROGRESS_COLUMNS);
const UPDATE_STATE = updateOf(`${PROGRESS_COLUMNS}, state`);
const UPDATE_ALL = updateOf(ALL_COLUMNS);

const indexedStateOf = ({ state }: Write): string => (state === 'running' ? 'scheduled' : state);

function insertRow(sql: Statements, write: Write): number | null {
  const { job } = write;
  const inserted = sql.run(INSERT, ...progressValues(write), indexedStateOf(write), ...specValues(job), job.name);
  return inserted.changes === 0 ? null : Number(inserted.lastInsertRowid);
}

function updateRow(sql: Statements, write: Write, job: StoredJob): number | null {
  const [values, state] = [progressValues(write), indexedStateOf(write)];
  const statement = write.isNewSpec ? UPDATE_ALL : state === job.indexedState ? UPDATE_PROGRESS : UPDATE_STATE;
  if (statement !== UPDATE_PROGRESS) values.push(state);
  if (statement === UPDATE_ALL) values.push(...specValues(job));
  job.indexedState = state;
  return sql.run(statement, ...values, job.id, write.oldVersion).changes === 0 ? null : job.id;
}

function deleteJob(sql: Statements, id: number, version: number): boolean {
  if (sql.run('DELETE FROM jobs WHERE id = ? AND version = ?', id, version).changes === 0) return false;
  sql.run('DELETE FROM specs WHERE id = ?', id);
  clearHistory(sql, id);
  return true;
}

/** False, with nothing written, if what is stored is not the version that the write was decided on. */
export function writeJob(sql: Statements, write: Write, historyLimit: number): boolean {
  const { job } = write;
  if (write.isDeletion && isStored(job)) return deleteJob(sql, job.id, write.oldVersion);
  const id = isStored(job) ? updateRow(sql, write, job) : insertRow(sql, write);
  if (id === null) return false;
  if (write.isNewSpec) sql.run('INSERT OR REPLACE INTO specs VALUES (?, ?)', id, encodeSpec(job.spec));
  if (write.clearsHistory) clearHistory(sql, id);
  if (write.entries.length > 0) appendHistory(sql, id, write, historyLimit);
  return true;
}
