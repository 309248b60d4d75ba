// The text of systemd's OnCalendar= to cron's fields. Both of its day fields must match.
import { InvalidExpressionError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { splitSystemd } from './systemd-text.js';
import type { FieldTexts } from './pattern.js';

const DATE = /^(?:([^-~]+)-)?([^-~]+)([-~])([^-~]+)$/;
const FROM_END = /^(\d\d?)(?:-(\d\d?))?(?:\/([1-9]\d?))?$/;

const withRanges = (field: string): string => field.replaceAll('..', '-');

/** After `~`, 1 is the last day of the month. A step with no range goes towards it. */
function daysFromEnd(term: string): string[] {
  const [, first, last, step] = FROM_END.exec(withRanges(term)) ?? [];
  const [from, size] = [Number(first), Number(step ?? 1)];
  const [nearest, farthest] =
    last === undefined && step !== undefined ? [((from - 1) % size) + 1, from] : [from, Number(last ?? first)];
  const days: string[] = [];
  for (let day = nearest; day >= 1 && day <= farthest; day += size) days.push(`L-${day - 1}`);
  if (days.length > 0) return days;
  throw new InvalidExpressionError(
    `${show(term)} after ~ must count days from the end of the month, where 1 is the last.`,
  );
}

const fullYear = (year: string): string => (Number(year) < 70 ? '20' : '19') + year;

export function readSystemd(text: string): { fields: FieldTexts; zoneName: string | undefined } {
  const { weekdays = '*', date = '*-*', time = '0:0', zoneName } = splitSystemd(text) ?? { date: '' };
  const [, year = '*', month, separator, day = ''] = DATE.exec(date) ?? [];
  const [hour = '', minute = '', second = '0', extra] = time.split(':');
  if (month === undefined || extra !== undefined)
    throw new InvalidExpressionError(
      `systemd's text is weekdays, a date, a time and a zone, as in "Mon..Fri *-*-* 09:30 UTC".`,
    );
  const fields = {
    second: withRanges(second).replace(/\.0+\b/g, ''),
    minute: withRanges(minute),
    hour: withRanges(hour),
    monthDay: separator === '~' && day !== '*' ? day.split(',').flatMap(daysFromEnd).join() : withRanges(day),
    month: withRanges(month),
    weekday: withRanges(weekdays).replace(/,$/, ''),
    year: withRanges(year).replace(/(?<![\d/])\d\d(?!\d)/g, fullYear),
  };
  return { fields, zoneName };
}
