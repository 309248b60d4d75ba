// The checks on options that the stores on a server have in common.
import { checkName, invalid } from '../../errors/checks.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { systemClock } from '../../time/clock.js';
import { type Duration, toInterval } from '../../time/duration.js';
import { DAY } from '../../time/units.js';
import { type Backend, backendOf, type Store, type StoreHost } from './store.js';

export function checkStoreName(name: string): void {
  if (!/^[\w-]{1,40}$/.test(checkName('name', name))) throw invalid('name', 'up to 40 letters, digits, - and _', name);
}

export function toTiming(what: string, duration: Duration): number {
  const timing = toInterval(what, duration);
  if (timing < 100 || timing > DAY) throw invalid(what, 'from 100 ms to a day', duration);
  return Math.ceil(timing);
}

export function serverBackend(call: string, connect: (host: StoreHost) => Store): Backend {
  return backendOf(true, (host) => {
    if (host.clock === systemClock) return connect(host);
    throw new InvalidArgumentError(
      `${call}() works only with the system clock, since the server's own says what is due. Leave out the clock option.`,
    );
  });
}
