// The five time fields of a crontab's line, as Vixie cron reads them.
import { type FieldKind, HOURS, MINUTES, MONTH_DAYS, MONTHS, WEEKDAYS } from '../../calendar/field-kinds.js';
import { readRange } from '../../calendar/terms.js';
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { cron } from '../../policies/schedules/cron.js';

export interface CrontabSchedule {
  readonly cron: string;
  readonly dayRule?: 'and' | 'or';
}

const KINDS = [MINUTES, HOURS, MONTH_DAYS, MONTHS, WEEKDAYS];

/** `10~20` is a value at random, in cronie and on BSD. `H` is one that stays the same at each start. */
function withHash(kind: FieldKind, term: string): string {
  const [, from, to, step] = /^(\d*)~(\d*)(\/\d+)?$/.exec(term) ?? [];
  if (from === undefined) return term;
  return `${from || to ? `H(${from || kind.min}-${to || kind.max})` : 'H'}${step ?? ''}`;
}

function readTerm(kind: FieldKind, written: string, warn: (message: string) => void): string {
  const span = kind.max - kind.min + 1;
  const term = withHash(kind, written).replace(/\/(\d+)$/, (whole, step: string) => {
    if (Number(step) <= span) return whole;
    warn(
      `${show(written)} steps past the end of the ${kind.label} field, so it means only its first value, as in cron.`,
    );
    return `/${span}`;
  });
  if (!/^\w+-\w+(\/\d+)?$/.test(term) || /^L-/i.test(term)) return term;
  const { from, to } = readRange(kind, term);
  if (from <= to || (kind === WEEKDAYS && to === 0)) return term;
  throw new InvalidExpressionError(
    `${show(written)} runs backwards, which some crons take for no ${kind.label} at all. For a range that wraps, write ${from}-${kind.max},${kind.min}-${to}.`,
  );
}

function isRefused(schedule: CrontabSchedule): boolean {
  try {
    cron(schedule.cron, { dayRule: schedule.dayRule, key: 'any', timeZone: 'UTC' });
    return false;
  } catch {
    return true;
  }
}

/** Null for a date that never comes, such as 30 February, which is how people turn a line off. */
export function readSchedule(written: readonly string[], warn: (message: string) => void): CrontabSchedule | null {
  const fields = KINDS.map((kind, index) =>
    (written[index] ?? '')
      .split(',')
      .map((term) => readTerm(kind, term, warn))
      .join(),
  );
  const [, , monthDay = '', month = '', weekday = ''] = fields;
  const restrictsBoth = monthDay !== '*' && weekday !== '*';
  const dayRule = monthDay.startsWith('*') || weekday.startsWith('*') ? 'and' : 'or';
  const scheduleOf = (parts: string[]): CrontabSchedule => ({
    cron: parts.join(' '),
    ...(restrictsBoth && { dayRule }),
  });
  const schedule = scheduleOf(fields);
  const hasSoundFields = (): boolean =>
    !isRefused(scheduleOf(fields.with(3, '*'))) && !isRefused({ cron: `0 0 1 ${month} *` });
  if (!isRefused(schedule) || !hasSoundFields()) return schedule;
  warn('No year has this date, so the line runs only when it is asked to.');
  return null;
}
