/**
 * The same jobs across many machines, on PostgreSQL.
 *
 * @module tickwright/postgres
 */
import { checkBoolean, checkOptions } from '../errors/checks.js';
import { checkStoreName, serverBackend, toTiming } from '../scheduler/store/server-options.js';
import type { Backend } from '../scheduler/store/store.js';
import type { Duration } from '../time/duration.js';
import { SECOND } from '../time/units.js';
import { Address } from './address.js';
import { Schema } from './sql/schema.js';
import { PostgresStore } from './store.js';

export type { Transaction } from '../scheduler/store/store.js';
export { fromDrizzle, fromKnex, fromKysely, fromPostgresJs, fromPrisma, fromTypeORM } from './orms.js';

export interface PostgresOptions {
  /** A URL in any form that `pg` takes, options for its `Pool`, or a `Pool` of your own, which is never closed. */
  connection: string | object;
  /** The schema. Schedulers with the same name share their jobs. Default: `'tickwright'`. */
  name?: string;
  /** How long a worker may be silent before its runs are given to another. Default: 30 seconds. */
  lockDuration?: Duration;
  /** Whether to make or upgrade the tables when that is needed. If not, `tickwright migrate` must have. Default: true. */
  migrate?: boolean;
}

/** A store on PostgreSQL. It needs `pg`. */
export function postgres(options: PostgresOptions): Backend {
  checkOptions('postgres', options, ['connection', 'name', 'lockDuration', 'migrate']);
  const { connection, name = 'tickwright', lockDuration = 30 * SECOND, migrate = true } = options;
  checkStoreName(name);
  const settings = {
    address: new Address(connection),
    schema: new Schema(name),
    lockDuration: toTiming('lockDuration', lockDuration),
    mayMigrate: checkBoolean('migrate', migrate),
  };
  return serverBackend('postgres', (host) => new PostgresStore(host, settings));
}
