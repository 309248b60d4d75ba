import type { Selector } from '../../scheduler/store/store.js';
import type { Session } from '../session.js';
import { JOB_FIELDS, JOB_LINE } from './job-line.js';
import { nextWake, NOT_SKIPPED } from './next-wake.js';
import { NOW, type Schema } from './schema.js';

export interface DueJobs {
  readonly lines: readonly string[];
  /** The time that chose them. */
  readonly now: number;
  /** It leaves out the due jobs that others have locked. If those are let go unchanged, the poll finds them. */
  readonly nextWake: number | null;
}

/** Its last row holds the two times. */
export function defineClaim(schema: Schema): string {
  const dueIn = (queue: string): string => `
    FROM ${schema.jobs} AS job WHERE job.queue = ${queue} AND job.wake_at <= now AND ${NOT_SKIPPED}
    ORDER BY job.wake_at`;
  const lookAt = 'wanted * (live + 1)';
  const candidates = `
    unnest(due_queues) AS q (queue),
    LATERAL (SELECT job.ctid AS id, job.wake_at ${dueIn('q.queue')} LIMIT ${lookAt}) AS due`;
  return schema.define(
    'claim(queues text[], skip text[], wanted integer, live integer, shares boolean) RETURNS SETOF text',
    `
    DECLARE
      now bigint := ${NOW};
      due_queues text[];
      due_queue text;
      taken integer := 0;
      has_more boolean := false;
    BEGIN
      due_queues := ARRAY(
        SELECT q.queue FROM unnest(queues) AS q (queue), LATERAL (SELECT ${dueIn('q.queue')} LIMIT 1) AS due
      );
      -- Every worker has woken for jobs that have only just fallen due, so each takes its share.
      IF shares AND due_queues <> '{}' THEN
        SELECT CASE WHEN min(due.wake_at) > now - 1000 THEN least(wanted, (count(*) - 1) / live + 1) ELSE wanted END
        INTO wanted FROM ${candidates};
      END IF;

      IF cardinality(due_queues) > 1 THEN
        -- The queues are merged first, so that only the rows that are taken are locked.
        RETURN QUERY
          SELECT ${JOB_LINE} FROM (SELECT due.id FROM ${candidates} ORDER BY due.wake_at OFFSET 0) AS earliest,
          LATERAL (
            SELECT ${JOB_FIELDS} FROM ${schema.jobs} AS job
            WHERE job.ctid = earliest.id AND coalesce(job.wake_at <= now, false) FOR UPDATE SKIP LOCKED
          ) AS job
          LIMIT wanted;
        GET DIAGNOSTICS taken = ROW_COUNT;
        -- Others may have locked most of the candidates, with more jobs due behind them.
        has_more := taken BETWEEN 1 AND wanted - 1 AND EXISTS (
          SELECT FROM unnest(due_queues) AS q (queue), LATERAL (SELECT ${dueIn('q.queue')} OFFSET ${lookAt} LIMIT 1) AS due
        );
        IF taken = 0 THEN due_queues := ARRAY(SELECT unnest(due_queues) ORDER BY random()); END IF;
      END IF;

      -- There is one queue, or every candidate was locked and the queues take turns. This steps over any number of locked rows.
      FOREACH due_queue IN ARRAY due_queues LOOP
        EXIT WHEN taken > 0;
        RETURN QUERY SELECT ${JOB_LINE}
        FROM (SELECT ${JOB_FIELDS} ${dueIn('due_queue')} LIMIT wanted FOR UPDATE SKIP LOCKED) AS job;
        GET DIAGNOSTICS taken = ROW_COUNT;
        has_more := taken > 0 AND cardinality(due_queues) > 1;
      END LOOP;

      IF has_more OR (taken = wanted AND due_queues <> '{}') THEN RETURN NEXT concat(now, ' ', now);
      ELSE RETURN NEXT concat(now, ' ', ${nextWake(schema, '> now')});
      END IF;
    END`,
  );
}

/**
 * The statement that locks the earliest due jobs until the end of the transaction.
 *
 * @param workers - How many are alive.
 * @param shares - Whether to leave the others their share.
 */
export function lockDueJobs(
  session: Session,
  schema: Schema,
  { queues, skip }: Selector,
  limit: number,
  workers: number,
  shares: boolean,
): string {
  const queueList = `ARRAY[${queues.map((queue) => session.literal(queue)).join()}]::text[]`;
  const skipList = `string_to_array(${session.literal([...skip].join('\n'))}, E'\\n')`;
  return `SELECT ${schema.qualify('claim')}(${queueList}, ${skipList}, ${limit}, ${workers}, ${shares && workers > 1})`;
}

/** @param rows - What that statement gave. */
export function dueJobsFrom(rows: readonly string[]): DueJobs {
  const [now, next] = (rows.at(-1) ?? '').split(' ');
  return { lines: rows.slice(0, -1), now: Number(now), nextWake: next ? Number(next) : null };
}
