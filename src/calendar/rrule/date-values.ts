// The values of DTSTART, DTEND, RDATE, EXDATE and UNTIL.
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { firstDayOfMonth, isRealDate } from '../../time/civil.js';
import { DAY, SECOND } from '../../time/units.js';
import type { ContentLine } from './content-lines.js';

export interface DateValue {
  readonly wall: number;
  /** As it is written. Null for a floating time. */
  readonly zoneId: string | null;
  readonly isDate: boolean;
}

const DATE_VALUE = /^(\d{4})(\d\d)(\d\d)(?:T([01]\d|2[0-3])([0-5]\d)([0-5]\d)(Z)?)?$/i;
const VALUE_TYPES = ['DATE-TIME', 'DATE', 'PERIOD'];

export function readDateValue(what: string, text: string, zoneId: string | null = null): DateValue {
  const match = DATE_VALUE.exec(text.trim());
  const [, year = 0, month = 0, day = 0, hour = NaN, minute = 0, second = 0] = match?.map(Number) ?? [];
  if (match === null || !isRealDate(year, month, day)) {
    throw new InvalidExpressionError(
      `${what} must be a real date, written as 20270305, 20270305T090000 or 20270305T090000Z; got ${show(text)}.`,
    );
  }
  const midnight = (firstDayOfMonth(year, month) + day - 1) * DAY;
  if (Number.isNaN(hour)) return { wall: midnight, zoneId, isDate: true };
  const wall = midnight + (hour * 3600 + minute * 60 + second) * SECOND;
  return { wall, zoneId: match[7] === undefined ? zoneId : 'UTC', isDate: false };
}

/** The values of a line. Of a period, only the start matters. */
export function dateValuesOf(line: ContentLine): DateValue[] {
  const type = line.parameters.get('VALUE')?.toUpperCase();
  if (type !== undefined && !VALUE_TYPES.includes(type))
    throw new InvalidExpressionError(`VALUE in ${line.name} must be DATE, DATE-TIME or PERIOD; got ${show(type)}.`);
  const zoneId = line.parameters.get('TZID') ?? null;
  return line.value
    .replace(/,$/, '')
    .split(',')
    .map((text) => readDateValue(line.name, line.name === 'RDATE' ? text.replace(/\/.*/, '') : text, zoneId));
}
