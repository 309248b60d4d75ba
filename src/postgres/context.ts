import type { StoreHost } from '../scheduler/store/store.js';
import type { ServerClock } from '../time/server-clock.js';
import type { Address } from './address.js';
import type { Connections } from './connections.js';
import type { Session } from './session.js';
import type { Schema } from './sql/schema.js';

export interface Settings {
  readonly address: Address;
  readonly schema: Schema;
  readonly lockDuration: number;
  readonly mayMigrate: boolean;
}

/** What the parts of an open store share. */
export interface Context extends Settings {
  readonly host: StoreHost;
  readonly clock: ServerClock;
  readonly connections: Connections;
  /** This process's name in notices. */
  readonly sender: string;
  /** New names that another transaction was lately found to be storing. It only guides the order of tries. */
  readonly contested: Set<string>;
  transaction<Result>(session: Session, work: (rows: string[]) => Promise<Result>, first?: string): Promise<Result>;
}

/** Short, since a worker's is written with every run. It needs no escaping. */
export function newId(): string {
  return process.getBuiltinModule('node:crypto').randomBytes(9).toString('base64url');
}
