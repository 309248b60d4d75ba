import { invalid } from '../errors/checks.js';
import { toTime } from './instant.js';
import { DAY } from './units.js';
import { dayAt, instantOf } from './wall.js';
import type { Zone } from './zone.js';

const LOCAL = /^(\d{4}-\d\d-\d\d)?(?:[T ]?(\d\d?:\d\d(?::\d\d)?))?$/i;

/** A time as a person types it: with an offset, or else on the zone's clocks. A time of day alone is the latest such. */
export function readTypedTime(what: string, text: string, zone: Zone, now: number): number {
  const [, date, time] = LOCAL.exec(text.trim()) ?? [];
  try {
    if (date === undefined && time === undefined) return toTime(what, text);
    const wall = toTime(what, `${date ?? '1970-01-01'}T${(time ?? '0:00').replace(/^\d:/, '0$&')}Z`);
    if (date !== undefined) return instantOf(zone, wall);
    const today = instantOf(zone, dayAt(zone, now) * DAY + wall);
    return today <= now ? today : instantOf(zone, (dayAt(zone, now) - 1) * DAY + wall);
  } catch {
    throw invalid(what, "a time such as '09:00', '2027-01-31', '2027-01-31 09:00' or '2027-01-31T09:00+01:00'", text);
  }
}
