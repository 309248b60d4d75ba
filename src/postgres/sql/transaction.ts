import type { Session } from '../session.js';
import { labelOf } from './workers.js';

/**
 * Does the work in a transaction, which the server ends if this process falls silent, so that its locks are let go.
 *
 * @param worker - The worker that this process is, if any.
 * @param first - A statement to send with the `BEGIN`, which saves a round trip. The work is given its rows.
 */
export async function inTransaction<Result>(
  session: Session,
  idleLimit: number,
  worker: string | null,
  work: (rows: string[]) => Promise<Result>,
  first = '',
): Promise<Result> {
  const label = worker === null ? '' : `; SET LOCAL application_name = '${labelOf(worker)}'`;
  try {
    const rows = await session.query(
      `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${idleLimit}${label}; ${first}`,
    );
    const result = await work(rows);
    await session.query('COMMIT');
    return result;
  } catch (error) {
    // If this fails too, it is its error that says that the connection is not to be used again.
    await session.query('ROLLBACK');
    throw error;
  }
}

/** Undoes what has been done in the transaction, and leaves an empty one to be committed. */
export async function discardWork(session: Session): Promise<void> {
  await session.query('ROLLBACK AND CHAIN');
}
