// The stored format. A release that changes it raises FORMAT, and adds a migration.
import type { Database } from 'better-sqlite3';
import { StoreFormatError } from '../errors/errors.js';

export const FORMAT = 3;

// "TkWr", in the file's header.
const APPLICATION_ID = 0x546b5772;

// Every run writes its row of `jobs` twice, so the spec, which may hold 1 MB, has a table of its own.
const SCHEMA = `
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    queue TEXT NOT NULL,
    tenant TEXT NOT NULL,
    runs_on_start INTEGER NOT NULL,
    version INTEGER NOT NULL,
    state TEXT NOT NULL,
    is_failing INTEGER NOT NULL,
    is_cancelling INTEGER NOT NULL,
    wake_at INTEGER,
    stale_at INTEGER,
    workers TEXT, -- with spaces between them
    limit_key TEXT,
    places INTEGER NOT NULL,
    queued_at INTEGER,
    progress TEXT NOT NULL
  );
  CREATE UNIQUE INDEX jobs_by_name ON jobs (name);
  CREATE INDEX jobs_by_state ON jobs (queue, state, name);
  CREATE INDEX jobs_by_tenant ON jobs (tenant, name) WHERE tenant != '';
  CREATE INDEX jobs_by_wake_time ON jobs (queue, wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX jobs_by_stale_time ON jobs (stale_at) WHERE stale_at IS NOT NULL;
  CREATE INDEX jobs_by_workers ON jobs (workers) WHERE workers IS NOT NULL;
  CREATE INDEX jobs_failing ON jobs (name) WHERE is_failing;
  CREATE INDEX jobs_cancelling ON jobs (name) WHERE is_cancelling;
  CREATE INDEX jobs_run_on_start ON jobs (name) WHERE runs_on_start;
  CREATE INDEX jobs_with_places ON jobs (limit_key, tenant, places) WHERE places > 0;
  CREATE INDEX jobs_in_line ON jobs (limit_key, queue, tenant, queued_at, name) WHERE queued_at IS NOT NULL;

  CREATE TABLE specs (id INTEGER PRIMARY KEY, spec TEXT NOT NULL);

  CREATE TABLE history (
    job_id INTEGER NOT NULL,
    is_success INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    queue TEXT NOT NULL,
    outcome TEXT NOT NULL,
    time INTEGER NOT NULL,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (job_id, is_success, ordinal)
  ) WITHOUT ROWID;
  CREATE INDEX history_by_time ON history (queue, outcome, time, name, number);

  CREATE TABLE tallies (
    step INTEGER NOT NULL,
    queue TEXT NOT NULL,
    outcome TEXT NOT NULL,
    count INTEGER NOT NULL,
    duration INTEGER NOT NULL,
    PRIMARY KEY (step, queue, outcome)
  ) WITHOUT ROWID;

  CREATE TABLE limits (
    key TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    state TEXT,
    paused_until INTEGER NOT NULL DEFAULT 0
  ) WITHOUT ROWID;

  CREATE TABLE lines (
    key TEXT NOT NULL,
    queue TEXT NOT NULL,
    version INTEGER NOT NULL,
    wake_at INTEGER NOT NULL,
    PRIMARY KEY (key, queue)
  ) WITHOUT ROWID;
  CREATE INDEX lines_by_wake_time ON lines (queue, wake_at);

  CREATE TABLE workers (id TEXT PRIMARY KEY, code TEXT);

  -- It has one row.
  CREATE TABLE store (clock_mark TEXT, departures INTEGER NOT NULL);
  INSERT INTO store VALUES (NULL, 0);

  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT};`;

export function notOurs(path: string): StoreFormatError {
  return new StoreFormatError(
    `${path} is not a Tickwright database, so it has been left as it is. Choose another file.`,
  );
}

/** The version of the format, which is 0 for an empty file. It writes nothing. */
export function formatOf(database: Database): number {
  // One statement, so that another process making the tables is seen wholly or not at all.
  const { id, version, objects } = database
    .prepare<[], { id: number; version: number; objects: number }>(
      `SELECT application_id AS id, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS objects
       FROM pragma_application_id, pragma_user_version`,
    )
    .get() ?? { id: 0, version: 0, objects: 0 };
  if (id === 0 && version === 0 && objects === 0) return 0;
  if (id !== APPLICATION_ID || version < 1) throw notOurs(database.name);
  if (version <= FORMAT) return version;
  throw new StoreFormatError(
    `${database.name} has format ${version}, and this release reads up to ${FORMAT}, so it has been left as it is. Upgrade Tickwright.`,
  );
}

export function createTables(database: Database): void {
  database.exec(SCHEMA);
}
