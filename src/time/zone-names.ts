import { InvalidTimeZoneError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { BoundedCache } from './bounded-cache.js';
import { Zone } from './zone.js';

const ADVICE = "Use an IANA name such as 'Europe/Berlin' or 'UTC'.";

const zones = new BoundedCache(1024, (name) => {
  try {
    return new Zone(name, new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions().timeZone);
  } catch {
    throw new InvalidTimeZoneError(`Unknown time zone ${show(name)}. ${ADVICE}`);
  }
});

// Asking `Intl` is slow, and its answer changes only when TZ does.
const hostZones = new BoundedCache(1, (variable) => {
  const name = new Intl.DateTimeFormat().resolvedOptions().timeZone as string | undefined;
  // An empty TZ means UTC, which `Intl` calls unknown.
  if (name === 'Etc/Unknown') return zones.get('UTC');
  if (name !== undefined) return zones.get(name);
  throw new InvalidTimeZoneError(
    `The host's time zone has no name (TZ is ${show(variable)}). Pass timeZone. ${ADVICE}`,
  );
});

/** The named zone, or the host's if there is no name. */
export function toZone(name: unknown): Zone {
  if (name === undefined) return hostZones.get(process.env.TZ ?? '(unset)');
  if (typeof name === 'string') return zones.get(name);
  throw new InvalidTimeZoneError(`timeZone must be a string; got ${show(name)}. ${ADVICE}`);
}
