// Copies the jobs that bullmq() kept on PostgreSQL, in the queues NAME.records and NAME.jobs of BullMQ's own tables.
import { StorageError, StoreFormatError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { bullMqIdOf, groupInFormat1, migrateFormat1 } from '../../scheduler/migrations/format-1.js';
import { BATCH_BYTES } from '../../scheduler/store/store.js';
import type { Address } from '../address.js';
import type { Session } from '../session.js';
import { type Schema, textArray } from '../sql/schema.js';
import { storeWrites } from './store-writes.js';

const PAGE = 200;

interface Settings {
  readonly address: Address;
  readonly schema: Schema;
  readonly retention: number;
}

interface OldRecord {
  readonly id: string;
  readonly spec: string;
  /** A JSON list of texts. */
  readonly history: string;
}

/** It only reads the old rows. The caller's transaction makes it all or nothing. */
export async function importFormat1(session: Session, settings: Settings, now: number): Promise<void> {
  const { schema, retention } = settings;
  if (!(await hasFormat1(session, settings))) return;
  await refuseIfInUse(session, settings);
  let records = await readRecords(session, schema.name, '');
  while (records.length > 0) {
    const ids = records.flatMap((record) => [record.id, groupIdOf(record)]);
    const progress = await readProgress(session, schema.name, ids);
    const writes = records.map((record) => {
      const texts = {
        spec: record.spec,
        history: JSON.parse(record.history) as string[],
        progress: progress.get(record.id) ?? null,
        groupProgress: progress.get(groupIdOf(record)) ?? null,
      };
      return migrateFormat1(texts, now, retention);
    });
    await storeWrites(session, schema, writes);
    records = await readRecords(session, schema.name, (records.at(-1) as OldRecord).id);
  }
  await refuseIfInUse(session, settings);
}

/** Empty if the job is in no group. */
function groupIdOf({ spec }: OldRecord): string {
  const group = groupInFormat1(spec);
  return group === null ? '' : bullMqIdOf(group);
}

async function hasFormat1(session: Session, { schema, address }: Settings): Promise<boolean> {
  const [marker] = await session.query<{ format: string }>(
    `SELECT coalesce(data->>'format', '1') AS format FROM bullmq.job WHERE queue = $1 ORDER BY id DESC LIMIT 1`,
    [`${schema.name}.records`],
  );
  if (marker === undefined) return false;
  if (marker.format === '1') return true;
  throw new StoreFormatError(
    `${address.label} has BullMQ jobs in format ${marker.format}, and only format 1 can be imported.`,
  );
}

/** BullMQ names a worker's connection after its queue. Every open scheduler had a worker on NAME.control. */
async function refuseIfInUse(session: Session, { schema, address }: Settings): Promise<void> {
  const users = await session.query(
    `SELECT pg_stat_clear_snapshot();
    SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name IN ($1, $2)`,
    [`${schema.name}.jobs`, `${schema.name}.control`],
  );
  if (users.length === 0) return;
  throw new StorageError(
    `${address.label} has jobs named ${show(schema.name)} that bullmq() is still using, and importing them now would run each twice. Stop every process of the earlier release first.`,
  );
}

/** A record with no spec is the store's marker, or one whose first write never came. */
function readRecords(session: Session, name: string, after: string): Promise<OldRecord[]> {
  return session.query(
    `SELECT id, spec, to_json(ARRAY(
      SELECT log.row FROM bullmq.job_log AS log WHERE log.queue = $1 AND log.job_id = page.id ORDER BY log.idx
    )) AS history
    FROM (
      SELECT id, spec, sum(octet_length(spec)) OVER (ORDER BY id) - octet_length(spec) AS bytes_before
      FROM (
        SELECT id, data->>'spec' AS spec FROM bullmq.job WHERE queue = $1 AND id > $2 AND data->>'spec' IS NOT NULL
        ORDER BY id LIMIT ${PAGE}
      ) AS job
    ) AS page
    WHERE bytes_before < ${BATCH_BYTES} ORDER BY id`,
    [`${name}.records`, after],
  );
}

async function readProgress(session: Session, name: string, ids: string[]): Promise<Map<string, string | null>> {
  const rows = await session.query<{ id: string; progress: string | null }>(
    `SELECT id, data->>'progress' AS progress FROM bullmq.job WHERE queue = $1 AND id = ANY (${textArray('$2')})`,
    [`${name}.jobs`, ids],
  );
  return new Map(rows.map(({ id, progress }) => [id, progress]));
}
