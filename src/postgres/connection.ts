import type { CustomTypesConfig, PoolClient, QueryResult } from 'pg';
import { breathe, realClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { type Sender, type Session, sessionOn } from './session.js';

const ANSWER_WITHIN = 10 * SECOND;
// A long statement is given the time that it needs on a link of 8 Mbit/s.
const CHARACTERS_TO_A_MILLISECOND = 1000;
// The application may have given pg other parsers.
const AS_TEXT = { getTypeParser: () => String } as CustomTypesConfig;

// The database's default may be serializable. These are set for each transaction, since a pooler keeps no settings.
const SETTINGS = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '5s'`;

/**
 * The statements that open a transaction. The server ends it if this process falls silent, so that its locks are let go.
 *
 * @param label - Its `application_name`, by which another process can find it.
 */
export function begin(idleLimit: number, label: string): string {
  return `BEGIN; ${SETTINGS}; SET LOCAL idle_in_transaction_session_timeout = ${idleLimit}; SET LOCAL application_name = '${label}'`;
}

/** A client that has been taken from a pool. It is given up if the server goes silent. */
export class Connection implements Sender {
  /** Each statement that is sent through this is a transaction by itself. */
  readonly session: Session = sessionOn(this, SETTINGS);
  /** Why it can no longer be used. */
  failure: Error | null = null;
  timeout = ANSWER_WITHIN;
  private readonly unanswered = new Set<(error: Error) => void>();

  constructor(
    readonly client: PoolClient,
    private readonly onEnded: () => void,
  ) {
    // Out of the pool a client has no listener, and a dropped connection would end the process.
    client.on('error', this.destroy);
  }

  async send(statements: string): Promise<unknown[]> {
    if (this.failure) throw this.failure;
    const answer = await this.inTime(
      this.client.query({ text: statements, types: AS_TEXT }),
      this.timeout + statements.length / CHARACTERS_TO_A_MILLISECOND,
    );
    const results: QueryResult<object>[] = Array.isArray(answer) ? answer : [answer];
    return results.findLast(({ fields }) => fields.length > 0)?.rows ?? [];
  }

  /** The work opens a transaction and commits it. If it fails, the transaction is rolled back. */
  async orRollBack<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      await this.send('ROLLBACK').catch(this.destroy);
      throw error;
    }
  }

  release(): void {
    if (this.failure) return;
    this.failure = new Error('the connection was given back');
    this.client.off('error', this.destroy);
    this.client.release();
    this.onEnded();
  }

  readonly destroy = (error: Error): void => {
    if (this.failure) return;
    this.failure = error;
    for (const reject of this.unanswered) reject(error);
    this.client.release(true);
    cut(this.client);
    this.onEnded();
  };

  private inTime<Answer>(answer: Promise<Answer>, limit: number): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const giveUp = async (): Promise<void> => {
        // If it was this process that was blocked, the answer is waiting to be read.
        await breathe();
        if (this.unanswered.has(reject)) this.destroy(new Error('it did not answer'));
      };
      const timer = realClock.setTimeout(giveUp, Math.ceil(limit));
      this.unanswered.add(reject);
      void answer.then(resolve, reject).then(() => {
        this.unanswered.delete(reject);
        realClock.clearTimeout(timer);
      });
    });
  }
}

/** Ending a client waits for the server to agree, which a silent one never does. */
export function cut(client: PoolClient): void {
  (client as { connection?: { stream: { destroy(): void } } }).connection?.stream.destroy();
}
