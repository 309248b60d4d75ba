// A whole commit, as one statement.
import type { Commit, Refusals } from '../../scheduler/store/commit.js';
import { askFor, type Session } from '../session.js';
import { defineFunction, type Schema } from './schema.js';
import { historyRowsOf, jobRowOf } from './write-jobs.js';

export interface CommitSettings {
  /** Whether the session is in a transaction of the application's. */
  readonly isJoined: boolean;
  /** What to tell the other processes once it is committed. */
  readonly notice: string | null;
}

/** A list that would be empty is null. `rest` has the other parts of the commit, and its settings. */
const COMMIT = defineFunction(
  'tickwright_commit(new_jobs json, changed_jobs json, entries json, rest json) RETURNS json',
  `
  #variable_conflict use_variable
  DECLARE
    is_joined boolean := rest->>'isJoined';
    is_all_or_none boolean := rest->>'isAllOrNone';
    has_limits boolean := rest->>'hasLimits';
    keys text[];
    refused_limits text[] := '{}';
    conflicts text[] := '{}';
    locked text[] := '{}';
  BEGIN
    IF has_limits AND NOT is_joined THEN
      keys := tickwright_lock_limits(rest);
      refused_limits := tickwright_write_limits(rest->'limits');
    END IF;

    IF changed_jobs IS NOT NULL THEN
      SELECT conflicts || refused.conflicts, locked || refused.locked INTO conflicts, locked
      FROM tickwright_change_jobs(changed_jobs, refused_limits, is_joined) AS refused;
    END IF;
    IF new_jobs IS NOT NULL THEN
      SELECT conflicts || refused.conflicts, locked || refused.locked INTO conflicts, locked
      FROM tickwright_add_jobs(new_jobs, is_all_or_none, is_joined) AS refused;
    END IF;
    IF entries IS NOT NULL AND NOT (is_all_or_none AND conflicts || locked <> '{}') THEN
      PERFORM tickwright_add_history(entries, conflicts || locked);
    END IF;

    IF has_limits AND is_joined THEN
      INSERT INTO tickwright_wakes (wakes) VALUES (rest->'wakes');
    ELSIF has_limits THEN
      PERFORM tickwright_write_lines(rest, keys);
    END IF;

    IF rest->>'notice' IS NOT NULL THEN PERFORM pg_notify(rest->>'channel', rest->>'notice'); END IF;
    RETURN json_build_object('conflicts', conflicts, 'locked', locked);
  END`,
);

export const COMMIT_SQL = [COMMIT];

function listOf(rows: readonly object[]): string | null {
  return rows.length === 0 ? null : JSON.stringify(rows);
}

export async function sendCommit(
  session: Session,
  schema: Schema,
  { jobs, isAllOrNone, limits, pauses, lines, wakes }: Commit,
  { isJoined, notice }: CommitSettings,
): Promise<Refusals> {
  const hasLimits = limits.length + pauses.length + lines.length + wakes.length > 0;
  const rest = { limits, pauses, lines, wakes, hasLimits, isAllOrNone, isJoined, notice, channel: schema.channel };
  return askFor<Refusals>(
    session,
    `${schema.quoted}.tickwright_commit($1::text::json, $2::text::json, $3::text::json, $4::text::json)`,
    [
      listOf(jobs.filter(({ oldVersion }) => oldVersion === 0).map(jobRowOf)),
      listOf(jobs.filter(({ oldVersion }) => oldVersion !== 0).map(jobRowOf)),
      listOf(jobs.flatMap(historyRowsOf)),
      JSON.stringify(rest),
    ],
  );
}
