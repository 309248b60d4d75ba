// Jenkins's `H`: a value that is picked by a hash of a key, so that jobs with the same text do not all start together.
import { withCure } from '../errors/cure.js';
import { parse } from '#cron-parser';
import { InvalidExpressionError } from '../errors/errors.js';
import { HASHED_TERM } from './cron-text.js';
import { badTerm, type FieldKind, HOURS, MINUTES, MONTH_DAYS, MONTHS, SECONDS } from './field-kinds.js';
import type { FieldTexts } from './pattern.js';
import { readRange } from './terms.js';

const HASHED = /^H(?:\((\d+-\d+)\))?(\/\d+)?$/i;
// In the order of cron-parser's fields, each of which has a hash of its own.
const PARSER_FIELDS = ['second', 'minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'] as const;
// As in Jenkins, a plain H picks only days that every month has.
const LAST_DAY_OF_EVERY_MONTH = 28;

function expandTerm(kind: FieldKind, position: number, term: string, key: string): string {
  if (!HASHED_TERM.test(term)) return term;
  const match = HASHED.exec(term);
  if (!match) throw badTerm(kind, term, 'is not valid; H is written as H, H/15, H(0-29) or H(0-29)/10');
  const [, range = `${kind.min}-${kind === MONTH_DAYS ? LAST_DAY_OF_EVERY_MONTH : kind.max}`, writtenStep = ''] = match;
  // Jenkins reads H/1 as a plain H.
  const stepText = /^\/0*1$/.test(writtenStep) ? '' : writtenStep;
  const { from, to, step } = readRange(kind, term, range + stepText);
  if (from > to) throw badTerm(kind, term, 'has a range that runs backwards');

  const text = PARSER_FIELDS.map((_, index) => (index === position ? `H(${from}-${to})${stepText}` : '*')).join(' ');
  const { values } = parse(text, { hashSeed: key }).fields[PARSER_FIELDS[position] ?? 'second'];
  // cron-parser turns the weekday 7 into 0.
  const first = Math.min(...values.map(Number).map((value) => (value < from ? 7 : value)));
  return stepText === '' ? String(first) : `${first}-${to}/${step}`;
}

/** The fields with a plain term in place of each `H`. */
export function expandHashes(fields: FieldTexts, weekdays: FieldKind, key: string | undefined): FieldTexts {
  if (key === undefined) {
    const error = new InvalidExpressionError(
      "H picks a value by a hash, so it needs the option key: any text that is this job's own, such as its name.",
    );
    throw withCure(error, 'key', 'the option key');
  }
  const expand = (kind: FieldKind, position: number, field: string): string =>
    [...new Set(field.split(','))].map((term) => expandTerm(kind, position, term, key)).join();
  return {
    second: expand(SECONDS, 0, fields.second),
    minute: expand(MINUTES, 1, fields.minute),
    hour: expand(HOURS, 2, fields.hour),
    monthDay: expand(MONTH_DAYS, 3, fields.monthDay),
    month: expand(MONTHS, 4, fields.month),
    weekday: expand(weekdays, 5, fields.weekday),
    year: fields.year,
  };
}
