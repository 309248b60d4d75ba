import { InvalidExpressionError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { BoundedCache } from '../time/bounded-cache.js';
import { monthLength } from '../time/civil.js';
import { DaySet, monthShape } from './day-set.js';
import { readMonthDayTerm, readWeekdayTerm } from './day-terms.js';
import { HOURS, MINUTES, MONTHS, QUARTZ_WEEKDAYS, SECONDS, WEEKDAYS } from './field-kinds.js';
import { NONE, ValueSet } from './value-set.js';
import { YearSet } from './year-set.js';

/** With both day fields restricted: whether one of them must match, or both. */
export type DayRule = 'or' | 'and';

/**
 * Whose cron text it is. Sunday is 0 or 7 in `unix` and `spring`, and 1 in `quartz` and `aws`. In `spring` both day
 * fields must match. In `aws` the minute is first and the year last. `systemd` is the text of `OnCalendar=`.
 */
export type Dialect = 'unix' | 'quartz' | 'spring' | 'aws' | 'systemd';

/** How weekdays are numbered. */
export type Numbering = 'unix' | 'quartz';

export interface FieldTexts {
  readonly second: string;
  readonly minute: string;
  readonly hour: string;
  readonly monthDay: string;
  readonly month: string;
  readonly weekday: string;
  readonly year: string;
}

/** A parsed expression. Its parts are shared with every other expression that has the same text for them. */
export interface Pattern {
  readonly seconds: ValueSet;
  readonly minutes: ValueSet;
  readonly hours: ValueSet;
  readonly dates: DatePattern;
}

/** The days that an expression matches. Expressions mostly differ in their times, so these are shared as a whole. */
export interface DatePattern {
  readonly monthDays: DaySet;
  readonly months: ValueSet;
  readonly weekdays: DaySet;
  readonly years: YearSet;
  /** Whether a day needs only one of the two day fields. */
  readonly eitherDay: boolean;
}

const CACHED_FIELDS = 2048;
const seconds = /* @__PURE__ */ new BoundedCache(CACHED_FIELDS, (field) => new ValueSet(SECONDS, field));
const minutes = /* @__PURE__ */ new BoundedCache(CACHED_FIELDS, (field) => new ValueSet(MINUTES, field));
const hours = /* @__PURE__ */ new BoundedCache(CACHED_FIELDS, (field) => new ValueSet(HOURS, field));
const months = /* @__PURE__ */ new BoundedCache(CACHED_FIELDS, (field) => new ValueSet(MONTHS, field));
const years = /* @__PURE__ */ new BoundedCache(CACHED_FIELDS, (field) => new YearSet(field));
const monthDays = /* @__PURE__ */ new BoundedCache(CACHED_FIELDS, (field) => new DaySet(field, readMonthDayTerm));
const weekdays = {
  unix: /* @__PURE__ */ new BoundedCache(
    CACHED_FIELDS,
    (field) => new DaySet(field, (term) => readWeekdayTerm(WEEKDAYS, term)),
  ),
  quartz: /* @__PURE__ */ new BoundedCache(
    CACHED_FIELDS,
    (field) => new DaySet(field, (term) => readWeekdayTerm(QUARTZ_WEEKDAYS, term)),
  ),
};

/** The matching days in a month of this length and first weekday. Bit 0 is the first. */
export function matchingDays(dates: DatePattern, length: number, firstWeekday: number): number {
  const shape = monthShape(length, firstWeekday);
  const byDate = dates.monthDays.bitsFor(shape);
  const byWeekday = dates.weekdays.bitsFor(shape);
  return dates.eitherDay ? byDate | byWeekday : byDate & byWeekday;
}

function matchesInSomeYear(dates: DatePattern): boolean {
  for (let month = dates.months.first; month !== NONE; month = dates.months.from(month + 1)) {
    // A common year and a leap year.
    for (let length = monthLength(2001, month); length <= monthLength(2004, month); length++) {
      for (let weekday = 0; weekday < 7; weekday++) if (matchingDays(dates, length, weekday) !== 0) return true;
    }
  }
  return false;
}

function buildDates(texts: FieldTexts, dayRule: DayRule, numbering: Numbering): DatePattern {
  const byDate = monthDays.get(texts.monthDay);
  const byWeekday = weekdays[numbering].get(texts.weekday);
  const dates: DatePattern = {
    monthDays: byDate,
    months: months.get(texts.month),
    weekdays: byWeekday,
    years: years.get(texts.year),
    eitherDay: dayRule === 'or' && byDate.isRestricted && byWeekday.isRestricted,
  };
  if (matchesInSomeYear(dates)) return dates;
  const weekday = byWeekday.isRestricted ? ` and day of week ${show(texts.weekday)}` : '';
  throw new InvalidExpressionError(
    `no date in any year has day of month ${show(texts.monthDay)}${weekday} in month ${show(texts.month)}. ` +
      "Choose a day that the month has, or L for a month's last day.",
  );
}

function dateCache(dayRule: DayRule, numbering: Numbering): BoundedCache<DatePattern, FieldTexts> {
  return new BoundedCache(CACHED_FIELDS, (_key, texts) => buildDates(texts, dayRule, numbering));
}

const datePatterns = {
  unix: { or: /* @__PURE__ */ dateCache('or', 'unix'), and: /* @__PURE__ */ dateCache('and', 'unix') },
  quartz: { or: /* @__PURE__ */ dateCache('or', 'quartz'), and: /* @__PURE__ */ dateCache('and', 'quartz') },
};

export function buildPattern(texts: FieldTexts, dayRule: DayRule, numbering: Numbering): Pattern {
  const key = `${texts.monthDay};${texts.month};${texts.weekday};${texts.year}`;
  return {
    seconds: seconds.get(texts.second),
    minutes: minutes.get(texts.minute),
    hours: hours.get(texts.hour),
    dates: datePatterns[numbering][dayRule].get(key, texts),
  };
}

export function anyTimeAtSeconds(field: string): Pick<Pattern, 'seconds' | 'minutes' | 'hours'> {
  return { seconds: seconds.get(field), minutes: minutes.get('*'), hours: hours.get('*') };
}

const datesOrLast = /* @__PURE__ */ new BoundedCache(
  3,
  (field) => new DaySet(field, () => [{ type: 'dateOrLast', day: Number(field) }]),
);

/** The pattern on one day of each month, or on the last day of a month that is too short. No expression says that. */
export function onDateOrLast(pattern: Pattern, day: number): Pattern {
  const byDate = (day > 28 ? datesOrLast : monthDays).get(String(day));
  return { ...pattern, dates: { ...pattern.dates, monthDays: byDate } };
}
