// Reads and writes the rows of one job.
import type { Job } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import { decodeProgress, decodeSpec, encodeProgress, encodeSpec } from '../scheduler/store/codec.js';
import { archives, encodeEntries } from '../scheduler/store/history-rows.js';
import { queueOf } from '../scheduler/store/store.js';
import { ADD_TO_RECENT, archive, clearHistory, deleteArchive } from './history.js';
import type { Statements } from './statements.js';

/** A job that remembers its row, so that it can be written again with no read. */
export interface StoredJob extends Job {
  readonly id: number;
  /** What the row's `state` column holds, or null if any of RARE_COLUMNS is in use. */
  plainState: string | null;
}

// prettier-ignore
export type JobRow = [id: number, name: string, version: number, indexed: string, spec: string | null, progress: string];

// Each column costs the driver time, so `indexed` is the state or, if any of RARE_COLUMNS is in use, an array of two.
// A large spec is left out and read by itself, so that a batch of them is never all in memory as text.
export const JOB_COLUMNS = `jobs.id, name, version,
  iif(is_failing OR is_cancelling OR permits OR queued_at IS NOT NULL OR stale_at IS NOT NULL, json_array(permits, queued_at), state),
  iif(octet_length(spec) < 10000, spec, NULL), progress`;

export function toJob(sql: Statements, row: JobRow): StoredJob {
  const { 0: id, 1: name, 2: version, 3: indexed, 4: smallSpec, 5: progress } = row;
  const spec = decodeSpec(smallSpec ?? (sql.texts('SELECT spec FROM specs WHERE id = ?', id)[0] as string));
  const rare = indexed.startsWith('[') ? (JSON.parse(indexed) as [permits: number, queuedAt: number | null]) : null;
  return {
    name,
    version,
    permits: rare?.[0] ?? 0,
    queuedAt: rare?.[1] ?? null,
    spec,
    progress: decodeProgress(progress),
    id,
    plainState: rare ? null : indexed,
  };
}

export function isStored(job: Job): job is StoredJob {
  return 'plainState' in job;
}

const READ_ONE = `SELECT ${JOB_COLUMNS} FROM jobs JOIN specs USING (id) WHERE name = ?`;
const READ_MANY = `SELECT ${JOB_COLUMNS} FROM json_each(?) AS wanted
  CROSS JOIN jobs ON name = wanted.value CROSS JOIN specs ON specs.id = jobs.id`;

export function readJob(sql: Statements, name: string): StoredJob | null {
  const row = sql.row<JobRow>(READ_ONE, name);
  return row ? toJob(sql, row) : null;
}

export function readJobs(sql: Statements, names: readonly string[]): (StoredJob | null)[] {
  const found = new Map<string, StoredJob>();
  // While the loop goes on, the reads of large specs see the same snapshot.
  for (const row of sql.iterate<JobRow>(READ_MANY, JSON.stringify(names))) found.set(row[1], toJob(sql, row));
  return names.map((name) => found.get(name) ?? null);
}

const USUAL_COLUMNS = 'version, wake_at, workers, progress';
const RARE_COLUMNS = 'is_failing, is_cancelling, permits, queued_at, stale_at';
const SPEC_COLUMNS = 'queue, runs_on_start, limit_key, limit_concurrency';

// Whether a member is failing depends on its group too.
const mayBeFailing = ({ isFailing, state }: Write): boolean => isFailing || state === 'member';
const workersOf = ({ workers }: Write): string | null =>
  workers.length > 1 ? workers.join(' ') : (workers[0] ?? null);
const stateOf = ({ state, workers }: Write): string =>
  state === 'running' && workers.length > 0 ? 'scheduled' : state;

const placesFor = (columns: string): string => columns.replace(/\w+/g, '?');

