// Each worker has one row, which says until when it is to be taken for alive.
import type { LiveWorker } from '../../scheduler/store/store.js';
import type { Session } from '../session.js';
import { NOW, type Schema } from './schema.js';

/** The `application_name` of a worker's transactions. */
export const labelOf = (worker: string): string => `tickwright ${worker}`;

/** It may be sent again, for as long as the worker has not yet counted on its row. */
export async function addWorker(session: Session, { workers }: Schema, id: string, duration: number): Promise<void> {
  await session.query(
    `INSERT INTO ${workers} VALUES ($1, ${NOW} + $2) ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`,
    [id, duration],
  );
}

/** False if the row has lapsed, which is for good. */
export async function renewWorker(session: Session, schema: Schema, id: string, duration: number): Promise<boolean> {
  const text = `UPDATE ${schema.workers} SET expires_at = ${NOW} + $2 WHERE id = $1 AND expires_at > ${NOW} RETURNING id`;
  return (await session.query(text, [id, duration])).length > 0;
}

export async function removeWorker(session: Session, { workers }: Schema, id: string): Promise<void> {
  await session.query(`DELETE FROM ${workers} WHERE id = $1`, [id]);
}

/**
 * Also ends any transaction that they have left open. The server's own timeout ends one that is idle, but not one whose
 * process was blocked or cut off half-way through sending a statement or reading its answer.
 */
export async function removeLapsedWorkers(session: Session, { workers }: Schema): Promise<void> {
  const lapsed = await session.query(
    `DELETE FROM ${workers} WHERE id IN (SELECT id FROM ${workers} WHERE expires_at <= ${NOW} FOR UPDATE SKIP LOCKED)
    RETURNING id`,
  );
  if (lapsed.length === 0) return;
  await session.query(
    `SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity
    WHERE application_name = ANY ($1) AND usename = current_user AND datname = current_database()`,
    [lapsed.map(labelOf)],
  );
}

export async function hasLiveWorker(session: Session, { workers }: Schema): Promise<boolean> {
  return (await session.query(`SELECT id FROM ${workers} WHERE expires_at > ${NOW} LIMIT 1`)).length > 0;
}

export async function setCode(session: Session, { workers }: Schema, id: string | null, code: string): Promise<void> {
  await session.query(`UPDATE ${workers} SET code = $2 WHERE id = $1`, [id, code]);
}

export async function liveWorkers(session: Session, { workers }: Schema): Promise<LiveWorker[]> {
  const lines = await session.query(`SELECT concat(id, E'\\t', code) FROM ${workers} WHERE expires_at > ${NOW}`);
  return lines.map((line) => line.split('\t')).map(([id = '', code = '']) => ({ id, code: code || null }));
}
