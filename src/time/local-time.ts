// Text with no offset, such as '2027-03-05 09:00'. It is read only in a zone that has been named, never in the host's.
import { withCure } from '../errors/cure.js';
import { checkOptions } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { formatInstant, formatWall, type Period, toIso, toTime } from './instant.js';
import { instantOf, wallAt } from './wall.js';
import type { Zone } from './zone.js';

const LOCAL_TIME = /^(\d{4}-\d\d-\d\d)(?:(?:T|\s+)(\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?))?$/i;

/** The zone of local text, if there is one. A function is called only when such text is met. */
export type LocalZone = Zone | undefined | (() => Zone | undefined);

/** The first slot of a series. Its wall time is kept too, since a clock change may have moved the instant off it. */
export interface Start {
  readonly time: number;
  readonly wall: number;
}

/** The wall time that the value names, or null if it is not local text. A date alone is its midnight. */
export function wallInText(what: string, text: unknown): number | null {
  const [, date, time = '0:00'] = (typeof text === 'string' && LOCAL_TIME.exec(text.trim())) || [];
  if (date === undefined) return null;
  try {
    return toTime(what, `${date}T${time.replace(/^\d:/, '0$&')}Z`);
  } catch {
    throw new InvalidArgumentError(`${what} must be a real date and a time on a 24-hour clock; got ${show(text)}.`);
  }
}

function namedZone(what: string, text: unknown, local: LocalZone): Zone {
  const zone = typeof local === 'function' ? local() : local;
  if (zone !== undefined && !zone.isHost) return zone;
  const error = new InvalidArgumentError(
    `${what} must be ISO text with an offset, such as '2027-01-01T09:00Z', unless a timeZone is named; got ${show(text)}.`,
  );
  throw withCure(error, 'timeZone', 'a timeZone is named');
}

/** As `toTime`, but it also reads local text. */
export function toTimeIn(what: string, instant: unknown, zone: LocalZone): number {
  const wall = wallInText(what, instant);
  return toTime(what, wall === null ? instant : instantOf(namedZone(what, instant, zone), wall));
}

/** As `toTimeIn`, for the end of a period. A date alone is refused, since people mean either end of that day by it. */
export function toEndIn(what: string, instant: unknown, zone: LocalZone): number {
  const time = toTimeIn(what, instant, zone);
  if (typeof instant !== 'string' || instant.includes(':')) return time;
  throw new InvalidArgumentError(
    `${what} needs a time of day; got ${show(instant)}. To include that whole day, write '${instant.trim()} 23:59:59'.`,
  );
}

export function toPeriod(what: string, period: unknown, zone?: LocalZone): Period {
  checkOptions(what, period, ['from', 'until']);
  const given = period as Record<string, unknown>;
  const from = toTimeIn(`from, in ${what},`, given.from, zone);
  const until = toEndIn(`until, in ${what},`, given.until, zone);
  if (until < from)
    throw new InvalidArgumentError(`In ${what}, until (${toIso(until)}) must not be before from (${toIso(from)}).`);
  return { from, until };
}

/** An instant as a person in that zone would write it. With no zone, it is in UTC. */
export function formatIn(zone: Zone | undefined, time: number): string {
  if (zone === undefined || zone.id === 'UTC') return formatInstant(time);
  return `${formatWall(wallAt(zone, time))} (${zone.name})`;
}

export function toStart(what: string, instant: unknown, zone: Zone): Start {
  const time = toTimeIn(what, instant, zone);
  return { time, wall: wallInText(what, instant) ?? wallAt(zone, time) };
}

/** Text that `toStart` reads back: an instant, unless that would lose the wall time. */
export function startText({ time, wall }: Start, zone: Zone): string {
  return wallAt(zone, time) === wall ? toIso(time) : toIso(wall).slice(0, -1);
}
