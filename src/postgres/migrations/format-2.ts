// Replaces the tables and functions of format 2. A process of that release wrote jobs only through those functions, and
// its other writes name tables or columns that are gone, so it can change nothing afterwards.
import { type Format2Job, migrateFormat2 } from '../../scheduler/migrations/format-2.js';
import { BATCH_BYTES } from '../../scheduler/store/store.js';
import type { Session } from '../session.js';
import { CREATE_STORE } from '../sql/create.js';
import type { Schema } from '../sql/schema.js';
import { TABLES } from '../sql/tables.js';
import { storeWrites } from './store-writes.js';

const PAGE = 500;
/** A guess, by which a page holds fewer jobs if they have long histories. */
const BYTES_TO_AN_ENTRY = 200;

// prettier-ignore
const OLD_FUNCTIONS = [
  'abandoned', 'cancelling', 'claim', 'delete', 'earliest', 'grant', 'held', 'insert', 'lock', 'poll', 'read',
  'read_history', 'running', 'stale', 'update', 'update_progress',
].map((name) => `tickwright_${name}`);

// prettier-ignore
const OLD_INDEXES = [
  'waking', 'held', 'by_state', 'failing', 'cancelling', 'starting', 'in_line', 'permitted', 'going_stale',
].map((name) => `tickwright_jobs_${name}`);

// The locks are taken in the order in which a running process of that release takes its own.
const SET_ASIDE = `
  LOCK TABLE tickwright_store, tickwright_workers, tickwright_jobs, tickwright_history, tickwright_grants;
  DROP FUNCTION ${OLD_FUNCTIONS.join(', ')};
  DROP INDEX ${OLD_INDEXES.join(', ')};
  DROP TABLE tickwright_workers, tickwright_grants;
  ${['store', 'jobs', 'history']
    .map(
      (table) => `
        ALTER TABLE tickwright_${table} RENAME TO tickwright_old_${table};
        ALTER INDEX tickwright_${table}_pkey RENAME TO tickwright_old_${table}_pkey`,
    )
    .join(';')}`;

interface OldRow {
  readonly name: string;
  readonly spec: string;
  readonly progress: string;
  readonly queued_at: string | null;
  readonly direct_start: string | null;
  /** How many of the latest entries count. */
  readonly kept: string;
  /** Oldest first, with tabs between them. */
  readonly entries: string;
}

interface Grant {
  /** Quoted. */
  readonly role: string;
  readonly privilege: string;
}

/** The caller's transaction makes it all or nothing, and has the schema as its search path. */
export async function upgradeFormat2(session: Session, schema: Schema, now: number, retention: number): Promise<void> {
  const grants = await readGrants(session);
  await session.query(SET_ASIDE);
  await session.query(CREATE_STORE);
  let rows = await readPage(session, '');
  while (rows.length > 0) {
    const writes = rows.flatMap((row) => migrateFormat2(oldJobFrom(row), now, retention) ?? []);
    await storeWrites(session, schema, writes);
    rows = await readPage(session, (rows.at(-1) as OldRow).name);
  }
  await session.query(
    `INSERT INTO tickwright_store (id, clock) SELECT id, clock_mark FROM tickwright_old_store;
    DROP TABLE tickwright_old_store, tickwright_old_jobs, tickwright_old_history`,
  );
  await grantAgain(session, grants);
}

function oldJobFrom(row: OldRow): Format2Job {
  const entries = row.entries === '' ? [] : row.entries.split('\t');
  return {
    name: row.name,
    spec: row.spec,
    progress: row.progress,
    history: entries.slice(Math.max(entries.length - Number(row.kept), 0)),
    queuedAt: row.queued_at === null ? null : Number(row.queued_at),
    directStart: row.direct_start,
  };
}

/** A job's latest entries were in its own row, and the earlier ones in the history table, a few to a row. */
function readPage(session: Session, after: string): Promise<OldRow[]> {
  return session.query(
    `SELECT name, spec, progress, queued_at, direct_start, kept, concat_ws(E'\\t', (
      SELECT string_agg(entries, E'\\t' ORDER BY number) FROM tickwright_old_history WHERE name = page.name
    ), recent) AS entries
    FROM (
      SELECT *, sum(bytes) OVER (ORDER BY name) - bytes AS bytes_before FROM (
        SELECT *, octet_length(spec) + octet_length(progress) + kept * ${BYTES_TO_AN_ENTRY} AS bytes
        FROM tickwright_old_jobs WHERE name > $1 ORDER BY name LIMIT ${PAGE}
      ) AS job
    ) AS page
    WHERE bytes_before < ${BATCH_BYTES} ORDER BY name`,
    [after],
  );
}

/** What each role, the owner included, may do with the old table of jobs and with the old functions. */
function readGrants(session: Session): Promise<Grant[]> {
  return session.query(
    `SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role, privilege_type AS privilege
    FROM (
      SELECT coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = 'tickwright_jobs'::regclass
      UNION ALL
      SELECT coalesce(proacl, acldefault('f', proowner)) FROM pg_proc WHERE oid = 'tickwright_poll'::regproc
    ) AS old (list), aclexplode(list)`,
  );
}

/** Without this, the application's role would be shut out by a migration that ran under another. */
async function grantAgain(session: Session, grants: readonly Grant[]): Promise<void> {
  const created = [...CREATE_STORE.matchAll(/CREATE OR REPLACE FUNCTION (\w+)/g)].map(([, name]) => name);
  const statements = grants.map(({ role, privilege }) => {
    const objects = privilege === 'EXECUTE' ? `FUNCTION ${created.join(', ')}` : TABLES.join(', ');
    return `GRANT ${privilege} ON ${objects} TO ${role}`;
  });
  await session.query(statements.join(';'));
}
