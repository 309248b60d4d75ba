// The parts of a commit that write limits and their lines. Each list is JSON, in the shape that `Commit` gives it.
import { defineFunction, NEW_VERSION, NOW } from './schema.js';

/**
 * A commit first locks the row of every limit that it touches, in order of key, and that lock covers the limit's lines
 * too. So commits cannot deadlock, and a wake cannot miss a line that another commit is making. It gives the keys.
 */
const LOCK_LIMITS = defineFunction(
  'tickwright_lock_limits(parts json) RETURNS text[]',
  `
  DECLARE
    keys text[] := ARRAY(
      SELECT item.key
      FROM unnest(ARRAY['limits', 'pauses', 'lines', 'wakes']) AS part, json_to_recordset(parts->part) AS item (key text)
      WHERE item.key IS NOT NULL
      UNION
      SELECT line.key
      FROM json_to_recordset(parts->'wakes') AS wake (key text, queue text), tickwright_lines AS line
      WHERE wake.key IS NULL AND line.queue COLLATE "POSIX" = ANY (ARRAY[wake.queue])
    );
  BEGIN
    -- This locks the rows that are there, and makes those that are not.
    INSERT INTO tickwright_limits (key) SELECT key FROM unnest(keys) AS key ORDER BY key COLLATE "C"
    ON CONFLICT (key) DO UPDATE SET version = 0 WHERE false;
    RETURN keys;
  END`,
);

/** It gives the keys of the writes that were refused. */
const WRITE_LIMITS = defineFunction(
  'tickwright_write_limits(limits json) RETURNS text[]',
  `
  DECLARE refused text[];
  BEGIN
    WITH wanted AS (
      SELECT * FROM json_to_recordset(limits) AS wanted (key text, "oldVersion" bigint, version bigint, state text)
    ), written AS (
      UPDATE tickwright_limits AS old SET
        state = wanted.state,
        version = CASE WHEN wanted.state IS NULL THEN 0 ELSE wanted.version END,
        paused_until = CASE WHEN wanted.state IS NULL THEN 0 ELSE old.paused_until END
      FROM wanted WHERE old.key = ANY (ARRAY[wanted.key]) AND old.version = wanted."oldVersion"
      RETURNING old.key
    )
    SELECT ARRAY(SELECT key FROM wanted EXCEPT SELECT key FROM written) INTO refused;
    RETURN refused;
  END`,
);

/** Applies the pauses, the writes to lines and the wakes. `keys` are the limits that have been locked. */
const WRITE_LINES = defineFunction(
  'tickwright_write_lines(parts json, keys text[]) RETURNS void',
  `
  DECLARE now bigint := ${NOW};
  BEGIN
    UPDATE tickwright_limits AS old SET version = ${NEW_VERSION}, paused_until = greatest(old.paused_until, ceil(pause.until))
    FROM json_to_recordset(parts->'pauses') AS pause (key text, until numeric)
    WHERE old.key = ANY (ARRAY[pause.key]);

    WITH wanted AS (
      SELECT * FROM json_to_recordset(parts->'lines') AS wanted (key text, queue text, version bigint, "wakeAt" numeric)
    ), deleted AS (
      DELETE FROM tickwright_lines AS line USING wanted
      WHERE line.key = ANY (ARRAY[wanted.key]) AND line.queue = wanted.queue AND line.version = wanted.version
        AND wanted."wakeAt" IS NULL
    )
    UPDATE tickwright_lines AS line SET wake_at = ceil(wanted."wakeAt") FROM wanted
    WHERE line.key = ANY (ARRAY[wanted.key]) AND line.queue = wanted.queue AND line.version = wanted.version
      AND wanted."wakeAt" IS NOT NULL;

    WITH wake AS (
      SELECT * FROM json_to_recordset(parts->'wakes') AS wake (key text, queue text)
    ), woken AS (
      SELECT key, queue FROM wake WHERE key IS NOT NULL AND queue IS NOT NULL
      UNION
      SELECT key, queue FROM tickwright_lines WHERE key = ANY (ARRAY(SELECT key FROM wake WHERE queue IS NULL))
      UNION
      SELECT key, queue FROM tickwright_lines
      WHERE queue COLLATE "POSIX" = ANY (ARRAY(SELECT queue FROM wake WHERE key IS NULL))
        -- A line that has been made since the locks were taken has just been woken.
        AND (key IN (SELECT unnest(keys))) IS TRUE
    )
    INSERT INTO tickwright_lines AS line (key, queue, version, wake_at) SELECT key, queue, ${NEW_VERSION}, now FROM woken
    ON CONFLICT (key, queue) DO UPDATE SET version = excluded.version, wake_at = least(line.wake_at, now);

    DELETE FROM tickwright_limits WHERE key = ANY (keys) AND version = 0;
  END`,
);

/** Applies the wakes that the application's transactions have left. */
const APPLY_WAKES = defineFunction(
  'tickwright_apply_wakes() RETURNS void',
  `
  DECLARE parts json;
  BEGIN
    WITH taken AS (
      DELETE FROM tickwright_wakes
      WHERE id = ANY (ARRAY(SELECT id FROM tickwright_wakes ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED))
      RETURNING wakes
    )
    SELECT json_build_object('wakes', coalesce(json_agg(wake), '[]')) INTO parts
    FROM taken, json_array_elements(taken.wakes) AS wake;
    PERFORM tickwright_write_lines(parts, tickwright_lock_limits(parts));
  END`,
);

export const WRITE_LIMITS_SQL = [LOCK_LIMITS, WRITE_LIMITS, WRITE_LINES, APPLY_WAKES];
