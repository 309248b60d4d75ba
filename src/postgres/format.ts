// Finding the store in the database, and making or migrating it.
import { StorageError, StoreFormatError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { sleep } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { type Address, NO_PERMISSION, sqlStateOf } from './address.js';
import { begin, type Connection } from './connection.js';
import { askFor, newId, type Session, sessionOn } from './session.js';
import { CREATE_STORE } from './sql/create.js';
import { NOW, type Schema, textArray } from './sql/schema.js';
import { FORMAT, TABLES } from './sql/tables.js';

export interface FormatSettings {
  readonly address: Address;
  readonly schema: Schema;
  readonly mayMigrate: boolean;
  /** Whether a new store takes in the jobs that BullMQ's tables have under its name. */
  readonly mayImport: boolean;
  /** The scheduler's, for the jobs that are migrated. */
  readonly retention: number;
}

export interface FoundStore {
  readonly id: string;
  readonly format: number;
  /** The server's time. */
  readonly now: number;
}

const IDLE_LIMIT = 30 * SECOND;
const TRY_AGAIN_AFTER = 50;

// No such schema, table or function.
const MISSING: readonly unknown[] = ['3F000', '42P01', '42883'];
const LOCK_NOT_AVAILABLE = '55P03';
const DEADLOCK = '40P01';

const TO_CREATE = 'The store has not been made yet. Run `tickwright migrate FILE` under a role that may create it.';
const TO_UPGRADE = 'The store has to be upgraded. Run `tickwright migrate FILE` under the role that owns its tables.';
const TO_IMPORT =
  'A new store reads bullmq.job and bullmq.job_log to import any jobs that bullmq() kept there. Let this role read them, or run `tickwright migrate FILE` under one that may.';

export function isMissing(error: unknown): boolean {
  return MISSING.includes(sqlStateOf(error));
}

/** If the store is up to date, this is one statement, which waits for no lock that a backup holds. */
export async function openFormat(connection: Connection, settings: FormatSettings): Promise<FoundStore> {
  const { address, schema, mayMigrate } = settings;
  for (;;) {
    const found = await readStore(connection.session, schema).catch((error: unknown) => {
      // A migration in another process keeps the table locked.
      if (isMissing(error) || (mayMigrate && sqlStateOf(error) === LOCK_NOT_AVAILABLE)) return null;
      throw error;
    });
    if (found?.format === FORMAT) return found;
    if (found && found.format > FORMAT) {
      throw new StoreFormatError(
        `${address.label} has jobs in format ${found.format}, and this release reads up to ${FORMAT}. Upgrade Tickwright.`,
      );
    }
    if (!mayMigrate) {
      throw new StoreFormatError(
        found
          ? `${address.label} has jobs in format ${found.format}, and this release uses ${FORMAT}. Stop the processes of the earlier release, and run \`tickwright migrate FILE\`.`
          : `${address.label} has no store named ${show(schema.name)}. Check the name, or run \`tickwright migrate FILE\` to make it.`,
      );
    }
    if (!(await tryToMigrate(connection, settings))) await sleep(TRY_AGAIN_AFTER);
  }
}

/** A store that is new, or has been emptied, is given its id here. */
async function readStore(session: Session, schema: Schema): Promise<FoundStore> {
  const table = `${schema.quoted}.tickwright_store`;
  const found = await askFor<FoundStore | null>(
    session,
    `coalesce((SELECT json_build_object('id', id, 'format', format, 'now', ${NOW}) FROM ${table}), 'null')`,
  );
  if (found) return found;
  // A restore adds the key last. Naming it makes this fail until then, where it would otherwise leave a second row.
  await session.query(`INSERT INTO ${table} (id) VALUES ($1) ON CONFLICT (is_only) DO NOTHING`, [newId()]);
  return readStore(session, schema);
}

/** It is one transaction, so a process that dies half-way changes nothing. False if another process was in the way. */
async function tryToMigrate(connection: Connection, settings: FormatSettings): Promise<boolean> {
  const session = sessionOn(connection);
  const { schema } = settings;
  try {
    return await connection.orRollBack(async () => {
      await connection.send(
        `${begin(IDLE_LIMIT, 'tickwright migration')}; SET LOCAL search_path = ${schema.quoted}, pg_temp`,
      );
      const isMine = await askFor<boolean>(session, 'pg_try_advisory_xact_lock(hashtext($1), -1)', [schema.channel]);
      if (isMine) await migrate(session, settings);
      await connection.send('COMMIT');
      return isMine;
    });
  } catch (error) {
    if (sqlStateOf(error) === DEADLOCK) return false;
    throw error;
  }
}

async function hasTable(session: Session, namespace: string, table: string): Promise<boolean> {
  return askFor(session, 'EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2)', [namespace, table]);
}

async function migrate(session: Session, settings: FormatSettings): Promise<void> {
  const { address, schema, mayImport, retention } = settings;
  if (await hasTable(session, schema.namespace, 'tickwright_store')) {
    const { format, now } = await readStore(session, schema);
    if (format >= FORMAT) return;
    const { upgradeFormat2 } = await import('./migrations/format-2.js');
    await address.advising(TO_UPGRADE, upgradeFormat2(session, schema, now, retention));
    return;
  }
  await address.advising(TO_CREATE, create(session, settings));
  const { now } = await readStore(session, schema);
  if (mayImport && (await hasTable(session, 'bullmq', 'job_log'))) {
    const { importFormat1 } = await import('./migrations/format-1.js');
    await address.advising(TO_IMPORT, importFormat1(session, settings, now));
  }
}

async function create(session: Session, { address, schema }: FormatSettings): Promise<void> {
  // One error message that the database could not hold would fail its whole batch of results, on every try.
  const encoding = await askFor<string>(session, `to_json(current_setting('server_encoding'))`);
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new StorageError(
      `${address.label} has a database in ${encoding}, which cannot hold every text. Use one in UTF8.`,
    );
  }
  // IF NOT EXISTS would need the right to make a schema even where there is one.
  const schemas = await session.query('SELECT nspname FROM pg_namespace WHERE nspname = $1', [schema.namespace]);
  if (schemas.length === 0) await session.query(`CREATE SCHEMA ${schema.quoted}`);
  await session.query(CREATE_STORE);
}

/** Without this, a role that lacks one of them would start, and then fail in the background. */
export async function checkPrivileges(session: Session, schema: Schema, address: Address): Promise<void> {
  const rows = await session.query<{ missing: string }>(
    `SELECT concat(privilege, ' on ', string_agg(relname, ', ' ORDER BY relname)) AS missing
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace,
      unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
    WHERE nspname = $1 AND relname = ANY (${textArray('$2')}) AND NOT has_table_privilege(pg_class.oid, privilege)
    GROUP BY privilege ORDER BY privilege`,
    [schema.namespace, TABLES],
  );
  if (rows.length === 0) return;
  throw new StorageError(
    `${address.label} ${NO_PERMISSION}: ${rows.map(({ missing }) => missing).join('; ')}. Grant it SELECT, INSERT, UPDATE and DELETE on the tables in the schema ${schema.quoted}.`,
  );
}
