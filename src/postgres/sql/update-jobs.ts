import { archives } from '../../scheduler/store/history-rows.js';
import { type Columns, flag, IS_UNCHANGED, PROGRESS_COLUMNS, ROW_COLUMNS, rowsFrom, SPEC_COLUMNS } from './columns.js';
import { lookUp } from './schema.js';
import type { WriteFunction } from './write-function.js';

const ifNewSpec = (column: string, value: string): string =>
  `${column} = CASE WHEN w.spec IS NULL THEN job.${column} ELSE ${value} END`;

const SET_SPEC = `
  spec = coalesce(w.spec, job.spec),
  ${ifNewSpec('queue', `coalesce(w.queue, '')`)},
  ${ifNewSpec('runs_on_start', 'w.runs_on_start IS TRUE')},
  ${ifNewSpec('limit_key', 'w.limit_key')},
  ${ifNewSpec('limit_concurrency', 'w.limit_concurrency')},`;

/**
 * Writes each job that still has its old version. Its row is locked before its history is touched.
 *
 * @param takesEdits - Whether a write may also change the spec, or clear the history.
 */
function updateFunction(name: string, takesEdits: boolean): WriteFunction {
  const columns: Columns = {
    ...ROW_COLUMNS,
    ...PROGRESS_COLUMNS,
    ...(takesEdits && { ...SPEC_COLUMNS, clears: flag(({ clearsHistory }) => clearsHistory) }),
    archive_as: ['bigint', (write) => (archives(write) ? write.job.progress.recorded : null)],
  };
  const recent = takesEdits ? 'CASE WHEN w.clears IS NULL THEN job.recent END' : 'job.recent';
  const kept = takesEdits ? 'CASE WHEN w.clears THEN 0 ELSE job.kept END' : 'job.kept';
  const body: WriteFunction['body'] = ({ jobs, history }) => {
    const lockedRows = `
      ${rowsFrom(columns)},
      LATERAL (SELECT name, recent FROM ${jobs} AS job WHERE ${IS_UNCHANGED} FOR UPDATE) AS job`;
    const clearHistory = `
      IF p_clears <> '' THEN
        DELETE FROM ${history} AS old USING ${lockedRows} WHERE w.clears AND ${lookUp('old.name', 'job.name')};
      END IF;`;
    return `
      ${takesEdits ? clearHistory : ''}

      IF cardinality(p_archive_as) > 0 THEN
        WITH archived AS (
          INSERT INTO ${history} (name, number, entries)
          SELECT job.name, w.archive_as, concat_ws(E'\\t', ${recent}, w.entries)
          FROM ${lockedRows}
          WHERE w.archive_as IS NOT NULL
          RETURNING name, number
        )
        DELETE FROM ${history} AS old USING archived
        WHERE archived.number > history_limit AND ${lookUp('old.name', 'archived.name')}
          AND old.number <= archived.number - history_limit;
      END IF;

      WITH done AS (
        UPDATE ${jobs} AS job SET ${takesEdits ? SET_SPEC : ''}
          version = w.version, wake_at = w.wake_at, queued_at = w.queued_at, stale_at = w.stale_at,
          permits = coalesce(w.permits, 0), is_failing = w.is_failing IS TRUE, is_cancelling = w.is_cancelling IS TRUE,
          state = w.state, workers = w.workers, progress = w.progress,
          direct_before = w.direct_before, direct_start = NULL,
          recent = CASE
            WHEN w.archive_as IS NOT NULL THEN NULL
            WHEN ${recent} IS NULL THEN w.entries
            ELSE concat_ws(E'\\t', job.recent, w.entries)
          END,
          kept = CASE WHEN w.added IS NULL THEN ${kept} ELSE least(${kept} + w.added, history_limit) END
        FROM ${rowsFrom(columns)}
        WHERE ${IS_UNCHANGED}
        RETURNING w.place, job.ctid AS tid
      )
      -- Only a job that a worker holds is written again without being read.
      SELECT array_agg(place), array_agg(tid) FILTER (WHERE p_workers <> '') INTO places, tids FROM done;`;
  };
  return { name, columns, body };
}

export const UPDATE_JOBS = updateFunction('update', true);

/** For the batches that runs make, which would otherwise pay for every column of an edit. */
export const UPDATE_PROGRESS = updateFunction('update_progress', false);
