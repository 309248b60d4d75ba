/**
 * The same jobs across many machines, on Redis.
 *
 * @module tickwright/bullmq
 */
import { checkName, checkOptions, invalid } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { type Backend, backendOf } from '../scheduler/store/store.js';
import { systemClock } from '../time/clock.js';
import { type Duration, toInterval } from '../time/duration.js';
import { DAY, SECOND } from '../time/units.js';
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

function toTiming(what: string, duration: Duration): number {
  const timing = toInterval(what, duration);
  if (timing < 100 || timing > DAY) throw invalid(what, 'from 100 ms to a day', duration);
  return Math.ceil(timing);
}

/** A backend on Redis. It needs the packages `bullmq` and `ioredis`. */
export function bullmq(options: BullMqOptions): Backend {
  checkOptions('bullmq', options, ['connection', 'name', 'lockDuration', 'stalledInterval']);
  const { connection, name = 'tickwright', lockDuration = 30 * SECOND, stalledInterval = 10 * SECOND } = options;
  if (!/^[\w-]{1,40}$/.test(checkName('name', name))) throw invalid('name', 'up to 40 letters, digits, - and _', name);
  const settings = {
    address: new Address(connection),
    name,
    lockDuration: toTiming('lockDuration', lockDuration),
    stalledInterval: toTiming('stalledInterval', stalledInterval),
  };
  return backendOf(true, (host) => {
    if (host.clock !== systemClock)
      throw new InvalidArgumentError(
        "Jobs on Redis go by the server's clock, and cannot follow another. Leave clock out.",
      );
    return new RedisStore(host, settings);
  });
}
