// How the SQL stores keep history. A job's latest few entries are in its own row, as `recent`, so most runs write no
// other row. The earlier ones are in a table, a few to a row. `kept` says how many of them all count.
import type { StoredEntry } from '../model/history.js';
import type { Write } from '../model/summary.js';
import { decodeEntry, encodeEntry } from './codec.js';

const ENTRIES_TO_A_ROW = 4;

const hasError = ({ error }: StoredEntry): boolean => error !== null;

/** Whether the job's recent entries move to the history table. An error is too long to copy with every write. */
export function archives({ job, entries }: Write): boolean {
  return entries.length > job.progress.recorded % ENTRIES_TO_A_ROW || entries.some(hasError);
}

/** With tabs between them, which no JSON holds. Null if there are none. */
export function encodeEntries({ entries }: Write): string | null {
  const first = entries[0];
  if (first === undefined) return null;
  return entries.length === 1 ? encodeEntry(first) : entries.map(encodeEntry).join('\t');
}

/**
 * Newest first.
 *
 * @param rows - The job's `kept` and `recent` with a tab between them, and then its rows of the table, newest first.
 */
export function decodeHistory(rows: readonly string[], limit: number): StoredEntry[] {
  const parts = rows.map((row) => row.split('\t'));
  const kept = Number(parts[0]?.shift() ?? 0);
  return parts
    .flatMap((entries) => entries.reverse())
    .slice(0, Math.min(kept, limit))
    .map(decodeEntry);
}
