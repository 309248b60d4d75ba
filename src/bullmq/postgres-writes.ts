import type { PostgresQueueBackend } from 'bullmq';
import type { FencedWrites, Lock, LogRow, QueueName } from './fenced-writes.js';

const LOCKED_JOB = 'queue = $1 AND id = $2 AND lock_token = $3';
// The row lock keeps the job from being recovered as stalled until the write has committed.
const RECORD_UNDER_LOCK = `queue = $4 AND id = $5 AND EXISTS (SELECT FROM job WHERE ${LOCKED_JOB} FOR SHARE)`;

const SAVE = `UPDATE job SET data = $5 WHERE ${LOCKED_JOB} AND coalesce((data->'saves')::bigint, 0) < $4`;

const SAVE_WITH_ROWS = `
  WITH saved AS (${SAVE} RETURNING id),
  added AS (
    INSERT INTO job_log (queue, job_id, idx, row)
    SELECT $6, entry.id,
      coalesce((SELECT max(idx) FROM job_log WHERE queue = $6 AND job_id = entry.id), -1)
        + row_number() OVER (PARTITION BY entry.id ORDER BY place),
      entry.text
    FROM saved, unnest($7::text[], $8::text[], $9::text[]) WITH ORDINALITY AS entry (id, name, text, place)
    WHERE EXISTS (SELECT FROM job WHERE queue = $6 AND id = entry.id AND name = entry.name FOR KEY SHARE)
    RETURNING job_id, idx
  ),
  trimmed AS (
    DELETE FROM job_log AS log USING added
    WHERE log.queue = $6 AND log.job_id = added.job_id AND log.idx <= added.idx - $10
  )
  SELECT FROM saved`;

export class PostgresWrites implements FencedWrites {
  constructor(
    private readonly backend: PostgresQueueBackend,
    private readonly records: QueueName,
  ) {}

  saveTurn(lock: Lock, data: { saves: number }, rows: readonly LogRow[], rowsKept: number): Promise<boolean> {
    const values = [data.saves, JSON.stringify(data)];
    if (rows.length === 0) return this.run(SAVE, lock, values);
    const columns = [0, 1, 2].map((column) => rows.map((row) => row[column]));
    return this.run(SAVE_WITH_ROWS, lock, [...values, this.records.name, ...columns, rowsKept]);
  }

  setRecord(lock: Lock, id: string, name: string, data: object): Promise<boolean> {
    const values = [this.records.name, id, name, JSON.stringify(data)];
    return this.run(`UPDATE job SET name = $6, data = $7 WHERE ${RECORD_UNDER_LOCK}`, lock, values);
  }

  removeRecord(lock: Lock, id: string): Promise<boolean> {
    return this.run(`DELETE FROM job WHERE ${RECORD_UNDER_LOCK}`, lock, [this.records.name, id]);
  }

  private async run(sql: string, { queue, id, token }: Lock, values: readonly unknown[]): Promise<boolean> {
    const { rowCount } = await this.backend.connection.pool.query(sql, [queue.name, id, token, ...values]);
    return rowCount === 1;
  }
}
