import type { Outcome } from '../../scheduler/model/history.js';
import { systemClock } from '../../time/clock.js';

const formats = new Map<string, Intl.DateTimeFormat>();

function format(time: string | number, options: Intl.DateTimeFormatOptions, locale = 'en-GB'): string {
  const key = JSON.stringify([options, locale]);
  const formatter = formats.get(key) ?? new Intl.DateTimeFormat(locale, options);
  formats.set(key, formatter);
  return formatter.format(new Date(time));
}

export function clockTime(time: number, timeZone: string): string {
  return format(time, { timeZone, hour: '2-digit', minute: '2-digit' });
}

export function dayAndTime(time: number, timeZone: string): string {
  return format(time, { timeZone, weekday: 'short', hour: '2-digit', minute: '2-digit' });
}

/** As an input of the type `datetime-local` holds it. Swedish writes dates in the order of ISO 8601. */
export function inputTime(time: string | number, timeZone: string): string {
  return format(time, { timeZone, dateStyle: 'short', timeStyle: 'short' }, 'sv-SE').replace(' ', 'T');
}

export function fullTime(time: string | number, timeZone: string): string {
  const yearOf = (instant: string | number): string => format(instant, { timeZone, year: 'numeric' });
  const year = yearOf(time) === yearOf(systemClock.now()) ? undefined : 'numeric';
  const date = { weekday: 'short', day: 'numeric', month: 'short', year } as const;
  const clock = { hour: '2-digit', minute: '2-digit', second: '2-digit' } as const;
  return format(time, { timeZone, ...date, ...clock, timeZoneName: 'short' });
}

export function span(milliseconds: number): string {
  const units = [
    [86_400_000, 'd'],
    [3_600_000, 'h'],
    [60_000, 'min'],
    [1000, 's'],
  ] as const;
  const [size, unit] = units.find(([size]) => milliseconds >= size * (size === 1000 ? 1 : 1.5)) ?? [1, 'ms'];
  const maximumFractionDigits = size === 1000 && milliseconds < 10_000 ? 1 : 0;
  return `${(milliseconds / size).toLocaleString('en-GB', { maximumFractionDigits })} ${unit}`;
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const number = (count: number): string => count.toLocaleString('en-GB');
export const toJson = (value: unknown): string => (value === undefined ? '' : JSON.stringify(value, null, 2));

export const OUTCOME_NAMES: Record<Outcome, string> = {
  succeeded: 'succeeded',
  failed: 'failed',
  timedOut: 'timed out',
  cancelled: 'cancelled',
  interrupted: 'interrupted',
  missed: 'missed',
};
