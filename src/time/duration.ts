import { milliseconds } from '#date-fns/milliseconds';
import { isRecord } from '../errors/checks.js';
import { InvalidDurationError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import type { TimeInterval } from './time-interval.js';
import { DAY, HOUR, MINUTE, SECOND } from './units.js';

/** A date-fns duration. Months and years have no fixed length, so they must be absent or 0. */
export interface DurationParts {
  years?: number;
  months?: number;
  weeks?: number;
  days?: number;
  hours?: number;
  minutes?: number;
  seconds?: number;
}

/** Milliseconds, text such as `'1h30m'`, `'5 minutes'` or `'PT15M'`, a date-fns duration, or a `TimeInterval`. */
export type Duration = number | string | DurationParts | TimeInterval;

type Unit = keyof DurationParts | 'milliseconds';
type Amounts = [unit: Unit, amount: number][];
type Refuse = (problem: string) => never;

const MAX_TEXT_LENGTH = 100;
export const MAX_DURATION = 365_250 * DAY;
const PART_NAMES = ['years', 'months', 'weeks', 'days', 'hours', 'minutes', 'seconds'] as const;
const FORMS = "Write text such as '250ms', '1h30m', '5 minutes' or 'PT15M'.";

// A capital M is a month to some and a minute to others, so it is not taken for a minute.
const SPELLINGS: [Unit, RegExp][] = [
  ['milliseconds', /^(ms|msecs?|millis|milliseconds?)$/i],
  ['seconds', /^(s|secs?|seconds?)$/i],
  ['months', /^M$/],
  ['minutes', /^(m|mins?|minutes?)$/i],
  ['hours', /^(h|hrs?|hours?)$/i],
  ['days', /^(d|days?)$/i],
  ['weeks', /^(w|wks?|weeks?)$/i],
  ['months', /^(mos?|months?)$/i],
  ['years', /^(y|yrs?|years?)$/i],
];
const WORDED_AMOUNT = /(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)(?:[\s,]+(?:and\s+)?)?/giy;
const ISO_DURATION =
  /^P(?=.)(?:([\d.]+)Y)?(?:([\d.]+)M)?(?:([\d.]+)W)?(?:([\d.]+)D)?(?:T(?=.)(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$/i;

function amountsInText(text: string, refuse: Refuse): Amounts {
  if (text.length > MAX_TEXT_LENGTH) refuse(`is longer than ${MAX_TEXT_LENGTH} characters.`);
  if (text.startsWith('-')) refuse('is negative. A duration is 0 or more.');
  if (/^[\d.]+$/.test(text)) refuse(`has no unit. Write '${text}s' for seconds or '${text}ms' for milliseconds.`);
  const iso = ISO_DURATION.exec(text);
  if (iso) return PART_NAMES.map((unit, index) => [unit, Number(iso[index + 1] ?? 0)]);

  const matches = [...text.matchAll(WORDED_AMOUNT)];
  if (text === '' || matches.map(([whole]) => whole).join('') !== text) refuse(`is not a duration. ${FORMS}`);
  return matches.map(([, amount, word = '']) => [
    SPELLINGS.find(([, spelling]) => spelling.test(word))?.[0] ??
      refuse(`has the unknown unit ${show(word)}. Use ms, s, m, h, d or w.`),
    Number(amount),
  ]);
}

function amountsIn(duration: unknown, refuse: Refuse): Amounts {
  if (typeof duration === 'number') return [['milliseconds', duration]];
  if (typeof duration === 'string') return amountsInText(duration.trim(), refuse);
  if (!isRecord(duration) || Object.keys(duration).length === 0) refuse(`is not a duration. ${FORMS}`);
  return Object.entries(duration).map(([key, amount = 0]) => [
    PART_NAMES.find((name) => name === key) ?? refuse(`has the unknown unit ${show(key)}. ${suggest(key, PART_NAMES)}`),
    typeof amount === 'number' ? amount : refuse(`has ${show(amount)} for ${key}, which must be a number.`),
  ]);
}

/** Whole milliseconds, 0 or more. `what` names the value in an error. */
export function toDelay(what: string, duration: unknown): number {
  const refuse: Refuse = (problem) => {
    throw new InvalidDurationError(`${what}: ${show(duration)} ${problem}`);
  };
  let total = 0;
  for (const [unit, amount] of amountsIn(duration, refuse)) {
    if (!Number.isFinite(amount)) refuse(`is not a finite duration. ${FORMS}`);
    if (amount < 0) refuse('is negative. A duration is 0 or more.');
    if (amount > 0 && (unit === 'months' || unit === 'years')) {
      refuse(
        'counts months or years, which have no fixed length. Use calendarInterval, or write days; m in lower case is minutes.',
      );
    }
    total += unit === 'milliseconds' ? amount : amount * milliseconds({ [unit]: 1 });
  }
  if (total > MAX_DURATION) refuse('is longer than the limit of 1,000 years.');
  return Math.round(total);
}

/** As `toDelay`, but never 0. */
export function toInterval(what: string, duration: unknown): number {
  const interval = toDelay(what, duration);
  if (interval === 0)
    throw new InvalidDurationError(`${what}: ${show(duration)} is zero or too short. It must be at least 1 ms.`);
  return interval;
}

/** A wait that has been multiplied by `factor` so many times. */
export function grownDelay(first: number, factor: number, times: number, max: number): number {
  return first === 0 ? 0 : Math.min(Math.round(first * factor ** times), max);
}

const WRITTEN_UNITS = [
  [DAY, 'd', 'day'],
  [HOUR, 'h', 'hour'],
  [MINUTE, 'm', 'minute'],
  [SECOND, 's', 'second'],
  [1, 'ms', 'millisecond'],
] as const;

/** `'1h30m'`, or `'1 hour 30 minutes'`. `toDelay` reads both. */
export function formatDuration(duration: number, style: 'short' | 'long' = 'short'): string {
  const parts: string[] = [];
  let rest = duration;
  for (const [size, symbol, word] of WRITTEN_UNITS) {
    const count = Math.floor(rest / size);
    rest -= count * size;
    if (count > 0 || (size === 1 && parts.length === 0)) {
      parts.push(style === 'short' ? `${count}${symbol}` : `${count} ${word}${count === 1 ? '' : 's'}`);
    }
  }
  return parts.join(style === 'short' ? '' : ' ');
}
