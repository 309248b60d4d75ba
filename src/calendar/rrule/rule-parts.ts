// The value of an RRULE line.
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { suggest } from '../../errors/suggest.js';
import { sortedSet } from '../../time/sorted.js';
import { type DateValue, readDateValue } from './date-values.js';

const FREQUENCIES = ['SECONDLY', 'MINUTELY', 'HOURLY', 'DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'] as const;
export const WEEKDAY_CODES = ['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA'] as const;

export type Frequency = (typeof FREQUENCIES)[number];

export interface RuleWeekday {
  /** Sunday is 0. */
  readonly weekday: number;
  /** Which of them in the month or year, counted from the end if negative. 0 means all. */
  readonly nth: number;
}

/** Each list is in order, and is empty if the rule lacks that part. */
export interface Rule {
  readonly frequency: Frequency;
  readonly interval: number;
  readonly count: number | null;
  readonly until: DateValue | null;
  readonly weekStart: number;
  readonly seconds: readonly number[];
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  readonly weekdays: readonly RuleWeekday[];
  readonly monthDays: readonly number[];
  readonly yearDays: readonly number[];
  readonly weeks: readonly number[];
  readonly months: readonly number[];
  readonly positions: readonly number[];
}

/** The least and greatest value of each list. A negative one counts from the end, and such a list has no 0. */
const BOUNDS = {
  BYSECOND: [0, 59],
  BYMINUTE: [0, 59],
  BYHOUR: [0, 23],
  BYMONTHDAY: [-31, 31],
  BYYEARDAY: [-366, 366],
  BYWEEKNO: [-53, 53],
  BYMONTH: [1, 12],
  BYSETPOS: [-366, 366],
} as const;
const PART_NAMES = ['FREQ', 'INTERVAL', 'COUNT', 'UNTIL', 'WKST', 'BYDAY', ...Object.keys(BOUNDS)];
const UNSUPPORTED = new Map([
  ['RSCALE', 'Only the Gregorian calendar of RFC 5545 is read.'],
  ['SKIP', 'A date that a month lacks is left out. For the last day of a month, write BYMONTHDAY=-1.'],
  ['DTSTART', 'Put DTSTART on a line of its own, before the rule.'],
  ['TZID', 'Put it on DTSTART, as in DTSTART;TZID=Europe/Berlin:20270305T090000.'],
]);
const MAX_INTERVAL = 1_000_000_000;

function splitParts(value: string): Map<string, string> {
  const parts = new Map<string, string>();
  for (const part of value.toUpperCase().split(';')) {
    if (part.trim() === '') continue;
    const [name = '', text = '', extra] = part.split('=').map((side) => side.trim());
    const advice = UNSUPPORTED.get(name);
    if (advice !== undefined) throw new InvalidExpressionError(`the part ${name} is not supported. ${advice}`);
    if (!PART_NAMES.includes(name))
      throw new InvalidExpressionError(`the part ${show(name)} is not supported. ${suggest(name, PART_NAMES)}`);
    if (extra !== undefined) throw new InvalidExpressionError(`${show(part)} needs a ";" between its parts.`);
    if (parts.has(name)) throw new InvalidExpressionError(`it has ${name} twice.`);
    parts.set(name, text);
  }
  return parts;
}

function readInteger(name: string, text: string, min: number, max: number): number {
  const value = /^[+-]?\d+$/.test(text.trim()) ? Number(text) : NaN;
  if (value >= min && value <= max && (value !== 0 || min === 0)) return value + 0;
  const range = min < 0 ? `1 to ${max}, or -1 to ${min} to count from the end` : `${min} to ${max}`;
  throw new InvalidExpressionError(`${name} takes whole numbers from ${range}; got ${show(text)}.`);
}

function indexIn(name: string, choices: readonly string[], text: string): number {
  if (choices.includes(text)) return choices.indexOf(text);
  throw new InvalidExpressionError(`${name} takes ${choices.join(', ')}; got ${show(text)}.`);
}

