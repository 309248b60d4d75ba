// The parts of a commit that write jobs and their history. Each takes its rows as a JSON array of objects.
import type { Write } from '../../scheduler/model/write.js';
import { encodeEntry, encodeProgress, encodeSpec } from '../../scheduler/store/codec.js';
import { defineFunction } from './schema.js';

/** What is left out is null in the table. */
export function jobRowOf(write: Write): object {
  const { job, index } = write;
  return {
    name: job.name,
    version: job.version,
    queue: index.queue,
    state: index.state,
    tenant: index.tenant,
    wake_at: index.wakeAt ?? undefined,
    stale_at: index.staleAt ?? undefined,
    queued_at: index.queuedAt ?? undefined,
    places: index.places || undefined,
    is_failing: index.isFailing || undefined,
    is_cancelling: index.isCancelling || undefined,
    runs_on_start: index.runsOnStart || undefined,
    limit_key: index.limitKey ?? undefined,
    workers: index.workers.join(' ') || undefined,
    spec: write.isNewSpec ? encodeSpec(job.spec) : undefined,
    progress: encodeProgress(job.progress),
    old_version: write.oldVersion || undefined,
    needs_limit: write.needsLimit ?? undefined,
    is_deletion: write.isDeletion || undefined,
    clears_history: write.clearsHistory || undefined,
  };
}

export function historyRowsOf({ job, history, isDeletion }: Write): object[] {
  if (isDeletion) return [];
  return history.map((row) => ({
    name: job.name,
    is_success: row.isSuccess,
    ordinal: row.ordinal,
    number: row.number,
    queue: row.queue,
    outcome: row.entry.outcome,
    time: row.time,
    entry: encodeEntry(row.entry),
    drops_up_to: row.dropsUpTo || undefined,
  }));
}

const CHANGE_TYPE = `
  DROP TYPE IF EXISTS tickwright_change;
  CREATE TYPE tickwright_change AS (
    name text, version bigint, queue text, state text, tenant text, wake_at bigint, stale_at bigint, queued_at bigint,
    places integer, is_failing boolean, is_cancelling boolean, runs_on_start boolean, limit_key text, workers text,
    spec text, progress text, old_version bigint, needs_limit text, is_deletion boolean, clears_history boolean
  )`;

/** Updates and deletes stored jobs. Unless it `waits`, it passes over those that another transaction has locked. */
const CHANGE_JOBS = defineFunction(
  'tickwright_change_jobs(batch json, refused_limits text[], waits boolean, OUT conflicts text[], OUT locked text[])',
  `
  DECLARE refused text[];
  BEGIN
    IF waits THEN
      PERFORM FROM tickwright_jobs WHERE name = ANY (ARRAY(SELECT name FROM json_to_recordset(batch) AS w (name text)))
      ORDER BY name FOR UPDATE;
    END IF;

    WITH w AS (
      SELECT w.*, (w.needs_limit = ANY (refused_limits)) IS NOT TRUE AND EXISTS (
        SELECT FROM tickwright_jobs WHERE name = w.name AND version = w.old_version FOR UPDATE SKIP LOCKED
      ) AS is_ours
      FROM json_populate_recordset(NULL::tickwright_change, batch) AS w
    ), cleared AS (
      DELETE FROM tickwright_history
      WHERE name = ANY (ARRAY(SELECT name FROM w WHERE is_ours AND (is_deletion OR clears_history)))
    ), deleted AS (
      DELETE FROM tickwright_jobs WHERE name = ANY (ARRAY(SELECT name FROM w WHERE is_ours AND is_deletion))
    ), updated AS (
      UPDATE tickwright_jobs AS job SET
        version = w.version, queue = w.queue, state = w.state, tenant = w.tenant,
        wake_at = w.wake_at, stale_at = w.stale_at, queued_at = w.queued_at, places = w.places,
        is_failing = w.is_failing, is_cancelling = w.is_cancelling, runs_on_start = w.runs_on_start,
        limit_key = w.limit_key, workers = w.workers, spec = coalesce(w.spec, job.spec), progress = w.progress
      FROM w WHERE job.name = ANY (ARRAY[w.name]) AND w.is_ours AND w.is_deletion IS NULL
    )
    SELECT array_agg(name), array_agg(name) FILTER (
      WHERE (needs_limit = ANY (refused_limits)) IS NOT TRUE
        AND old_version = (SELECT version FROM tickwright_jobs WHERE name = w.name)
    )
    INTO refused, locked FROM w WHERE NOT is_ours;
    conflicts := ARRAY(SELECT unnest(refused) EXCEPT SELECT unnest(locked));
  END`,
);

