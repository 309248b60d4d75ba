// `hourly`, `daily`, `weekly` and `monthly`: the calendar engine, with arguments in place of an expression.
import { clockText } from '../../calendar/english.js';
import { WEEKDAY_NAMES } from '../../calendar/field-kinds.js';
import { buildPattern, type FieldTexts, onDateOrLast, type Pattern } from '../../calendar/pattern.js';
import { indexOfName } from '../../calendar/terms.js';
import { checkInteger, checkOptions, invalid } from '../../errors/checks.js';
import { toZone } from '../../time/zone-names.js';
import type { Schedule } from '../built-in.js';
import { PatternSchedule } from './pattern-schedule.js';
import type { PolicyData } from '../json/plain-data.js';

export interface ZoneOptions {
  /** An IANA name, or an offset such as `'+05:30'`. The default is the host's zone. */
  timeZone?: string;
}

export interface LocalTimeOptions {
  /** The zone of text with no offset, such as `'2027-03-05 09:00'`. Such text is never read in the host's zone. */
  timeZone?: string;
}

/** An English name, full or of three letters, or 0 to 7, where Sunday is both. */
export type Weekday = string | number;

export function toWeekday(what: string, weekday: unknown): number {
  if (typeof weekday === 'number') return checkInteger(what, weekday, 0, 7) % 7;
  const index = typeof weekday === 'string' ? indexOfName(WEEKDAY_NAMES, weekday.trim()) : -1;
  if (index >= 0) return index;
  throw invalid(what, "an English day name such as 'Sunday' or 'Sun', or 0 to 7", weekday);
}

function readClockTime(time: unknown): { fields: Partial<FieldTexts>; text: string } {
  const parts = typeof time === 'string' ? /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(time.trim()) : null;
  if (parts === null) throw invalid('The time', "on a 24-hour clock, such as '2:00', '15:30' or '15:30:45'", time);
  const [, hour = '', minute = '', second = '0'] = parts;
  return { fields: { hour, minute, second }, text: clockText(Number(hour), Number(minute), Number(second)) };
}

function patternOf(fields: Partial<FieldTexts>): Pattern {
  return buildPattern(
    { second: '0', minute: '0', hour: '*', monthDay: '*', month: '*', weekday: '*', year: '*', ...fields },
    'or',
    'unix',
  );
}

class WallTimeSchedule extends PatternSchedule {
  readonly #data: PolicyData;

  constructor(pattern: Pattern, data: PolicyData, options: ZoneOptions) {
    checkOptions(Object.keys(data).join(), options, ['timeZone']);
    super(pattern, toZone(options.timeZone));
    this.#data = data;
  }

  toJSON(): PolicyData {
    return { ...this.#data, timeZone: this.timeZone };
  }
}

/** Each hour, at this minute. */
export function hourly(minute: number, options: ZoneOptions = {}): Schedule {
  return new WallTimeSchedule(
    patternOf({ minute: String(checkInteger('The minute', minute, 0, 59)) }),
    { hourly: minute },
    options,
  );
}

/** Each day, at a time such as `'15:30'`. */
export function daily(time: string, options: ZoneOptions = {}): Schedule {
  const { fields, text } = readClockTime(time);
  return new WallTimeSchedule(patternOf(fields), { daily: text }, options);
}

/** Each week, on this day at this time. */
export function weekly(day: Weekday, time: string, options: ZoneOptions = {}): Schedule {
  const name = WEEKDAY_NAMES[toWeekday('The day', day)] ?? '';
  const { fields, text } = readClockTime(time);
  return new WallTimeSchedule(patternOf({ ...fields, weekday: name }), { weekly: `${name}, ${text}` }, options);
}

/** Each month, on this day at this time. A month that is too short uses its last day. */
export function monthly(day: number, time: string, options: ZoneOptions = {}): Schedule {
  checkInteger('The day', day, 1, 31);
  const { fields, text } = readClockTime(time);
  return new WallTimeSchedule(onDateOrLast(patternOf(fields), day), { monthly: `${day}, ${text}` }, options);
}