function updateOf(columns: string): { readonly alone: string; readonly withEntries: string } {
  const [update, where] = [`UPDATE jobs SET (${columns}) = (${placesFor(columns)})`, 'WHERE id = ? AND version = ?'];
  return { alone: `${update} ${where}`, withEntries: `${update}, ${ADD_TO_RECENT} ${where}` };
}

const ALL_COLUMNS = `${USUAL_COLUMNS}, state, ${RARE_COLUMNS}, ${SPEC_COLUMNS}`;
const INSERT = `INSERT OR IGNORE INTO jobs (${ALL_COLUMNS}, name) VALUES (${placesFor(ALL_COLUMNS)}, ?)`;
// SQLite rewrites the index of every column that is set, changed or not, so a write sets as few as it can.
const UPDATE_USUAL = updateOf(USUAL_COLUMNS);
const UPDATE_STATE = updateOf(`${USUAL_COLUMNS}, state`);
const UPDATE_ALL = updateOf(ALL_COLUMNS);

function usualValues(write: Write): unknown[] {
  return [write.job.version, write.wakeAt, workersOf(write), encodeProgress(write.job.progress)];
}

function allValues(write: Write): unknown[] {
  const { job } = write;
  const { runOnStart, limit } = job.spec.rules;
  // prettier-ignore
  return [
    ...usualValues(write), stateOf(write),
    Number(mayBeFailing(write)), Number(write.isCancelling), job.permits, job.queuedAt, write.staleAt,
    queueOf(job), Number(runOnStart), limit?.key ?? null, limit?.concurrency ?? null,
  ];
}

function insertRow(sql: Statements, write: Write): number | null {
  const inserted = sql.run(INSERT, ...allValues(write), write.job.name);
  return inserted.changes === 0 ? null : Number(inserted.lastInsertRowid);
}

/** Whether the write's entries go in the job's own row. */
const addsToRecent = (write: Write): boolean =>
  write.entries.length > 0 && isStored(write.job) && !write.clearsHistory && !archives(write);

function updateRow(sql: Statements, write: Write, job: StoredJob, historyLimit: number): number | null {
  const { id, plainState: before } = job;
  const isPlain =
    !mayBeFailing(write) && !write.isCancelling && job.permits === 0 && (job.queuedAt ?? write.staleAt) === null;
  const state = (job.plainState = isPlain ? stateOf(write) : null);
  const setsAll = write.isNewSpec || before === null || state === null;
  const update = setsAll ? UPDATE_ALL : state === before ? UPDATE_USUAL : UPDATE_STATE;
  const values = setsAll ? allValues(write) : usualValues(write);
  if (update === UPDATE_STATE) values.push(state);
  const { changes } = addsToRecent(write)
    ? sql.run(
        update.withEntries,
        ...values,
        encodeEntries(write),
        write.entries.length,
        historyLimit,
        id,
        write.oldVersion,
      )
    : sql.run(update.alone, ...values, id, write.oldVersion);
  return changes > 0 ? id : null;
}

function deleteJob(sql: Statements, id: number, version: number): boolean {
  if (sql.run('DELETE FROM jobs WHERE id = ? AND version = ?', id, version).changes === 0) return false;
  sql.run('DELETE FROM specs WHERE id = ?', id);
  deleteArchive(sql, id);
  return true;
}

/** False, with nothing written, if what is stored is not the version that the write was decided on. */
export function writeJob(sql: Statements, write: Write, historyLimit: number): boolean {
  const { job } = write;
  if (write.isDeletion && isStored(job)) return deleteJob(sql, job.id, write.oldVersion);
  const id = isStored(job) ? updateRow(sql, write, job, historyLimit) : insertRow(sql, write);
  if (id === null) return false;
  if (write.isNewSpec) sql.run('INSERT OR REPLACE INTO specs VALUES (?, ?)', id, encodeSpec(job.spec));
  if (write.clearsHistory && isStored(job)) clearHistory(sql, id);
  if (write.entries.length > 0 && !addsToRecent(write)) archive(sql, id, write, historyLimit);
  return true;
}
