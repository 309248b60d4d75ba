import type { PostgresQueueBackend } from 'bullmq';
import type { Pool } from 'pg';
import type { FencedWrites, Lock, LogRow, QueueName } from './fenced-writes.js';

const LOCKED_JOB = 'queue = $1 AND id = $2 AND lock_token = $3';
const SAVE = `UPDATE job SET data = $5 WHERE ${LOCKED_JOB} AND coalesce((data->'saves')::bigint, 0) < $4`;
// The row lock keeps the job from being recovered as stalled until the write has committed.
const RECORD_UNDER_LOCK = `queue = $4 AND id = $5 AND EXISTS (SELECT FROM job WHERE ${LOCKED_JOB} FOR SHARE)`;

/** A save has a few rows at most. Given as arrays, they would have PostgreSQL plan the statement anew each time. */
function saveWithRows(count: number): string {
  const rows = Array.from(
    { length: count },
    (_, place) => `(${place}, $${8 + 3 * place}, $${9 + 3 * place}, $${10 + 3 * place})`,
  );
  return `
    WITH saved AS (${SAVE} RETURNING id),
    added AS (
      INSERT INTO job_log (queue, job_id, idx, row)
      SELECT $6, entry.id,
        coalesce((SELECT max(idx) FROM job_log WHERE queue = $6 AND job_id = entry.id), -1)
          + row_number() OVER (PARTITION BY entry.id ORDER BY place),
        entry.text
      FROM saved, (VALUES ${rows.join(', ')}) AS entry (place, id, name, text)
      WHERE EXISTS (SELECT FROM job WHERE queue = $6 AND id = entry.id AND name = entry.name FOR KEY SHARE)
      RETURNING job_id, idx
    ),
    trimmed AS (
      DELETE FROM job_log AS log USING added
      WHERE log.queue = $6 AND log.job_id = added.job_id AND log.idx <= added.idx - $7
    )
    SELECT FROM saved`;
}

export class PostgresWrites implements FencedWrites {
  private readonly pool: Pool;

  constructor(
    backend: PostgresQueueBackend,
    private readonly records: QueueName,
  ) {
    this.pool = backend.connection.pool as unknown as Pool;
  }

  saveTurn(lock: Lock, data: { saves: number }, allRows: readonly LogRow[], rowsKept: number): Promise<boolean> {
    // The statement cannot trim rows that it adds itself.
    const rows = allRows.filter(
      ([id], place) => allRows.slice(place).filter(([other]) => other === id).length <= rowsKept,
    );
    const values = [data.saves, JSON.stringify(data)];
    if (rows.length === 0) return this.run('save', SAVE, lock, values);
    return this.run(`save-${rows.length}`, saveWithRows(rows.length), lock, [
      ...values,
      this.records.name,
      rowsKept,
      ...rows.flat(),
    ]);
  }

  setRecord(lock: Lock, id: string, name: string, data: object): Promise<boolean> {
    const sql = `UPDATE job SET name = $6, data = $7 WHERE ${RECORD_UNDER_LOCK}`;
    return this.run('set-record', sql, lock, [this.records.name, id, name, JSON.stringify(data)]);
  }

  removeRecord(lock: Lock, id: string): Promise<boolean> {
    return this.run('remove-record', `DELETE FROM job WHERE ${RECORD_UNDER_LOCK}`, lock, [this.records.name, id]);
  }

  /** A statement with a name is prepared. Planning one takes longer than running it. */
  private async run(name: string, text: string, lock: Lock, values: readonly unknown[]): Promise<boolean> {
    const query = { name, text, values: [lock.queue.name, lock.id, lock.token, ...values] };
    return (await this.pool.query(query)).rowCount === 1;
  }
}
