// The values of DTSTART, RDATE, EXDATE and UNTIL.
import { InvalidExpressionError, InvalidTimeZoneError } from '../../errors/errors.js';
import { messageOf, show } from '../../errors/show.js';
import { firstDayOfMonth, isRealDate } from '../../time/civil.js';
import { DAY, SECOND } from '../../time/units.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import type { ContentLine } from './content-lines.js';

export interface DateValue {
  readonly wall: number;
  /** Null for a floating time, or a date. */
  readonly zone: Zone | null;
  readonly isDate: boolean;
}

const DATE_VALUE = /^(\d{4})(\d\d)(\d\d)(?:T([01]\d|2[0-3])([0-5]\d)([0-5]\d)(Z)?)?$/i;
const VALUE_TYPES = ['DATE-TIME', 'DATE', 'PERIOD'];

export function readDateValue(what: string, text: string, zone: Zone | null = null): DateValue {
  const match = DATE_VALUE.exec(text.trim());
  const [, year = 0, month = 0, day = 0, hour = NaN, minute = 0, second = 0] = match?.map(Number) ?? [];
  if (match === null || !isRealDate(year, month, day)) {
    throw new InvalidExpressionError(
      `${what} must be a real date, written as 20270305, 20270305T090000 or 20270305T090000Z; got ${show(text)}.`,
    );
  }
  const midnight = (firstDayOfMonth(year, month) + day - 1) * DAY;
  if (Number.isNaN(hour)) return { wall: midnight, zone, isDate: true };
  const wall = midnight + (hour * 3600 + minute * 60 + second) * SECOND;
  return { wall, zone: match[7] === undefined ? zone : toZone('UTC'), isDate: false };
}

function zoneOf({ name, parameters }: ContentLine): Zone | null {
  const id = parameters.get('TZID');
  try {
    return id === undefined ? null : toZone(id);
  } catch (cause) {
    throw new InvalidTimeZoneError(`The TZID of ${name} must be changed in the text. ${messageOf(cause)}`, { cause });
  }
}

/** The values of a DTSTART, RDATE or EXDATE line. Of a period, only the start matters. */
export function dateValuesOf(line: ContentLine): DateValue[] {
  const type = line.parameters.get('VALUE')?.toUpperCase();
  if (type !== undefined && !VALUE_TYPES.includes(type))
    throw new InvalidExpressionError(`VALUE in ${line.name} must be DATE, DATE-TIME or PERIOD; got ${show(type)}.`);
  const zone = zoneOf(line);
  return line.value
    .replace(/,$/, '')
    .split(',')
    .map((text) => readDateValue(line.name, line.name === 'RDATE' ? text.replace(/\/.*/, '') : text, zone));
}
