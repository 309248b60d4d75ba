import { type Columns, NAME, PROGRESS_COLUMNS, rowsFrom, SPEC_COLUMNS } from './columns.js';
import type { WriteFunction } from './write-function.js';

// ON CONFLICT searches the index twice for each row. From this many, a subtransaction costs less than that.
const MANY = 100;

const columns: Columns = {
  name: NAME,
  ...PROGRESS_COLUMNS,
  ...SPEC_COLUMNS,
  recorded: ['bigint', ({ job, entries }) => (entries.length > 0 ? job.progress.recorded : null)],
};

/** Stores each job whose name is free. */
export const INSERT_JOBS: WriteFunction = {
  name: 'insert',
  columns,
  body({ jobs, history }) {
    const insert = `
      INSERT INTO ${jobs} (
        name, version, wake_at, queued_at, stale_at, permits, kept, is_failing, is_cancelling, state, workers, progress,
        direct_before, spec, queue, runs_on_start, limit_key, limit_concurrency
      )
      SELECT w.name, w.version, w.wake_at, w.queued_at, w.stale_at, coalesce(w.permits, 0), coalesce(w.added, 0),
        w.is_failing IS TRUE, w.is_cancelling IS TRUE, w.state, w.workers, w.progress,
        w.direct_before, w.spec, coalesce(w.queue, ''), w.runs_on_start IS TRUE, w.limit_key, w.limit_concurrency
      FROM ${rowsFrom(columns)}`;
    return `
      DECLARE inserted text[];
      BEGIN
        IF total >= ${MANY} THEN
          BEGIN
            ${insert};
            inserted := a_name;
          EXCEPTION WHEN unique_violation THEN
          END;
        END IF;
        IF inserted IS NULL THEN
          WITH done AS (${insert} ON CONFLICT (name) DO NOTHING RETURNING name)
          SELECT array_agg(name) INTO inserted FROM done;
        END IF;

        IF cardinality(inserted) = total AND cardinality(p_entries) = 0 THEN
          places := ARRAY(SELECT generate_series(1, total));
        ELSE
          WITH done AS (
            SELECT * FROM ${rowsFrom(columns)} WHERE w.name = ANY (inserted)
          ), noted AS (
            INSERT INTO ${history} (name, number, entries)
            SELECT name, recorded, entries FROM done WHERE entries IS NOT NULL
          )
          SELECT array_agg(place) INTO places FROM done;
        END IF;
      END;`;
  },
};
