import { type Columns, NAME, OLD_VERSION, rowsFrom } from './columns.js';
import { lookUp } from './schema.js';
import type { WriteFunction } from './write-function.js';

const columns: Columns = { name: NAME, old_version: OLD_VERSION };

/** Deletes each job that still has its old version, with its history. */
export const DELETE_JOBS: WriteFunction = {
  name: 'delete',
  columns,
  body: ({ jobs, history }) => `
    WITH done AS (
      DELETE FROM ${jobs} AS job USING ${rowsFrom(columns)}
      WHERE ${lookUp('job.name', 'w.name')} AND job.version = w.old_version
      RETURNING w.place, w.name
    ), forgotten AS (
      DELETE FROM ${history} AS old USING done WHERE ${lookUp('old.name', 'done.name')}
    )
    SELECT string_agg(place::text, ',') INTO written FROM done;`,
};
