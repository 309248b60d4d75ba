import type { DirectStart } from '../../scheduler/model/direct-start.js';
import { TOKEN_RANGE } from '../../scheduler/model/job.js';
import type { Selector } from '../../scheduler/store/store.js';
import type { Session } from '../session.js';
import { directStartText, JOB_LINE, jobFrom, type ReadJob } from './job-line.js';
import { nextWake, NOT_SKIPPED } from './next-wake.js';
import { NOW, type Schema } from './schema.js';

export interface DueJobs {
  /** Earliest first. */
  readonly jobs: readonly ReadJob[];
  /** The time that chose them. */
  readonly now: number;
  /** It leaves out the due jobs that others have locked. If those are let go unchanged, the poll finds them. */
  readonly nextWake: number | null;
}

export interface ClaimSettings {
  readonly liveWorkers: number;
  /** Whether to leave the others their share. */
  readonly shares: boolean;
  /** Who starts the jobs that can be started directly. Null leaves those as they are, like the rest. */
  readonly starter: Omit<DirectStart, 'time'> | null;
}

/** It gives the jobs in no order, and then a row with the two times. */
export function defineClaim(schema: Schema): string {
  const dueIn = (queue: string): string => `
    FROM ${schema.jobs} AS job WHERE job.queue = ${queue} AND job.wake_at <= now AND ${NOT_SKIPPED}
    ORDER BY job.wake_at`;
  const lookAt = 'wanted * (live + 1)';
  const candidates = `
    unnest(due_queues) AS q (queue),
    LATERAL (SELECT job.ctid AS id, job.wake_at ${dueIn('q.queue')} LIMIT ${lookAt}) AS due`;
  return schema.define(
    `claim(
      queues text[], skip text[], wanted integer, live integer, shares boolean, worker text, full_since text, salt bigint
    ) RETURNS SETOF text`,
    `
    DECLARE
      now bigint := ${NOW};
      due_queues text[];
      due_queue text;
      ids tid[];
      taken integer := 0;
      started integer := 0;
      note text := ${directStartText({ worker: 'worker', time: 'now', fullSince: 'full_since' })};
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
        ids := ARRAY(
          SELECT job.ctid FROM (SELECT due.id FROM ${candidates} ORDER BY due.wake_at OFFSET 0) AS earliest,
          LATERAL (
            SELECT job.ctid FROM ${schema.jobs} AS job
            WHERE job.ctid = earliest.id AND coalesce(job.wake_at <= now, false) FOR UPDATE SKIP LOCKED
          ) AS job
          LIMIT wanted
        );
        taken := cardinality(ids);
        -- Others may have locked most of the candidates, with more jobs due behind them.
        has_more := taken BETWEEN 1 AND wanted - 1 AND EXISTS (
          SELECT FROM unnest(due_queues) AS q (queue), LATERAL (SELECT ${dueIn('q.queue')} OFFSET ${lookAt} LIMIT 1) AS due
        );
        IF taken = 0 THEN due_queues := ARRAY(SELECT unnest(due_queues) ORDER BY random()); END IF;
      END IF;

      -- There is one queue, or every candidate was locked and the queues take turns. This steps over any number of locked rows.
      FOREACH due_queue IN ARRAY due_queues LOOP
        EXIT WHEN taken > 0;
        ids := ARRAY(SELECT job.ctid ${dueIn('due_queue')} LIMIT wanted FOR UPDATE SKIP LOCKED);
        taken := cardinality(ids);
        has_more := taken > 0 AND cardinality(due_queues) > 1;
      END LOOP;

      IF taken > 0 AND worker IS NOT NULL THEN
        RETURN QUERY
          UPDATE ${schema.jobs} AS job
          SET version = (job.version + salt) % ${TOKEN_RANGE} + 1, wake_at = NULL, state = 'running', workers = worker,
            direct_before = NULL, direct_start = note
          WHERE job.ctid = ANY (ids) AND job.direct_before > now
          RETURNING ${JOB_LINE};
        GET DIAGNOSTICS started = ROW_COUNT;
      END IF;
      -- A row that was started has a new ctid, so these are the rest.
      IF started < taken THEN
        RETURN QUERY SELECT ${JOB_LINE} FROM ${schema.jobs} AS job WHERE job.ctid = ANY (ids);
      END IF;

      IF has_more OR (taken = wanted AND due_queues <> '{}') THEN RETURN NEXT concat(now, ' ', now);
      ELSE RETURN NEXT concat(now, ' ', ${nextWake(schema, '> now')});
      END IF;
    END`,
  );
}

/** The statement that locks the earliest due jobs until the end of the transaction, and starts those that it can. */
export function takeDueJobs(
  session: Session,
  schema: Schema,
  { queues, skip }: Selector,
  limit: number,
  { liveWorkers, shares, starter }: ClaimSettings,
): string {
  const queueList = `ARRAY[${queues.map((queue) => session.literal(queue)).join()}]::text[]`;
  const skipList = `string_to_array(${session.literal([...skip].join('\n'))}, E'\\n')`;
  // A new version is also its run's token, so it must differ from any that a claim which was undone has given.
  const salt = process.getBuiltinModule('node:crypto').randomInt(TOKEN_RANGE);
  const start = starter ? `'${starter.worker}', '${starter.fullSince ?? ''}', ${salt}` : 'NULL, NULL, NULL';
  const sharing = `${liveWorkers}, ${shares && liveWorkers > 1}`;
  return `SELECT ${schema.qualify('claim')}(${queueList}, ${skipList}, ${limit}, ${sharing}, ${start})`;
}

const dueTime = (job: ReadJob): number => job.wakeAt ?? job.progress.position.lastSlot ?? 0;
const byDueTime = (a: ReadJob, b: ReadJob): number => dueTime(a) - dueTime(b);

/** @param rows - What that statement gave. */
export function dueJobsFrom(rows: readonly string[]): DueJobs {
  const [now, next] = (rows.at(-1) ?? '').split(' ');
  return {
    jobs: rows.slice(0, -1).map(jobFrom).sort(byDueTime),
    now: Number(now),
    nextWake: next ? Number(next) : null,
  };
}
