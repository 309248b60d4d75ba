import { withCure, withCureOf } from '../errors/cure.js';
import { InvalidExpressionError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import { AWS_CRON, HASHED_TERM, needsDayRule, ZONE_PREFIX } from './cron-text.js';
import { dayRuleError } from './day-rule-advice.js';
import { QUARTZ_WEEKDAYS, WEEKDAYS } from './field-kinds.js';
import { foreignTextAdvice } from './foreign-text.js';
import { expandHashes } from './hashed-terms.js';
import { buildPattern, type DayRule, type Dialect, type FieldTexts, type Pattern } from './pattern.js';
import { readSystemd } from './systemd.js';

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

export interface CronReading {
  readonly dayRule?: DayRule;
  readonly dialect?: Dialect;
  readonly key?: string;
}

export interface ParsedCron {
  readonly pattern: Pattern;
  /** The zone in a `CRON_TZ=` or `TZ=` prefix, or at the end of systemd's text. */
  readonly zoneName: string | undefined;
  readonly isAws: boolean;
  readonly usesKey: boolean;
}

export function checkString(text: unknown): string {
  if (typeof text === 'string') return text;
  const advice = text === undefined ? ' If it comes from an environment variable or a setting, that is not set.' : '';
  throw new InvalidExpressionError(`An expression must be a string; got ${show(text)}.${advice}`);
}

function checkText(given: unknown): string {
  const expression = checkString(given);
  if (expression.length > MAX_LENGTH) {
    throw new InvalidExpressionError(`The expression has ${expression.length} characters; the limit is 4,096.`);
  }
  return expression.trim();
}

/** Field errors know only their field, so the whole expression is put in front here. */
function inExpression(expression: string, error: unknown, reading: string): unknown {
  if (!(error instanceof InvalidExpressionError)) return error;
  return withCureOf(
    error,
    new InvalidExpressionError(`Invalid expression ${show(expression)}${reading}: ${error.message}`),
  );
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

function splitAws(text: string): FieldTexts {
  const fields = text.split(/\s+/);
  if (fields.length !== 6) {
    throw new InvalidExpressionError(
      `AWS's cron needs 6 fields (minute hour day-of-month month day-of-week year) and this has ${text === '' ? 0 : fields.length}.`,
    );
  }
  const [minute = '', hour = '', monthDay = '', month = '', weekday = '', year = ''] = fields;
  return { second: '0', minute, hour, monthDay, month, weekday, year };
}

/** Spring's week runs from Monday to Sunday, which shows in `SUN-SUN`, and in a step that has no range. */
function withSpringWeek(field: string): string {
  return field
    .replace(/(?<=^|,)(?:SUN(?:DAY)?|7)-(?:SUN(?:DAY)?|7)\b|\b0-SUN(?:DAY)?\b/gi, '0-7')
    .replace(/(?<=^|,)(\*|\w+)\//g, (whole, from: string) =>
      /^H$/i.test(from) ? whole : `${from.replace('*', '1').replace(/^SUN(DAY)?$/i, '7')}-7/`,
    );
}

function splitCron(text: string, dialect: Dialect | undefined): FieldTexts {
  if (dialect === 'aws') return splitAws(text);
  const fields = text.split(/\s+/);
  const count = text === '' ? 0 : fields.length;
  if (dialect === 'spring' && count !== 6) {
    throw new InvalidExpressionError(
      `Spring's cron needs 6 fields (second minute hour day-of-month month day-of-week) and this has ${count}.`,
    );
  }
  if (count < 5 || count > 7) {
    throw new InvalidExpressionError(
      `it needs 5 fields (minute hour day-of-month month day-of-week), 6 (seconds first) or 7 (year last) and has ${count}.`,
    );
  }
  if (count === 5) fields.unshift('0');
  const [second = '', minute = '', hour = '', monthDay = '', month = '', weekday = '', year = '*'] = fields;
  if (dialect === undefined && (count === 7 || monthDay === '?') && NUMERIC_WEEKDAY.test(weekday)) {
    const cure = "pass dialect: 'quartz', 'spring' or 'unix'";
    const error = new InvalidExpressionError(
      `${show(weekday)} in the day of week field is ambiguous: 1 is Sunday in Quartz and Monday in Spring and Unix. ` +
        `Write day names such as MON, or ${cure}.`,
    );
    throw withCure(error, 'dialect', cure);
  }
  return {
    second,
    minute,
    hour,
    monthDay,
    month,
    weekday: dialect === 'spring' ? withSpringWeek(weekday) : weekday,
    year,
  };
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

function readCron(text: string, reading: CronReading): ParsedCron {
  if (reading.dialect === 'systemd') {
    const { fields, zoneName } = readSystemd(text);
    return { pattern: buildPattern(fields, 'and', 'unix'), zoneName, isAws: false, usesKey: false };
  }
  const prefix = ZONE_PREFIX.exec(text);
  const body = prefix ? text.slice(prefix[0].length) : text;
  const aws = AWS_CRON.exec(body)?.[1]?.trim();
  if (aws !== undefined && (reading.dialect ?? 'aws') !== 'aws')
    throw new InvalidExpressionError(`text inside cron(…) is AWS's, but dialect is ${show(reading.dialect)}.`);
  const isMacro = body.startsWith('@');
  const dialect = isMacro ? 'unix' : aws === undefined ? reading.dialect : 'aws';
  const dayRule = reading.dayRule ?? (dialect === 'spring' ? 'and' : undefined);
  const numbering = dialect === 'quartz' || dialect === 'aws' ? 'quartz' : 'unix';

  const split = splitCron(aws ?? (isMacro ? expandMacro(body) : body), dialect);
  // In Quartz and AWS, a lone L is the last day of the week.
  const written = numbering === 'quartz' && /^L$/i.test(split.weekday) ? { ...split, weekday: 'SAT' } : split;
  const usesKey = HASHED_TERM.test(aws ?? body);
  const fields = usesKey
    ? expandHashes(written, numbering === 'unix' ? WEEKDAYS : QUARTZ_WEEKDAYS, reading.key)
    : written;
  const pattern = buildPattern(fields, dayRule ?? 'or', numbering);
  if (dayRule === undefined && pattern.dates.eitherDay && needsDayRule(text, dialect))
    throw dayRuleError(written, pattern);
  return { pattern, zoneName: prefix?.[1], isAws: aws !== undefined || reading.dialect === 'aws', usesKey };
}

function tryCron(text: string): Pattern | null {
  try {
    return readCron(text, { dayRule: 'and', key: 'any' }).pattern;
  } catch {
    return null;
  }
}

/** Reads cron's 5, 6 or 7 fields, AWS's `cron(…)` or a macro, after an optional zone prefix. */
export function parseCron(expression: string, reading: CronReading): ParsedCron {
  const text = checkText(expression);
  try {
    return readCron(text, reading);
  } catch (error) {
    const body = text.replace(ZONE_PREFIX, '');
    const isKnown = reading.dialect === 'aws' || reading.dialect === 'systemd' || AWS_CRON.test(body);
    const advice = isKnown ? null : foreignTextAdvice(body, tryCron);
    if (advice !== null) throw inExpression(text, new InvalidExpressionError(advice), '');
    // A stray space shifts every field, so the error is apt to name an unexpected one.
    const count = isKnown ? 0 : body.split(/\s+/).length;
    throw inExpression(text, error, count === 6 || count === 7 ? ` (read as ${count} fields, seconds first)` : '');
  }
}
