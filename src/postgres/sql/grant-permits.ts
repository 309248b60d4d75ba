import type { Session } from '../session.js';
import { NOW, type Schema } from './schema.js';

// Keys share this many locks, since the server has room for only a few thousand in all.
const LOCKS = 64;

/**
 * Each key's lock is held until the commit, so the next transaction to get it sees what this one wrote. It never waits
 * for a row while it holds one. What it cannot do at once is left in a table, for a worker's next poll.
 */
export function defineGrant(schema: Schema): string {
  const { jobs, grants, channel } = schema;
  return schema.define(
    'grant(keys text[], sender text) RETURNS integer',
    `
    DECLARE
      now bigint := ${NOW};
      key text;
      number integer;
      held bigint;
      first record;
      granted integer := 0;
    BEGIN
      BEGIN
        PERFORM set_config('lock_timeout', '1s', true);
        FOR number IN SELECT DISTINCT hashtext(k) & ${LOCKS - 1} FROM unnest(keys) AS k ORDER BY 1 LOOP
          PERFORM pg_advisory_xact_lock(hashtext('${channel}'), number);
        END LOOP;
      EXCEPTION WHEN lock_not_available THEN
        INSERT INTO ${grants} (limit_key) SELECT unnest(keys);
        RETURN 0;
      END;

      FOREACH key IN ARRAY keys LOOP
        held := NULL;
        LOOP
          SELECT ctid AS id, limit_concurrency INTO first FROM ${jobs}
          WHERE limit_key = key AND queued_at IS NOT NULL ORDER BY queued_at LIMIT 1;
          EXIT WHEN NOT FOUND;
          held := coalesce(held, (SELECT sum(permits) FROM ${jobs} WHERE limit_key = key AND permits > 0), 0);
          EXIT WHEN held >= first.limit_concurrency;

          SELECT ctid AS id, limit_concurrency INTO first FROM ${jobs}
          WHERE limit_key = key AND queued_at IS NOT NULL ORDER BY queued_at LIMIT 1 FOR UPDATE SKIP LOCKED;
          IF NOT FOUND OR held >= first.limit_concurrency THEN
            INSERT INTO ${grants} (limit_key) VALUES (key);
            EXIT;
          END IF;
          UPDATE ${jobs}
          SET permits = permits + 1, queued_at = NULL, wake_at = least(wake_at, now), version = floor(random() * 2 ^ 48) + 1
          WHERE ctid = first.id;
          held := held + 1;
          granted := granted + 1;
        END LOOP;
      END LOOP;
      IF granted > 0 THEN PERFORM pg_notify('${channel}', concat(sender, ' ', now)); END IF;
      RETURN granted;
    END`,
  );
}

/** Whether a job gained a permit. The transaction must be READ COMMITTED. */
export async function grantPermits(session: Session, schema: Schema, keys: string[], sender: string): Promise<boolean> {
  const [granted] = await session.query(`SELECT ${schema.qualify('grant')}($1, $2)::text`, [keys, sender]);
  return granted !== '0';
}

/** For the application's transaction, which might hold the keys' locks for long. */
export async function deferGrants(session: Session, { grants }: Schema, keys: string[]): Promise<void> {
  await session.query(`INSERT INTO ${grants} (limit_key) SELECT unnest($1::text[])`, [keys]);
}

export async function takeDeferredGrants(session: Session, { grants }: Schema): Promise<string[]> {
  const keys = await session.query(
    `DELETE FROM ${grants} WHERE id = ANY (ARRAY(SELECT id FROM ${grants} ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED))
    RETURNING limit_key`,
  );
  return [...new Set(keys)];
}
