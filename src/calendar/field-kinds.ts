import { InvalidExpressionError } from '../errors/errors.js';
import { show } from '../errors/show.js';

export const MONTH_NAMES = [
  'January',
  'February',
  'March',
  'April',
  'May',
  'June',
  'July',
  'August',
  'September',
  'October',
  'November',
  'December',
] as const;
export const WEEKDAY_NAMES = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'] as const;

export interface FieldKind {
  readonly label: string;
  readonly min: number;
  /** Where `*` and `a/s` end, and a range wraps. */
  readonly max: number;
  /** A second number for `min`: 7 for Sunday. */
  readonly alias?: number;
  /** The name of each value, from `min` up. */
  readonly names?: readonly string[];
  /** What else the field takes, for error messages. */
  readonly extras?: string;
}

const WEEKDAY_EXTRAS = 'names such as MON, FRIL (the last Friday), MON#2 (the second Monday), or ? alone';

export const SECONDS: FieldKind = { label: 'second', min: 0, max: 59 };
export const MINUTES: FieldKind = { label: 'minute', min: 0, max: 59 };
export const HOURS: FieldKind = { label: 'hour', min: 0, max: 23 };
export const MONTH_DAYS: FieldKind = {
  label: 'day of month',
  min: 1,
  max: 31,
  extras: 'L, L-3, 15W, LW, L-3W, or ? alone',
};
export const MONTHS: FieldKind = { label: 'month', min: 1, max: 12, names: MONTH_NAMES, extras: 'names such as JAN' };
export const YEARS: FieldKind = { label: 'year', min: 1970, max: 9999 };
export const WEEKDAYS: FieldKind = {
  label: 'day of week',
  min: 0,
  max: 6,
  alias: 7,
  names: WEEKDAY_NAMES,
  extras: WEEKDAY_EXTRAS,
};
export const QUARTZ_WEEKDAYS: FieldKind = {
  label: 'day of week',
  min: 1,
  max: 7,
  names: WEEKDAY_NAMES,
  extras: WEEKDAY_EXTRAS,
};

export function badTerm(kind: FieldKind, term: string, problem: string): InvalidExpressionError {
  const forms = ['*, a-b, */s, a/s, a-b/s', kind.extras].filter(Boolean).join(', ');
  const allowed = `Allowed: ${kind.min} to ${kind.alias ?? kind.max}, in comma lists of ${forms}.`;
  return new InvalidExpressionError(`${show(term)} in the ${kind.label} field ${problem}. ${allowed}`);
}
