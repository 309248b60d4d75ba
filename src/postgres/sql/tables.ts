import type { Schema } from './schema.js';

/** Format 1 was BullMQ's tables. A change to a table or a function needs a new format, and a migration to it. */
export const FORMAT = 2;

// Every run leaves dead rows in the way of the next claim, however large the table is.
const VACUUM_OFTEN = 'autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000';

/** Times are epoch milliseconds. Every table has a primary key, which logical replication needs. */
export function createTables({ store, jobs, history, workers, grants }: Schema): string {
  return `
    -- It has one row. The default keeps the format known if every table is emptied.
    CREATE TABLE ${store} (
      is_only boolean PRIMARY KEY DEFAULT true,
      id text NOT NULL,
      format integer NOT NULL DEFAULT ${FORMAT},
      clock_mark text
    );

    CREATE TABLE ${workers} (id text COLLATE "C" PRIMARY KEY, expires_at bigint NOT NULL, code text);

    -- Limits whose permits could not be granted at the time.
    CREATE TABLE ${grants} (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, limit_key text COLLATE "C" NOT NULL);

    CREATE TABLE ${jobs} (
      version bigint NOT NULL,
      wake_at bigint,
      queued_at bigint,
      stale_at bigint,
      -- Before this time, a claim may start the job directly.
      direct_before bigint,
      permits integer NOT NULL,
      -- How many of its latest history entries count.
      kept integer NOT NULL,
      is_failing boolean NOT NULL,
      is_cancelling boolean NOT NULL,
      runs_on_start boolean NOT NULL,
      name text COLLATE "C" PRIMARY KEY,
      queue text COLLATE "C" NOT NULL,
      state text COLLATE "C" NOT NULL,
      -- Separated by spaces.
      workers text COLLATE "C",
      limit_key text COLLATE "C",
      limit_concurrency bigint,
      spec text NOT NULL,
      progress text NOT NULL,
      -- The latest few history entries, separated by tabs. Most runs therefore write no other row.
      recent text,
      -- The worker and the times of a direct start, separated by spaces, until the next write puts it into the progress.
      direct_start text
    ) WITH (${VACUUM_OFTEN});
    CREATE INDEX tickwright_jobs_waking ON ${jobs} (queue, wake_at) WHERE wake_at IS NOT NULL;
    CREATE INDEX tickwright_jobs_held ON ${jobs} (workers) WHERE workers IS NOT NULL OR state = 'running';
    CREATE INDEX tickwright_jobs_by_state ON ${jobs} (state, name)
      WHERE state IN ('paused', 'disabled', 'faulted', 'member');
    CREATE INDEX tickwright_jobs_failing ON ${jobs} (name) WHERE is_failing;
    CREATE INDEX tickwright_jobs_cancelling ON ${jobs} (name) WHERE is_cancelling;
    CREATE INDEX tickwright_jobs_starting ON ${jobs} (name) WHERE runs_on_start;
    CREATE INDEX tickwright_jobs_in_line ON ${jobs} (limit_key, queued_at) WHERE queued_at IS NOT NULL;
    CREATE INDEX tickwright_jobs_permitted ON ${jobs} (limit_key) WHERE permits > 0;
    CREATE INDEX tickwright_jobs_going_stale ON ${jobs} (stale_at) WHERE stale_at IS NOT NULL;

    -- The entries before those, a few to a row. The number is that of the row's last entry.
    CREATE TABLE ${history} (
      number bigint,
      name text COLLATE "C",
      entries text NOT NULL,
      PRIMARY KEY (name, number)
    ) WITH (${VACUUM_OFTEN})`;
}
