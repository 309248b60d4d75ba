// Text that `cron` has refused is often sound in another system. Naming that system helps more than blaming a field.
import { show } from '../errors/show.js';
import { restrictsDays } from './cron-text.js';
import { nthWeekdayAdvice } from './day-rule-advice.js';
import type { Pattern } from './pattern.js';
import { kindOfText, type TextKind } from './text-kind.js';

/** Gives the pattern of cron text, or null if that is refused. */
export type TryCron = (text: string) => Pattern | null;

const ADVICE_BY_KIND: Partial<Record<TextKind, string>> = {
  rrule: 'it is an iCalendar rule. Read it with rrule() or parsePolicy(), or put it under the key rrule.',
  interval:
    'it is an interval. Give its length to every, as in every: 5m in a settings file, or read it with parsePolicy().',
  awsAt: 'it is one date and time. Read it with parsePolicy(), or give the time to at.',
  date: 'it is one date and time. Give it to at, or read it with parsePolicy().',
  systemd: "it is a systemd calendar. Pass dialect: 'systemd'.",
  calendar: 'it has a ";". For m;h;dom;mon;year;dow use new CalendarTriggerPolicy().',
};

const UNSET_VARIABLE = /^(?:undefined|null|\$\{?\w[^\s]*|%\w+%|\{\{.*\}\})$/;
const YEAR_FIELD = /^\d{4}/;
// What may stand after five fields in cron text: a day of the week, however misspelt, and a year.
const LAST_FIELDS = /^(?:[\d*?,#()LH-]|\b\/\d|\*\/\d|(?:SUN|MON|TUE|WED|THU|FRI|SAT)[A-Z]*|\s)*$/i;

function commandAdvice(fields: readonly string[], tryCron: TryCron): string | null {
  const count = fields[0]?.startsWith('@') ? 1 : 5;
  const [schedule, rest] = [fields.slice(0, count).join(' '), fields.slice(count).join(' ')];
  const comment = fields.findIndex((field) => field.startsWith('#'));
  if (comment > 0 && tryCron(fields.slice(0, comment).join(' ')))
    return `it ends in a comment. Write only ${show(fields.slice(0, comment).join(' '))}.`;
  if (LAST_FIELDS.test(rest) || !tryCron(schedule)) return null;
  const orTypo = count === 5 && /^\w+$/.test(rest) ? ` If it has six fields, ${show(rest)} is not a day of week.` : '';
  return `it looks like a whole line of a crontab. Write only its schedule, ${show(schedule)}, and run ${show(rest)} from the callback.${orTypo}`;
}

function awsAdvice(fields: readonly string[], tryCron: TryCron): string | null {
  const [, , monthDay, , weekday, year = ''] = fields;
  const wrapped = `cron(${fields.join(' ')})`;
  if (fields.length !== 6 || !(monthDay === '?' || weekday === '?' || YEAR_FIELD.test(year))) return null;
  if (!tryCron(wrapped)) return null;
  return `it looks like AWS's six fields, which start with the minute and end with the year. Write ${show(wrapped)}, or choose the dialect 'aws'.`;
}

// Vixie cron needs both day fields to match if one starts with `*`, so people start one with a step too long to matter.
function longStepAdvice(fields: readonly string[], tryCron: TryCron): string | null {
  const [, , monthDay = '', , weekday = '*'] = fields;
  const [, step, dates] = /^\*\/(\d+),(.+)$/.exec(monthDay) ?? [];
  if (fields.length !== 5 || dates === undefined || Number(step) <= 31 || !restrictsDays(weekday)) return null;
  const pattern = tryCron(fields.with(2, dates).join(' '));
  if (!pattern) return null;
  return (
    `"*/${String(step)}" is a trick that makes Vixie cron need both day fields to match. ` +
    `Leave it out, and choose the day rule 'and'.${nthWeekdayAdvice(pattern.dates)}`
  );
}

/** What refused text seems to be, and what to write instead. Null if it seems to be cron with a mistake in it. */
export function foreignTextAdvice(text: string, tryCron: TryCron): string | null {
  if (UNSET_VARIABLE.test(text)) return 'it looks like a variable that was not set, or not filled in.';
  if (/^(["']).*\1$/.test(text)) return 'it has quotes around it. Remove them.';
  if (/^@reboot\b/i.test(text))
    return 'a schedule cannot say "at start". Give the task or job the option runOnStart: true, beside another schedule. In code, a job can have null for its schedule.';
  if (/^(?:every\s+)?\d+\s*[a-z]+$/i.test(text))
    return 'it looks like an interval. Give its length to every, or write it as in "@every 5m".';
  if (/^\d\d?:\d\d$/.test(text)) return 'it is a time of day. Give it to daily, or write 09:30 as "30 9 * * *".';
  if (/^#|\n/.test(text)) return 'it has a comment or several lines. Give one schedule, and join several with union.';
  const fields = text.split(/\s+/);
  return (
    ADVICE_BY_KIND[kindOfText(text).kind] ??
    awsAdvice(fields, tryCron) ??
    longStepAdvice(fields, tryCron) ??
    commandAdvice(fields, tryCron)
  );
}
