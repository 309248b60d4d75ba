import { newToken } from '../scheduler/model/job.js';
import type { Statements } from './statements.js';

const HELD = 'SELECT total(permits) FROM jobs INDEXED BY jobs_with_permits WHERE limit_key = ? AND permits > 0';
const FIRST_IN_LINE = `SELECT id, limit_concurrency FROM jobs INDEXED BY jobs_in_line
  WHERE limit_key = ? AND queued_at IS NOT NULL ORDER BY queued_at LIMIT 1`;
const GRANT = `UPDATE jobs SET permits = permits + 1, queued_at = NULL, version = :version,
  wake_at = min(ifnull(wake_at, :now), :now) WHERE id = :id`;

/** Gives the free places under each limit to the jobs that are first in line, and says whether there were any. */
export function grantPermits(sql: Statements, keys: Iterable<string>, now: number): boolean {
  let hasGranted = false;
  for (const key of keys) {
    for (let held = sql.row<[number]>(HELD, key)?.[0] ?? 0; ; held++) {
      const [id, concurrency = 0] = sql.row<[number, number]>(FIRST_IN_LINE, key) ?? [];
      if (held >= concurrency) break;
      sql.run(GRANT, { id, version: newToken(), now: Math.floor(now) });
      hasGranted = true;
    }
  }
  return hasGranted;
}