function readWeekday(text: string): RuleWeekday {
  const [, nth = '', code = ''] = /^([+\-\d]*)(.*)$/s.exec(text.trim()) ?? [];
  return {
    weekday: indexIn('BYDAY', WEEKDAY_CODES, code),
    nth: nth === '' ? 0 : readInteger('The number before a day in BYDAY', nth, -53, 53),
  };
}

function checkTogether(rule: Rule): Rule {
  const { frequency, weekdays, weeks } = rule;
  if (rule.count !== null && rule.until !== null)
    throw new InvalidExpressionError('it has both COUNT and UNTIL, which RFC 5545 forbids. Keep one.');
  const mayCountWeekdays = (frequency === 'MONTHLY' || frequency === 'YEARLY') && weeks.length === 0;
  if (!mayCountWeekdays && weekdays.some(({ nth }) => nth !== 0)) {
    throw new InvalidExpressionError(
      'a number before a day in BYDAY, as in 1MO, needs FREQ=MONTHLY or FREQ=YEARLY, and no BYWEEKNO.',
    );
  }
  return rule;
}

export function readRuleParts(value: string): Rule {
  const parts = splitParts(value);
  const read = <Value>(name: string, reader: (text: string) => Value): Value | null => {
    const text = parts.get(name);
    return text === undefined ? null : reader(text);
  };
  const list = (name: keyof typeof BOUNDS): number[] =>
    sortedSet(
      read(name, (text) => text.split(',').map((item) => readInteger(name, item, BOUNDS[name][0], BOUNDS[name][1]))) ??
        [],
    );

  const frequency = read('FREQ', (text) => FREQUENCIES[indexIn('FREQ', FREQUENCIES, text)]);
  if (!frequency) throw new InvalidExpressionError('it has no FREQ, such as FREQ=DAILY.');
  return checkTogether({
    frequency,
    interval: read('INTERVAL', (text) => readInteger('INTERVAL', text, 1, MAX_INTERVAL)) ?? 1,
    count: read('COUNT', (text) => readInteger('COUNT', text, 1, Number.MAX_SAFE_INTEGER)),
    until: read('UNTIL', (text) => readDateValue('UNTIL', text)),
    weekStart: read('WKST', (text) => indexIn('WKST', WEEKDAY_CODES, text)) ?? 1,
    seconds: list('BYSECOND'),
    minutes: list('BYMINUTE'),
    hours: list('BYHOUR'),
    weekdays: read('BYDAY', (text) => [...new Set(text.split(','))].map(readWeekday)) ?? [],
    monthDays: list('BYMONTHDAY'),
    yearDays: list('BYYEARDAY'),
    weeks: list('BYWEEKNO'),
    months: list('BYMONTH'),
    positions: list('BYSETPOS'),
  });
}

/** The rule with the parts that it leaves to its start: the time of day, and the day of a week, month or year. */
export function withImpliedParts(rule: Rule, startWall: number): Rule {
  const start = new Date(startWall);
  const { frequency, weekdays, monthDays, yearDays, weeks } = rule;
  const or = (given: readonly number[], isImplied: boolean, value: number): readonly number[] =>
    given.length === 0 && isImplied ? [value] : given;
  const isLongerThan = (other: Frequency): boolean => FREQUENCIES.indexOf(frequency) > FREQUENCIES.indexOf(other);
  const namesNoDay = weekdays.length + monthDays.length + yearDays.length === 0;
  const needsWeekday = namesNoDay && (weeks.length === 0 ? frequency === 'WEEKLY' : frequency === 'YEARLY');
  const needsDate = namesNoDay && weeks.length === 0;
  return {
    ...rule,
    seconds: or(rule.seconds, isLongerThan('SECONDLY'), start.getUTCSeconds()),
    minutes: or(rule.minutes, isLongerThan('MINUTELY'), start.getUTCMinutes()),
    hours: or(rule.hours, isLongerThan('HOURLY'), start.getUTCHours()),
    weekdays: needsWeekday ? [{ weekday: start.getUTCDay(), nth: 0 }] : weekdays,
    monthDays: or(monthDays, needsDate && isLongerThan('WEEKLY'), start.getUTCDate()),
    months: or(rule.months, needsDate && frequency === 'YEARLY', start.getUTCMonth() + 1),
  };
}
