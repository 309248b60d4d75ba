import { IS_UNCHANGED, ROW_COLUMNS, rowsFrom } from './columns.js';
import { lookUp } from './schema.js';
import type { WriteFunction } from './write-function.js';

/** Deletes each job that still has its old version, with its history. */
export const DELETE_JOBS: WriteFunction = {
  name: 'delete',
  columns: ROW_COLUMNS,
  body: ({ jobs, history }) => `
    WITH done AS (
      DELETE FROM ${jobs} AS job USING ${rowsFrom(ROW_COLUMNS)}
      WHERE ${IS_UNCHANGED}
      RETURNING w.place, job.name
    ), forgotten AS (
      DELETE FROM ${history} AS old USING done WHERE ${lookUp('old.name', 'done.name')}
    )
    SELECT array_agg(place) INTO places FROM done;`,
};
