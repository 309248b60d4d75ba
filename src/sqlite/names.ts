import type { NameFilter } from '../scheduler/store/store.js';
import type { Statements } from './statements.js';

// One lower bound, so that the search always starts from it. No text in UTF-8 has the byte FF.
const IN_RANGE = "name >= max(:prefix, :after) AND name != :after AND name < :prefix || x'ff'";

/** The index to walk, which SQLite cannot choose well with no statistics. */
function indexFor({ state, failing, runOnStart }: NameFilter): string {
  if (runOnStart) return 'jobs_run_on_start';
  if (failing && state !== 'faulted') return 'jobs_failing';
  return state === undefined ? 'jobs_by_name' : 'jobs_by_state';
}

/** In the order of their UTF-8 bytes. A job in a worker's hands is given as both running and scheduled. */
export function readNames(sql: Statements, filter: NameFilter, after: string, limit: number): string[] {
  const { prefix = '', state, failing, runOnStart } = filter;
  const common = `${IN_RANGE}${failing ? ' AND is_failing' : ''}${runOnStart ? ' AND runs_on_start' : ''}`;
  const select = (index: string, condition: string): string =>
    `SELECT name FROM jobs INDEXED BY ${index} WHERE ${condition} AND ${common}`;
  const parts = [select(indexFor(filter), state === undefined ? "state != 'removed'" : 'state = :state')];
  if (state !== undefined) parts.push(select('jobs_by_state', "state = 'member'"));
  if (state === 'running') parts.push(select('jobs_by_worker', "workers IS NOT NULL AND state = 'scheduled'"));
  return sql.texts(`${parts.join(' UNION ALL ')} ORDER BY name LIMIT :limit`, { prefix, after, state, limit });
}