const NEW_JOBS = 'json_populate_recordset(NULL::tickwright_jobs, batch)';

/**
 * Stores each new job whose name is free. That another transaction is storing a name shows only as a wait. So unless it
 * `waits`, it gives up on the batch after a moment, and then tries each job alone.
 */
const ADD_JOBS = defineFunction(
  'tickwright_add_jobs(batch json, is_all_or_none boolean, waits boolean, OUT conflicts text[], OUT locked text[])',
  `
  DECLARE
    one tickwright_jobs;
    usual_timeout text := current_setting('lock_timeout');
  BEGIN
    IF waits THEN
      WITH inserted AS (
        INSERT INTO tickwright_jobs SELECT * FROM ${NEW_JOBS} ORDER BY name
        ON CONFLICT (name) DO NOTHING RETURNING name
      )
      SELECT ARRAY(SELECT name FROM ${NEW_JOBS} EXCEPT SELECT name FROM inserted) INTO conflicts;
    ELSE
      PERFORM set_config('lock_timeout', '100ms', true);
      BEGIN
        INSERT INTO tickwright_jobs SELECT * FROM ${NEW_JOBS} ORDER BY name;
      EXCEPTION WHEN unique_violation OR lock_not_available OR deadlock_detected THEN
        PERFORM set_config('lock_timeout', '1ms', true);
        FOR one IN SELECT * FROM ${NEW_JOBS} ORDER BY name LOOP
          BEGIN
            INSERT INTO tickwright_jobs VALUES (one.*) ON CONFLICT (name) DO NOTHING;
            IF NOT FOUND THEN conflicts := conflicts || one.name; END IF;
          EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            locked := locked || one.name;
          END;
          EXIT WHEN is_all_or_none AND cardinality(conflicts || locked) > 0;
        END LOOP;
      END;
      PERFORM set_config('lock_timeout', usual_timeout, true);
    END IF;

    -- Raising an error would undo them too, but would spoil a transaction of the application's.
    IF is_all_or_none AND cardinality(conflicts || locked) > 0 THEN
      DELETE FROM tickwright_jobs AS job USING ${NEW_JOBS} AS added
      WHERE job.name = ANY (ARRAY[added.name]) AND job.version = added.version;
    END IF;
  END`,
);

const ADD_HISTORY = defineFunction(
  'tickwright_add_history(batch json, refused text[]) RETURNS void',
  `
  BEGIN
    WITH added AS (
      SELECT * FROM json_to_recordset(batch) AS added (
        ordinal bigint, number bigint, time bigint, is_success boolean, name text, queue text, outcome text, entry text,
        drops_up_to bigint
      )
      WHERE name <> ALL (refused)
    ), dropped AS (
      DELETE FROM tickwright_history AS old USING added
      WHERE added.drops_up_to > 0
        AND old.name = ANY (ARRAY[added.name]) AND old.is_success = added.is_success AND old.ordinal <= added.drops_up_to
    )
    INSERT INTO tickwright_history SELECT ordinal, number, time, is_success, name, queue, outcome, entry FROM added
    -- Entries are in the way only if their job's row was deleted or restored by hand. That must not fail the whole batch.
    ON CONFLICT (name, is_success, ordinal) DO UPDATE
    SET (number, time, queue, outcome, entry) = (excluded.number, excluded.time, excluded.queue, excluded.outcome, excluded.entry);
  END`,
);

export const WRITE_JOBS_SQL = [CHANGE_TYPE, CHANGE_JOBS, ADD_JOBS, ADD_HISTORY];
