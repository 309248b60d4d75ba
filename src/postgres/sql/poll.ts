import type { Selector } from '../../scheduler/store/store.js';
import type { Session } from '../session.js';
import { nextWake } from './next-wake.js';
import { NOW, type Schema } from './schema.js';

/** All that a worker would otherwise hear by notifications, and more. */
export interface Poll {
  readonly now: number;
  /** What tells this store from one that has been made in its place. Null if its tables have been emptied. */
  readonly id: string | null;
  readonly nextWake: number | null;
  readonly liveWorkers: readonly string[];
  readonly hasLapsedWorker: boolean;
  readonly isCancelling: boolean;
  readonly hasDeferredGrants: boolean;
}

export function definePoll(schema: Schema): string {
  const { store, workers, jobs, grants } = schema;
  return schema.define(
    'poll(queues text[], skip text[]) RETURNS text',
    `
    DECLARE now bigint := ${NOW};
    BEGIN
      RETURN json_build_object(
        'id', (SELECT id FROM ${store}),
        'nextWake', ${nextWake(schema, 'IS NOT NULL')},
        'liveWorkers', ARRAY(SELECT id FROM ${workers} WHERE expires_at > now),
        'hasLapsedWorker', EXISTS (SELECT FROM ${workers} WHERE expires_at <= now),
        'isCancelling', EXISTS (SELECT FROM ${jobs} WHERE is_cancelling),
        'hasDeferredGrants', EXISTS (SELECT FROM ${grants}),
        'now', ${NOW}
      );
    END`,
  );
}

export async function poll(session: Session, schema: Schema, selector: Selector | null): Promise<Poll> {
  const values = [selector?.queues ?? [], [...(selector?.skip ?? [])]];
  const [text = ''] = await session.query(`SELECT ${schema.qualify('poll')}($1, $2)`, values);
  return JSON.parse(text) as Poll;
}
