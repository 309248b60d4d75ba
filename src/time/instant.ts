import { invalid, isDate } from '../errors/checks.js';
import { isRealDate } from './civil.js';
import { MAX_TIME, SECOND } from './units.js';

/**
 * A `Date`, ISO text with an offset such as `'2027-01-01T09:00Z'`, or epoch milliseconds. Where a `timeZone` has been
 * named, it may also be a local time such as `'2027-01-01 09:00'`.
 */
export type Instant = Date | string | number;

export const FIRST_INSTANT = Date.parse('0001-01-01T00:00:00.000Z');
const LAST_INSTANT = Date.parse('9999-12-31T23:59:59.999Z');
const ISO_INSTANT = /^(\d{4})-(\d\d)-(\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:?\d\d)$/i;

function parseIso(text: string): number {
  const [, year = '', month = '', day = '', time = '', offset = ''] = ISO_INSTANT.exec(text.trim()) ?? [];
  // `Date.parse` would roll 30 February over into March.
  if (!isRealDate(Number(year), Number(month), Number(day))) return NaN;
  return Date.parse(`${year}-${month}-${day}T${time}${offset.toUpperCase()}`);
}

/** Epoch milliseconds. Text with no offset is refused, since its meaning would depend on the host. */
export function toTime(what: string, instant: unknown): number {
  const time = isDate(instant) ? instant.getTime() : typeof instant === 'string' ? parseIso(instant) : instant;
  // Years of other than four digits would not survive being written as text.
  if (typeof time === 'number' && time >= FIRST_INSTANT && time <= LAST_INSTANT) return Math.floor(time);
  throw invalid(
    what,
    "a valid Date, or ISO text with an offset such as '2027-01-01T09:00Z', in the years 1 to 9999",
    instant,
  );
}

export function isTime(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) <= MAX_TIME;
}

export function toDate(time: number | null): Date | null {
  return time === null ? null : new Date(time);
}

// Every run's id holds its slot. `toISOString` is slow, and the runs of a batch mostly share their second.
let latest = { time: NaN, text: '', second: NaN, upToSecond: '' };

export function toIso(time: number): string {
  if (time === latest.time) return latest.text;
  const whole = Math.trunc(time);
  const second = Math.floor(whole / SECOND);
  const isKnown = second === latest.second && whole <= MAX_TIME;
  const upToSecond = isKnown ? latest.upToSecond : new Date(whole).toISOString().slice(0, -'000Z'.length);
  latest = { time, text: `${upToSecond}${String(whole - second * SECOND).padStart(3, '0')}Z`, second, upToSecond };
  return latest.text;
}

/** `2027-01-01 09:00`, with seconds only if there are some. */
export function formatWall(wall: number): string {
  return toIso(wall)
    .replace('T', ' ')
    .replace(/(:00)?\.000Z$|Z$/, '');
}

/** `2027-01-01 09:00 UTC` */
export function formatInstant(time: number): string {
  return `${formatWall(time)} UTC`;
}

export interface Period {
  readonly from: number;
  readonly until: number;
}
