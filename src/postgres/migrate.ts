import { StorageError, StoreFormatError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { sleep } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { type Context, newId } from './context.js';
import { importFormat1 } from './import-format-1.js';
import type { Session } from './session.js';
import { defineClaim } from './sql/claim-jobs.js';
import { DELETE_JOBS } from './sql/delete-jobs.js';
import { defineGrant } from './sql/grant-permits.js';
import { defineAbandoned, defineCancelling } from './sql/held-jobs.js';
import { INSERT_JOBS } from './sql/insert-jobs.js';
import { defineLock } from './sql/lock-jobs.js';
import { definePoll } from './sql/poll.js';
import { defineHistory } from './sql/read-history.js';
import { defineRead } from './sql/read-jobs.js';
import type { Schema } from './sql/schema.js';
import { defineEarliest, defineHeld, defineRunning, defineStale } from './sql/survey.js';
import { createTables, FORMAT } from './sql/tables.js';
import { inTransaction } from './sql/transaction.js';
import { UPDATE_JOBS, UPDATE_PROGRESS } from './sql/update-jobs.js';
import { defineWrite } from './sql/write-function.js';

const IDLE_LIMIT = 30 * SECOND;
const TRY_AGAIN_AFTER = 50;

const TO_CREATE = 'The store has not been made yet. Run `tickwright migrate FILE` under a role that may create it.';
const TO_IMPORT =
  'A new store reads bullmq.job and bullmq.job_log to import any jobs that bullmq() kept there. Let this role read them, or run `tickwright migrate FILE` under one that may.';

/** Gives the store's id. If the store is there, it only reads, and so waits for no lock that a backup holds. */
export async function migrate(context: Context, session: Session, mayImport: boolean): Promise<string> {
  const { schema, address, mayMigrate } = context;
  for (;;) {
    const id = await readId(context, session);
    if (id !== null) return id;
    if (!mayMigrate) {
      throw new StoreFormatError(
        `${address.label} has no store named ${show(schema.name)}. Check the name, or run \`tickwright migrate FILE\` to make it.`,
      );
    }
    // All in one transaction, so that a process that dies half-way leaves nothing.
    const isDone = await inTransaction(session, IDLE_LIMIT, null, async () => {
      const [isMine] = await session.query('SELECT pg_try_advisory_xact_lock(hashtext($1), -1)::text', [
        schema.channel,
      ]);
      if (isMine !== 'true') return false;
      if ((await readId(context, session)) !== null) return true;
      await address.advising(TO_CREATE, create(context, session));
      if (mayImport) await address.advising(TO_IMPORT, importFormat1(context, session));
      return true;
    });
    if (!isDone) await sleep(TRY_AGAIN_AFTER);
  }
}

async function readId({ schema, address }: Context, session: Session): Promise<string | null> {
  const tables = await session.query(
    `SELECT tablename::text FROM pg_tables WHERE schemaname = $1 AND tablename = 'tickwright_store'`,
    [schema.namespace],
  );
  if (tables.length === 0) return null;
  const read = async (): Promise<string | undefined> =>
    (await session.query(`SELECT concat(format, ' ', id) FROM ${schema.store}`))[0];
  const row = (await read()) ?? (await mark(schema, session).then(read)) ?? '';
  const [format, id = ''] = row.split(' ');
  if (Number(format) === FORMAT) return id;
  throw new StoreFormatError(
    `${address.label} has jobs in format ${Number(format)}, and this release reads up to ${FORMAT}. Upgrade Tickwright.`,
  );
}

/** Gives a new or emptied store its id. */
async function mark({ store }: Schema, session: Session): Promise<void> {
  await session.query(`INSERT INTO ${store} (id) VALUES ($1) ON CONFLICT DO NOTHING`, [newId()]);
}

async function create(context: Context, session: Session): Promise<void> {
  const { schema, address } = context;
  // One error message that the database could not hold would fail its whole batch of results, on every try.
  const [encoding = ''] = await session.query('SHOW server_encoding');
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII')
    throw new StorageError(
      `${address.label} has a database in ${encoding}, which cannot hold every text. Use one in UTF8.`,
    );
  // IF NOT EXISTS would need the right to make a schema even where there is one.
  const schemas = await session.query('SELECT nspname::text FROM pg_namespace WHERE nspname = $1', [schema.namespace]);
  if (schemas.length === 0) await session.query(`CREATE SCHEMA "${schema.namespace}"`);
  await session.query([createTables(schema), ...functionsOf(schema)].join(';'));
  await mark(schema, session);
}

function functionsOf(schema: Schema): string[] {
  const reading = [defineClaim, defineRead, defineLock, defineHistory, definePoll, defineAbandoned, defineCancelling];
  const writing = [INSERT_JOBS, UPDATE_JOBS, UPDATE_PROGRESS, DELETE_JOBS].map((write) => defineWrite(schema, write));
  return [
    ...[...reading, defineEarliest, defineHeld, defineRunning, defineStale].map((define) => define(schema)),
    ...writing,
    defineGrant(schema),
  ];
}
