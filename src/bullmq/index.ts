/**
 * The same jobs across many machines, on Redis.
 *
 * @module tickwright/bullmq
 */
import { checkOptions } from '../errors/checks.js';
import { checkStoreName, serverBackend, toTiming } from '../scheduler/store/server-options.js';
import type { Backend } from '../scheduler/store/store.js';
import type { Duration } from '../time/duration.js';
import { SECOND } from '../time/units.js';
import { Address } from './address.js';
import { RedisStore } from './redis-store.js';

export interface BullMqOptions {
  /** A `redis://` or `rediss://` URL, or options for ioredis. */
  connection: string | object;
  /** Schedulers with the same name share their jobs. Default: `'tickwright'`. */
  name?: string;
  /** How long a worker may be silent before its runs are given to another. Default: 30 seconds. */
  lockDuration?: Duration;
  /** How often workers look for such runs. Default: 10 seconds. */
  stalledInterval?: Duration;
}

/** A backend on Redis. It needs the packages `bullmq` and `ioredis`. */
export function bullmq(options: BullMqOptions): Backend {
  checkOptions('bullmq', options, ['connection', 'name', 'lockDuration', 'stalledInterval']);
  const { connection, name = 'tickwright', lockDuration = 30 * SECOND, stalledInterval = 10 * SECOND } = options;
  checkStoreName(name);
  const settings = {
    address: new Address(connection),
    name,
    lockDuration: toTiming('lockDuration', lockDuration),
    stalledInterval: toTiming('stalledInterval', stalledInterval),
  };
  return serverBackend('bullmq', (host) => new RedisStore(host, settings));
}
