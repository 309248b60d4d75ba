import type { ClientBase, CustomTypesConfig, PoolClient } from 'pg';
import { breathe, realClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';

/** Somewhere to send statements. Each gives one column of text, with no nulls. Of several in one text, the last does. */
export interface Session {
  query(text: string, values?: unknown[]): Promise<string[]>;
  /** The text as a constant, for a statement that is sent with others and so can have no parameters. */
  literal(text: string): string;
}

const ANSWER_WITHIN = 10 * SECOND;
// The application may have given pg other parsers.
const AS_TEXT = { getTypeParser: () => String } as CustomTypesConfig;

/** No statement has a name, since a pooler may send the next one to another server connection. */
export function sessionOn(client: ClientBase): Session {
  return {
    async query(text, values) {
      const result = await client.query<[string]>({ text, values, rowMode: 'array', types: AS_TEXT });
      const { rows } = Array.isArray(result) ? (result.at(-1) as typeof result) : result;
      return rows.map((row) => row[0]);
    },
    literal: (text) => client.escapeLiteral(text),
  };
}

/** A client that has been taken from the pool. It is given up if the server goes silent. */
export class Connection implements Session {
  /** Why it can no longer be used. */
  failure: Error | null = null;
  timeout = ANSWER_WITHIN;
  private readonly session: Session;
  private rejectQuery: ((error: Error) => void) | null = null;
  private isReleased = false;

  constructor(
    readonly client: PoolClient,
    private readonly onReleased: () => void,
  ) {
    this.session = sessionOn(client);
    // Out of the pool a client has no listener, and a dropped connection would end the process.
    client.on('error', this.destroy);
  }

  query(text: string, values?: unknown[]): Promise<string[]> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      let isAnswered = false;
      // If it was this process that was blocked, the answer is waiting to be read.
      const giveUp = (): unknown => breathe().then(() => isAnswered || this.destroy(new Error('it did not answer')));
      const timer = realClock.setTimeout(giveUp, this.timeout);
      this.rejectQuery = reject;
      void this.session
        .query(text, values)
        .then(resolve, reject)
        .then(() => {
          isAnswered = true;
          realClock.clearTimeout(timer);
        });
    });
  }

  literal(text: string): string {
    return this.session.literal(text);
  }

  release(): void {
    if (this.isReleased) return;
    this.isReleased = true;
    this.failure ??= new Error('the connection was given back');
    this.client.off('error', this.destroy);
    this.client.release();
    this.onReleased();
  }

  readonly destroy = (error: Error): void => {
    if (this.isReleased) return;
    this.isReleased = true;
    this.failure = error;
    this.rejectQuery?.(error);
    this.client.release(true);
    cut(this.client);
    this.onReleased();
  };
}

/** Ending a client waits for the server to agree, which a silent one never does. */
export function cut(client: PoolClient): void {
  (client as { connection?: { stream: { destroy(): void } } }).connection?.stream.destroy();
}
