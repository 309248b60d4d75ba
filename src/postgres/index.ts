/**
 * The same jobs across many machines, on PostgreSQL.
 *
 * @module tickwright/postgres
 */
import { checkBoolean, checkName, checkOptions, invalid } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { type Backend, backendOf } from '../scheduler/store/store.js';
import { systemClock } from '../time/clock.js';
import { type Duration, toInterval } from '../time/duration.js';
import { DAY, SECOND } from '../time/units.js';
import { Address } from './address.js';
import { Schema } from './sql/schema.js';
import { PostgresStore } from './store.js';

export interface PostgresOptions {
  /** A URL in any form that `pg` takes, options for its `Pool`, or a `Pool` of your own, which is never closed. */
  connection: string | object;
  /** The schema. Schedulers with the same name share their jobs. Default: `'tickwright'`. */
  name?: string;
  /** How long a worker may be silent before its runs are given to another. Default: 30 seconds. */
  lockDuration?: Duration;
  /** Whether to make the tables if they are missing. If not, `tickwright migrate` must have. Default: true. */
  migrate?: boolean;
}

/** A store on PostgreSQL. It needs `pg`. */
export function postgres(options: PostgresOptions): Backend {
  checkOptions('postgres', options, ['connection', 'name', 'lockDuration', 'migrate']);
  const { connection, name = 'tickwright', lockDuration = 30 * SECOND, migrate = true } = options;
  if (!/^[\w-]{1,40}$/.test(checkName('name', name))) throw invalid('name', 'up to 40 letters, digits, - and _', name);
  const settings = {
    address: new Address(connection),
    schema: new Schema(name),
    lockDuration: Math.ceil(toInterval('lockDuration', lockDuration)),
    mayMigrate: checkBoolean('migrate', migrate),
  };
  if (settings.lockDuration < 100 || settings.lockDuration > DAY)
    throw invalid('lockDuration', 'from 100 ms to a day', lockDuration);
  return backendOf(true, (host) => {
    if (host.clock === systemClock) return new PostgresStore(host, settings);
    throw new InvalidArgumentError(
      "postgres() works only with the system clock, since the server's own says what is due. Leave out the clock option.",
    );
  });
}
