import type { Connections } from './connections.js';
import type { Connection, Session } from './session.js';

// On a busy pooler, one round could come out right by chance.
const ROUNDS = 4;

async function serverProcessOf(session: Session): Promise<string | undefined> {
  return (await session.query('SELECT pg_backend_pid()::text'))[0];
}

/**
 * Whether the connection has a server process to itself, which LISTEN needs. Behind a pooler in transaction mode it
 * would hear nothing, and PgBouncer would log a warning for every notification.
 */
export async function hasOwnSession(connection: Connection, connections: Connections): Promise<boolean> {
  const own = await serverProcessOf(connection);
  // A pooler gives its clients an id that it has made up.
  if (own === String((connection.client as { processID?: number }).processID)) return true;
  for (let round = 0; round < ROUNDS; round++) {
    const other = await connections.use(serverProcessOf, true);
    if (other === own || (await serverProcessOf(connection)) !== own) return false;
  }
  return true;
}
