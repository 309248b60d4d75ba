// Copies the jobs that bullmq() kept on PostgreSQL, in the queues NAME.records and NAME.jobs of BullMQ's own tables.
import { StorageError, StoreFormatError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { bullMqIdOf, groupInFormat1, migrateFormat1 } from '../scheduler/store/format-1.js';
import type { Context } from './context.js';
import type { Session } from './session.js';
import { INSERT_JOBS } from './sql/insert-jobs.js';
import { callsFor, sendCall } from './sql/write-function.js';

const PAGE = 200;

type OldRow = [id: string, spec: string | null, history: string[]];

/** It only reads the old rows. The caller's transaction makes it all or nothing. */
export async function importFormat1(context: Context, session: Session): Promise<void> {
  const { schema, clock, host } = context;
  if (!(await hasFormat1(context, session))) return;
  await refuseIfInUse(context, session);
  for (let after: string | undefined = ''; after !== undefined;) {
    const rows = await readRecords(session, schema.name, after);
    after = rows.at(-1)?.[0];
    // A record with no spec is the store's marker, or one whose first write never came.
    const records = rows.flatMap(([id, spec, history]) => {
      const group = spec === null ? null : groupInFormat1(spec);
      return spec === null ? [] : { id, spec, history, groupId: group === null ? '' : bullMqIdOf(group) };
    });
    const ids = records.flatMap(({ id, groupId }) => [id, groupId]);
    const found = await readProgress(session, schema.name, ids);
    const writes = records.map(({ id, spec, history, groupId }) => {
      const texts = { spec, history, progress: found.get(id) ?? null, groupProgress: found.get(groupId) ?? null };
      return migrateFormat1(texts, clock.now(), host.retention);
    });
    const settings = { historyLimit: host.historyLimit, patience: null, notice: null };
    for (const call of callsFor(INSERT_JOBS, writes)) await sendCall(session, schema, call, settings);
  }
  await refuseIfInUse(context, session);
}

async function hasFormat1({ schema, address }: Context, session: Session): Promise<boolean> {
  const tables = await session.query(
    `SELECT tablename::text FROM pg_tables WHERE schemaname = 'bullmq' AND tablename IN ('job', 'job_log')`,
  );
  if (tables.length < 2) return false;
  const formats = await session.query(
    `SELECT coalesce(data->>'format', '1') FROM bullmq.job WHERE queue = $1 ORDER BY id DESC LIMIT 1`,
    [`${schema.name}.records`],
  );
  const [format = '1'] = formats;
  if (format === '1') return formats.length > 0;
  throw new StoreFormatError(
    `${address.label} has BullMQ jobs in format ${format}, and only format 1 can be imported.`,
  );
}

/** BullMQ names a worker's connection after its queue. Every open scheduler had a worker on NAME.control. */
async function refuseIfInUse({ schema, address }: Context, session: Session): Promise<void> {
  await session.query('SELECT pg_stat_clear_snapshot()::text');
  const users = await session.query(
    `SELECT pid::text FROM pg_stat_activity WHERE datname = current_database() AND application_name = ANY ($1)`,
    [[`${schema.name}.jobs`, `${schema.name}.control`]],
  );
  if (users.length === 0) return;
  throw new StorageError(
    `${address.label} has jobs named ${show(schema.name)} that bullmq() is still using, and importing them now would run each twice. Stop every process of the earlier release first.`,
  );
}

async function readRecords(session: Session, name: string, after: string): Promise<OldRow[]> {
  const rows = await session.query(
    `SELECT json_build_array(id, data->>'spec', ARRAY(
      SELECT log.row FROM bullmq.job_log AS log WHERE log.queue = job.queue AND log.job_id = job.id ORDER BY log.idx
    ))::text
    FROM (SELECT * FROM bullmq.job WHERE queue = $1 AND id > $2 ORDER BY id LIMIT ${PAGE}) AS job ORDER BY id`,
    [`${name}.records`, after],
  );
  return rows.map((row) => JSON.parse(row) as OldRow);
}

async function readProgress(session: Session, name: string, ids: string[]): Promise<Map<string, string | null>> {
  const rows = await session.query(
    `SELECT json_build_array(id, data->>'progress')::text FROM bullmq.job WHERE queue = $1 AND id = ANY ($2)`,
    [`${name}.jobs`, ids],
  );
  return new Map(rows.map((row) => JSON.parse(row) as [string, string | null]));
}
