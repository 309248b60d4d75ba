import { checkOptions, invalid, isDate } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { isRealDate } from './civil.js';
import { MAX_TIME } from './units.js';

/** A `Date`, ISO text with an offset such as `'2027-01-01T09:00Z'`, or epoch milliseconds. */
export type Instant = Date | string | number;

const FIRST_INSTANT = Date.parse('0001-01-01T00:00:00.000Z');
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

export function toIso(time: number): string {
  return new Date(time).toISOString();
}

/** `2027-01-01 09:00 UTC`, with seconds only if there are some. */
export function formatInstant(time: number): string {
  return toIso(time)
    .replace('T', ' ')
    .replace(/(:00)?\.000Z$|Z$/, ' UTC');
}

export interface Period {
  readonly from: number;
  readonly until: number;
}

export function toPeriod(what: string, period: unknown): Period {
  checkOptions(what, period, ['from', 'until']);
  const given = period as Record<string, unknown>;
  const [from, until] = [toTime(`from, in ${what},`, given.from), toTime(`until, in ${what},`, given.until)];
  if (until < from)
    throw new InvalidArgumentError(`In ${what}, until (${toIso(until)}) must not be before from (${toIso(from)}).`);
  return { from, until };
}
