/** A change to a table or a function needs a new format, and a migration to it. */
export const FORMAT = 3;

export const TABLES = ['store', 'workers', 'jobs', 'history', 'limits', 'lines', 'wakes', 'tallies'].map(
  (table) => `tickwright_${table}`,
);

// Every run leaves dead rows in the way of the next claim, however large the table is.
const VACUUM_OFTEN = 'autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000';

/**
 * Times are epoch milliseconds. Every table has a primary key, which logical replication needs.
 *
 * The collations "C" and "POSIX" sort alike, but the planner does not take one for the other. The primary key is in
 * the first and the other lists of names in the second, so each query has only one index that it can use, whatever the
 * statistics say.
 */
export const CREATE_TABLES = `
  -- It has one row. The default keeps the format known if every table is emptied.
  CREATE TABLE tickwright_store (
    is_only boolean PRIMARY KEY DEFAULT true,
    id text NOT NULL,
    format integer NOT NULL DEFAULT ${FORMAT},
    departures bigint NOT NULL DEFAULT 0,
    clock text
  );

  CREATE TABLE tickwright_workers (
    name text COLLATE "C" PRIMARY KEY,
    lease_end bigint NOT NULL,
    code text
  );

  CREATE TABLE tickwright_jobs (
    version bigint NOT NULL,
    wake_at bigint,
    stale_at bigint,
    queued_at bigint,
    -- These four are null in place of 0 or false.
    places integer,
    is_failing boolean,
    is_cancelling boolean,
    runs_on_start boolean,
    name text COLLATE "C" PRIMARY KEY,
    queue text COLLATE "C" NOT NULL,
    state text COLLATE "C" NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    limit_key text COLLATE "C",
    -- Separated by spaces.
    workers text COLLATE "C",
    spec text NOT NULL,
    progress text NOT NULL
  ) WITH (${VACUUM_OFTEN});
  CREATE INDEX tickwright_jobs_waking ON tickwright_jobs (queue, wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX tickwright_jobs_held ON tickwright_jobs (workers) WHERE workers IS NOT NULL;
  CREATE INDEX tickwright_jobs_going_stale ON tickwright_jobs (stale_at) WHERE stale_at IS NOT NULL;
  CREATE INDEX tickwright_jobs_by_state ON tickwright_jobs (queue COLLATE "POSIX", state, name COLLATE "POSIX");
  CREATE INDEX tickwright_jobs_by_tenant ON tickwright_jobs (tenant, name COLLATE "POSIX") WHERE tenant <> '';
  CREATE INDEX tickwright_jobs_failing ON tickwright_jobs (name COLLATE "POSIX") WHERE is_failing;
  CREATE INDEX tickwright_jobs_starting ON tickwright_jobs (name COLLATE "POSIX") WHERE runs_on_start;
  CREATE INDEX tickwright_jobs_cancelling ON tickwright_jobs (name COLLATE "POSIX") WHERE is_cancelling;
  CREATE INDEX tickwright_jobs_placed ON tickwright_jobs (limit_key) WHERE places > 0;
  CREATE INDEX tickwright_jobs_in_line ON tickwright_jobs (limit_key, queue, tenant, queued_at, name COLLATE "POSIX")
    WHERE queued_at IS NOT NULL;

  CREATE TABLE tickwright_history (
    ordinal bigint,
    number bigint NOT NULL,
    time bigint NOT NULL,
    is_success boolean,
    name text COLLATE "C",
    queue text COLLATE "C" NOT NULL,
    outcome text COLLATE "C" NOT NULL,
    entry text NOT NULL,
    PRIMARY KEY (name, is_success, ordinal)
  ) WITH (${VACUUM_OFTEN});
  CREATE INDEX tickwright_history_by_time ON tickwright_history (queue, outcome, time, name COLLATE "POSIX", number);

  -- A row with version 0 stands for no record. It is there to be locked, and lasts only until its commit ends.
  CREATE TABLE tickwright_limits (
    key text COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL DEFAULT 0,
    paused_until bigint NOT NULL DEFAULT 0,
    state text
  ) WITH (${VACUUM_OFTEN});

  CREATE TABLE tickwright_lines (
    key text COLLATE "C",
    queue text COLLATE "C",
    version bigint NOT NULL,
    wake_at bigint NOT NULL,
    PRIMARY KEY (key, queue)
  ) WITH (${VACUUM_OFTEN});
  CREATE INDEX tickwright_lines_waking ON tickwright_lines (queue COLLATE "POSIX", wake_at);

  -- Wakes from the application's transactions, which must not keep a limit locked. A worker applies them.
  CREATE TABLE tickwright_wakes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    wakes json NOT NULL
  );

  CREATE TABLE tickwright_tallies (
    step bigint,
    queue text COLLATE "C",
    outcome text COLLATE "C",
    count bigint NOT NULL,
    duration bigint NOT NULL,
    PRIMARY KEY (step, queue, outcome)
  )`;
