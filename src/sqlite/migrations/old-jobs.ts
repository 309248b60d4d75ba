// Reads one job from the tables of an old format, which by then have `old_` before their names.
import { type Format1Job, groupInFormat1, migrateFormat1 } from '../../scheduler/migrations/format-1.js';
import { type Format2Job, migrateFormat2 } from '../../scheduler/migrations/format-2.js';
import type { Write } from '../../scheduler/model/write.js';
import type { Statements } from '../statements.js';

type Format1Row = Pick<Format1Job, 'spec' | 'progress'> & { name: string };

export function readFormat1(sql: Statements, id: number, now: number, retention: number): Write {
  const { name, spec, progress } = sql.row(
    'SELECT name, spec, progress FROM old_jobs WHERE rowid = ?',
    id,
  ) as Format1Row;
  const group = groupInFormat1(spec);
  const [groupProgress = null] = sql.column<string | null>('SELECT progress FROM old_jobs WHERE name = ?', group);
  const history = sql.column('SELECT entry FROM old_history WHERE name = ? ORDER BY number', name);
  return migrateFormat1({ spec, progress, groupProgress, history }, now, retention);
}

type Format2Row = Omit<Format2Job, 'history'> & { kept: number; recent: string | null };

const FORMAT_2_JOB = `
  SELECT name, spec, progress, queued_at AS queuedAt, kept, recent
  FROM old_jobs JOIN old_specs USING (id)
  WHERE id = ?`;

/**
 * A job's latest entries were in its own row, as `recent`, and the earlier ones a few to a row, with tabs between them.
 * Only the last `kept` of them all counted.
 */
export function readFormat2(sql: Statements, id: number, now: number, retention: number): Write | null {
  const { kept, recent, ...texts } = sql.row(FORMAT_2_JOB, id) as Format2Row;
  const rows = sql.column('SELECT entries FROM old_history WHERE id = ? ORDER BY number', id);
  const entries = [...rows, recent].flatMap((row) => row?.split('\t') ?? []);
  const history = entries.slice(Math.max(entries.length - kept, 0));
  return migrateFormat2({ ...texts, history }, now, retention);
}
