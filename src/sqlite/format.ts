// The stored format. A release that changes it adds a migration here, and never edits an old one.
import type { Database } from 'better-sqlite3';
import { StoreFormatError } from '../errors/errors.js';

// "TkWr", in the file's header.
const APPLICATION_ID = 0x546b5772;

/** The first makes version 1 from nothing, the second would make version 2 from version 1, and so on. */
const MIGRATIONS = [
  `CREATE TABLE jobs (
     name TEXT PRIMARY KEY,
     id TEXT NOT NULL,
     version INTEGER NOT NULL,
     handler TEXT,
     wake_at INTEGER,
     attention INTEGER NOT NULL,
     progress TEXT,
     spec TEXT NOT NULL
   );
   CREATE INDEX jobs_needing_attention ON jobs (attention) WHERE attention > 0;
   CREATE TABLE history (
     name TEXT NOT NULL,
     number INTEGER NOT NULL,
     entry TEXT NOT NULL,
     PRIMARY KEY (name, number)
   ) WITHOUT ROWID;`,
];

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
  if (id !== APPLICATION_ID) throw notOurs(database.name);
  if (version <= MIGRATIONS.length) return version;
  throw new StoreFormatError(
    `${database.name} has format ${version}, and this release reads up to ${MIGRATIONS.length}, so it has been left as it is. Upgrade Tickwright.`,
  );
}

export function migrate(database: Database): void {
  if (formatOf(database) === MIGRATIONS.length) return;
  database.pragma('journal_mode = WAL');
  database
    .transaction(() => {
      for (const migration of MIGRATIONS.slice(formatOf(database))) database.exec(migration);
      database.pragma(`application_id = ${APPLICATION_ID}`);
      database.pragma(`user_version = ${MIGRATIONS.length}`);
    })
    .immediate();
}
