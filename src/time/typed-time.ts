import { invalid } from '../errors/checks.js';
import { toTime } from './instant.js';
import { wallInText } from './local-time.js';
import { DAY } from './units.js';
import { dayAt, instantOf } from './wall.js';
import type { Zone } from './zone.js';

/** A time as a person types it: with an offset, or else on the zone's clocks. A time of day alone is the latest such. */
export function readTypedTime(what: string, text: string, zone: Zone, now: number): number {
  try {
    const wall = wallInText(what, text);
    if (wall !== null) return instantOf(zone, wall);
    const timeOfDay = wallInText(what, `1970-01-01 ${text}`);
    if (timeOfDay === null || !text.includes(':')) return toTime(what, text);
    const today = instantOf(zone, dayAt(zone, now) * DAY + timeOfDay);
    return today <= now ? today : instantOf(zone, (dayAt(zone, now) - 1) * DAY + timeOfDay);
  } catch {
    throw invalid(what, "a time such as '09:00', '2027-01-31', '2027-01-31 09:00' or '2027-01-31T09:00+01:00'", text);
  }
}
