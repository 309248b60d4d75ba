import type { Outcome } from '../../scheduler/model/history.js';
import { systemClock } from '../../time/clock.js';
import type { Job } from '../protocol.js';
import { type Child, h } from './dom.js';

export const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The zone that times are shown in. */
export const display = { zone: LOCAL_ZONE };

const formats = new Map<string, Intl.DateTimeFormat>();

function format(time: string | number, options: Intl.DateTimeFormatOptions): string {
  const key = JSON.stringify(options);
  const formatter = formats.get(key) ?? new Intl.DateTimeFormat('en-GB', options);
  formats.set(key, formatter);
  return formatter.format(new Date(time));
}

export function clockTime(time: number): string {
  return format(time, { timeZone: display.zone, hour: '2-digit', minute: '2-digit' });
}

export function fullTime(time: string | number, timeZone = display.zone): string {
  const isThisYear =
    format(time, { timeZone, year: 'numeric' }) === format(systemClock.now(), { timeZone, year: 'numeric' });
  const date = { weekday: 'short', day: 'numeric', month: 'short', year: isThisYear ? undefined : 'numeric' } as const;
  return format(time, {
    timeZone,
    ...date,
    hour: '2-digit',
    minute: '2-digit',
    second: '2-digit',
    timeZoneName: 'short',
  });
}

export function span(milliseconds: number): string {
  const units = [
    [86_400_000, 'd'],
    [3_600_000, 'h'],
    [60_000, 'min'],
    [1000, 's'],
  ] as const;
  const [size, unit] = units.find(([size]) => milliseconds >= size * (size === 1000 ? 1 : 1.5)) ?? [1, 'ms'];
  return `${(milliseconds / size).toLocaleString('en-GB', { maximumFractionDigits: size === 1000 && milliseconds < 10_000 ? 1 : 0 })} ${unit}`;
}

export function nextRun({ nextTriggerTime, state }: Pick<Job, 'nextTriggerTime' | 'state'>): Child {
  return moment(nextTriggerTime, state === 'running' ? 'after this run' : 'none');
}

export function moment(time: string | null, otherwise = 'never'): Child {
  if (time === null) return h('span', { class: 'muted' }, otherwise);
  const ahead = Math.round((Date.parse(time) - systemClock.now()) / 1000) * 1000;
  const relative = ahead === 0 ? 'now' : ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`;
  return [h('time', { datetime: time }, fullTime(time)), h('small', {}, relative)];
}

export const OUTCOME_NAMES: Record<Outcome, string> = {
  succeeded: 'succeeded',
  failed: 'failed',
  timedOut: 'timed out',
  cancelled: 'cancelled',
  interrupted: 'interrupted',
  missed: 'missed',
};

export function badge(kind: string, text = kind): HTMLElement {
  return h('span', { class: `badge ${kind}` }, text);
}

export function badges({
  state,
  consecutiveFailures,
  hasHandler,
}: Pick<Job, 'state' | 'consecutiveFailures' | 'hasHandler'>): HTMLElement {
  return h(
    'span',
    { class: 'badges' },
    badge(state),
    consecutiveFailures > 0 && badge('failed', 'failing'),
    !hasHandler && badge('missed', 'no code here'),
  );
}

export function jobLink(name: string): HTMLElement {
  return h('a', { href: `#job=${encodeURIComponent(name)}` }, name);
}
