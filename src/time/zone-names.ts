import { InvalidTimeZoneError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { node } from '../runtime/node.js';
import { BoundedCache } from './bounded-cache.js';
import { fixedOffsetOf } from './fixed-offset.js';
import { findHostZone } from './host-zone.js';
import { Zone } from './zone.js';

const ADVICE = "Use an IANA name such as 'Europe/Berlin' or 'UTC', or an offset such as '+05:30'.";

// `Intl` also knows abbreviations that IANA does not, and reads BST as Bangladesh.
const ABBREVIATION = /^(?!UTC|UCT|GMT|EST|MST|HST|CET|EET|MET|WET|PRC|ROC|ROK)[a-z]{3}$/i;

const zones = /* @__PURE__ */ new BoundedCache(1024, (name) => {
  const offset = fixedOffsetOf(name);
  if (offset !== null)
    return new Zone(name, offset === 0 ? 'UTC' : `${name.slice(0, 3)}:${name.slice(3).slice(-2) || '00'}`);
  // Later versions of `Intl` read other offsets too.
  if (/^[^a-z]/i.test(name)) throw new InvalidTimeZoneError(`Unknown time zone ${show(name)}. ${ADVICE}`);
  if (ABBREVIATION.test(name))
    throw new InvalidTimeZoneError(`The time zone ${show(name)} is unknown, or an ambiguous abbreviation. ${ADVICE}`);
  try {
    return new Zone(name, new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions().timeZone);
  } catch {
    throw new InvalidTimeZoneError(`Unknown time zone ${show(name)}. ${ADVICE}`);
  }
});

const UNSET = '(unset)';

// Asking `Intl` is slow, and its answer changes only when TZ does.
const hostZones = /* @__PURE__ */ new BoundedCache(1, (variable) => {
  const zone = findHostZone(variable === UNSET ? undefined : variable, (name) => zones.get(name));
  if (zone !== null) return new Zone(zone.name, zone.id, true);
  const setting = variable === UNSET ? 'not set' : show(variable);
  throw new InvalidTimeZoneError(`The host's time zone has no name (TZ is ${setting}). Pass timeZone. ${ADVICE}`);
});

/** The named zone, or the host's if there is no name. */
export function toZone(name: unknown): Zone {
  if (name === undefined) return hostZones.get(node?.env.TZ ?? UNSET);
  if (typeof name === 'string') return zones.get(name);
  throw new InvalidTimeZoneError(`timeZone must be a string; got ${show(name)}. ${ADVICE}`);
}

/** The named zone, or undefined if there is no name. */
export function toNamedZone(name: unknown): Zone | undefined {
  return name === undefined ? undefined : toZone(name);
}

/** The name, once checked. Unlike `toZone`, it does not put the host's zone in place of none. */
export function checkZoneName(name: unknown): string | undefined {
  return toNamedZone(name)?.name;
}
