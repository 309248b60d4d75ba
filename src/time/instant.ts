import { invalid, isDate } from '../errors/checks.js';
import { isRealDate } from './civil.js';
import { MAX_TIME } from './units.js';

/** A `Date`, ISO text with an offset such as `'2027-01-01T09:00Z'`, or epoch milliseconds. */
export type Instant = Date | string | number;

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
  if (isTime(time)) return Math.floor(time);
  throw invalid(what, "a valid Date, or ISO text with an offset such as '2027-01-01T09:00Z'", instant);
}

export function isTime(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) <= MAX_TIME;
}

export function toDate(time: number | null): Date | null {
  return time === null ? null : new Date(time);
}

export function toIso(time: number): string {
  return new Date(time).toISOString();
}
