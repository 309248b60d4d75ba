import type { StoredEntry } from '../scheduler/model/history.js';
import type { Write } from '../scheduler/model/summary.js';
import { decodeHistory, encodeEntries } from '../scheduler/store/history-rows.js';
import type { Statements } from './statements.js';

/** For an update of a job's row. It takes the entries, their number and the history limit. */
export const ADD_TO_RECENT = 'recent = concat_ws(char(9), recent, ?), kept = min(kept + ?, ?)';

const ARCHIVE = 'INSERT INTO history SELECT id, ?, concat_ws(char(9), recent, ?) FROM jobs WHERE id = ?';
const JOB_PART = 'SELECT id, concat_ws(char(9), kept, recent) FROM jobs WHERE name = ?';
const TABLE_PART = 'SELECT entries FROM history WHERE id = ? ORDER BY number DESC LIMIT ?';

/** Puts the job's recent entries, and those of the write, in a row of the table. */
export function archive(sql: Statements, id: number, write: Write, limit: number): void {
  const { recorded } = write.job.progress;
  sql.run(ARCHIVE, recorded, encodeEntries(write), id);
  sql.run('UPDATE jobs SET recent = NULL, kept = min(kept + ?, ?) WHERE id = ?', write.entries.length, limit, id);
  if (recorded > limit) sql.run('DELETE FROM history WHERE id = ? AND number <= ?', id, recorded - limit);
}

export function deleteArchive(sql: Statements, id: number): void {
  sql.run('DELETE FROM history WHERE id = ?', id);
}

export function clearHistory(sql: Statements, id: number): void {
  deleteArchive(sql, id);
  sql.run('UPDATE jobs SET recent = NULL, kept = 0 WHERE id = ?', id);
}

export function readHistory(sql: Statements, name: string, limit: number): StoredEntry[] {
  // While the loop goes on, the second read sees the same snapshot.
  for (const [id, recent] of sql.iterate<[number, string]>(JOB_PART, name))
    return decodeHistory([recent, ...sql.texts(TABLE_PART, id, limit)], limit);
  return [];
}
