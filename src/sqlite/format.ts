// The stored format. A release that changes it raises FORMAT, and adds a migration.
import type { Database } from 'better-sqlite3';
import { StoreFormatError } from '../errors/errors.js';

export const FORMAT = 2;

// "TkWr", in the file's header.
const APPLICATION_ID = 0x546b5772;

// Every run writes its row of `jobs` twice. So the spec, which may hold 1 MB, has a table of its own, and a job in a
// worker's hands keeps the state 'scheduled', which spares the largest index. The others hold only the rows they must.
const SCHEMA = `
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    wake_at INTEGER,
    state TEXT NOT NULL,
    is_failing INTEGER NOT NULL,
    is_cancelling INTEGER NOT NULL,
    workers TEXT,
    permits INTEGER NOT NULL,
    queued_at INTEGER,
    stale_at INTEGER,
    queue TEXT NOT NULL,
    runs_on_start INTEGER NOT NULL,
    limit_key TEXT,
    limit_concurrency INTEGER,
    progress TEXT NOT NULL,
    kept INTEGER NOT NULL DEFAULT 0,
    recent TEXT
  );
  CREATE UNIQUE INDEX jobs_by_name ON jobs (name);
  CREATE INDEX jobs_by_state ON jobs (state, name);
  CREATE INDEX jobs_by_wake_time ON jobs (queue, wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX jobs_by_worker ON jobs (workers) WHERE workers IS NOT NULL;
  CREATE INDEX jobs_failing ON jobs (name) WHERE is_failing;
  CREATE INDEX jobs_cancelling ON jobs (name) WHERE is_cancelling;
  CREATE INDEX jobs_run_on_start ON jobs (name) WHERE runs_on_start;
  CREATE INDEX jobs_with_permits ON jobs (limit_key, permits) WHERE permits > 0;
  CREATE INDEX jobs_in_line ON jobs (limit_key, queued_at) WHERE queued_at IS NOT NULL;
  CREATE INDEX jobs_by_stale_time ON jobs (stale_at) WHERE stale_at IS NOT NULL;
  CREATE TABLE specs (id INTEGER PRIMARY KEY, spec TEXT NOT NULL);
  CREATE TABLE history (
    id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (id, number)
  ) WITHOUT ROWID;
  CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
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
