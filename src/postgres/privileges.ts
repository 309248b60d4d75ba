import { StorageError } from '../errors/errors.js';
import { NO_PERMISSION } from './address.js';
import type { Context } from './context.js';
import type { Session } from './session.js';

/** Without this, a role that lacks one of them would start, and then fail in the background. */
export async function checkPrivileges({ schema, address }: Context, session: Session): Promise<void> {
  const missing = await session.query(
    `SELECT concat(privilege, ' on ', string_agg(relname, ', ' ORDER BY relname))
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace, unnest($2::text[]) AS privilege
    WHERE nspname = $1 AND relname = ANY ($3) AND NOT has_table_privilege(pg_class.oid, privilege)
    GROUP BY privilege ORDER BY privilege`,
    [
      schema.namespace,
      ['SELECT', 'INSERT', 'UPDATE', 'DELETE'],
      ['jobs', 'history', 'workers', 'grants', 'store'].map((table) => `tickwright_${table}`),
    ],
  );
  if (missing.length === 0) return;
  throw new StorageError(
    `${address.label} ${NO_PERMISSION}: ${missing.join('; ')}. Grant it SELECT, INSERT, UPDATE and DELETE on the tables in the schema "${schema.namespace}".`,
  );
}
