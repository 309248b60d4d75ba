import { InvalidExpressionError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import { needsDayRule, ZONE_PREFIX } from './cron-text.js';
import { dayRuleAdvice } from './day-rule-advice.js';
import { buildPattern, type DayRule, type Dialect, type FieldTexts, type Pattern } from './pattern.js';

const MAX_LENGTH = 4096;
const NUMERIC_WEEKDAY = /(?:^|[,-])\d/;
const MACROS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

export interface ParsedCron {
  readonly pattern: Pattern;
  /** The zone in a `CRON_TZ=` or `TZ=` prefix. */
  readonly zoneName: string | undefined;
}

function checkText(expression: unknown): string {
  if (typeof expression !== 'string') {
    throw new InvalidExpressionError(`An expression must be a string; got ${show(expression)}.`);
  }
  if (expression.length > MAX_LENGTH) {
    throw new InvalidExpressionError(`The expression has ${expression.length} characters; the limit is 4,096.`);
  }
  return expression.trim();
}

/** Field errors know only their field, so the whole expression is put in front here. */
function inExpression(expression: string, error: unknown, reading: string): unknown {
  if (!(error instanceof InvalidExpressionError)) return error;
  return new InvalidExpressionError(`Invalid expression ${show(expression)}${reading}: ${error.message}`);
}

function splitCalendar(text: string): FieldTexts {
  if (text !== '' && !text.includes(';')) {
    throw new InvalidExpressionError('it has no ";". For cron syntax use cron(); this takes m;h;dom;mon;year;dow.');
  }
  if (ZONE_PREFIX.test(text)) throw new InvalidExpressionError('only cron() takes a TZ= prefix. Pass timeZone.');
  const fields = text
    .replace(/\s+/g, ' ')
    .replace(/ ?([;,/#-]) ?/g, '$1')
    .split(';');
  if (fields.length !== 6) {
    throw new InvalidExpressionError(
      `it needs 6 fields (minute;hour;day of month;month;year;day of week) and has ${text === '' ? 0 : fields.length}.`,
    );
  }
  const [minute = '', hour = '', monthDay = '', month = '', year = '', weekday = ''] = fields;
  return { second: '0', minute, hour, monthDay, month, weekday, year };
}

function splitCron(text: string, dialect: Dialect | undefined): FieldTexts {
  if (text.includes(';')) {
    throw new InvalidExpressionError('it has a ";". For m;h;dom;mon;year;dow use new CalendarTriggerPolicy().');
  }
  const fields = text.split(/\s+/);
  const count = text === '' ? 0 : fields.length;
  if (count < 5 || count > 7) {
    throw new InvalidExpressionError(
      `it needs 5 fields (minute hour day-of-month month day-of-week), 6 (seconds first) or 7 (year last) and has ${count}.`,
    );
  }
  if (count === 5) fields.unshift('0');
  const [second = '', minute = '', hour = '', monthDay = '', month = '', weekday = '', year = '*'] = fields;
  if (dialect === undefined && (count === 7 || monthDay === '?') && NUMERIC_WEEKDAY.test(weekday)) {
    throw new InvalidExpressionError(
      `${show(weekday)} in the day of week field is ambiguous: 1 is Sunday in Quartz and Monday in Spring and Unix. ` +
        "Write day names such as MON, or pass dialect: 'quartz' or 'unix'.",
    );
  }
  return { second, minute, hour, monthDay, month, weekday, year };
}

function expandMacro(text: string): string {
  const expansion = MACROS.get(text.toLowerCase());
  if (expansion !== undefined) return expansion;
  throw new InvalidExpressionError(`${show(text)} is not a known macro. ${suggest(text, [...MACROS.keys()])}`);
}

/** Reads `m;h;dom;mon;year;dow`. */
export function parseCalendar(expression: string, dayRule: DayRule): Pattern {
  const text = checkText(expression);
  try {
    return buildPattern(splitCalendar(text), dayRule, 'unix');
  } catch (error) {
    throw inExpression(text, error, '');
  }
}

/** Reads cron's 5, 6 or 7 fields or a macro, after an optional zone prefix. */
export function parseCron(expression: string, dayRule: DayRule | undefined, dialect: Dialect | undefined): ParsedCron {
  const text = checkText(expression);
  const prefix = ZONE_PREFIX.exec(text);
  const body = prefix ? text.slice(prefix[0].length) : text;
  try {
    const isMacro = body.startsWith('@');
    const fields = isMacro ? splitCron(expandMacro(body), 'unix') : splitCron(body, dialect);
    const pattern = buildPattern(fields, dayRule ?? 'or', isMacro ? 'unix' : (dialect ?? 'unix'));
    if (dayRule === undefined && pattern.dates.eitherDay && needsDayRule(text))
      throw new InvalidExpressionError(dayRuleAdvice(fields, pattern));
    return { pattern, zoneName: prefix?.[1] };
  } catch (error) {
    // A stray space shifts every field, so the error is apt to name an unexpected one.
    const count = body.split(/\s+/).length;
    throw inExpression(text, error, count === 6 || count === 7 ? ` (read as ${count} fields, seconds first)` : '');
  }
}
