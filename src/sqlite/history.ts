import type { StoredEntry } from '../scheduler/model/history.js';
import type { Write } from '../scheduler/model/summary.js';
import { decodeEntry, encodeEntry } from '../scheduler/store/codec.js';
import type { Statements } from './statements.js';

export function appendHistory(sql: Statements, id: number, { job, entries }: Write, limit: number): void {
  const { recorded } = job.progress;
  let number = recorded - entries.length;
  for (const entry of entries)
    sql.run('INSERT OR REPLACE INTO history VALUES (?, ?, ?)', id, ++number, encodeEntry(entry));
  if (recorded > limit) sql.run('DELETE FROM history WHERE id = ? AND number <= ?', id, recorded - limit);
}

export function clearHistory(sql: Statements, id: number): void {
  sql.run('DELETE FROM history WHERE id = ?', id);
}

export function readHistory(sql: Statements, name: string, limit: number): StoredEntry[] {
  const query =
    'SELECT entry FROM history WHERE id = (SELECT id FROM jobs WHERE name = ?) ORDER BY number DESC LIMIT ?';
  return sql.texts(query, name, limit).map(decodeEntry);
}
