import { withCure } from '../errors/cure.js';
import { InvalidExpressionError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { ordinal } from './english.js';
import { WEEKDAY_NAMES } from './field-kinds.js';
import type { DatePattern, FieldTexts, Pattern } from './pattern.js';

/** Which week of the month the dates are, if they are exactly one: 1 for `1-7`, up to 5 for `29-31`. */
function weekOfMonth({ monthDays: { terms } }: DatePattern): number | null {
  const weeks = new Set(
    terms.map((term) => (term.type === 'date' && !term.nearestWeekday ? Math.ceil(term.day / 7) : 0)),
  );
  const [week = 0] = weeks;
  return weeks.size === 1 && week > 0 && terms.length === (week === 5 ? 3 : 7) ? week : null;
}

/** `1-7` with `MON` is how systems that have no `#` say "the first Monday". */
export function nthWeekdayAdvice(dates: DatePattern): string {
  const week = weekOfMonth(dates);
  const [term, other] = dates.weekdays.terms;
  if (week === null || term?.type !== 'weekday' || other !== undefined) return '';
  const name = WEEKDAY_NAMES[term.weekday] ?? '';
  const nth = `${name.slice(0, 3).toUpperCase()}#${week}`;
  return ` For the ${ordinal(week)} ${name} of the month you can instead write * for the day of month and ${nth} for the day of week.`;
}

/** Why text that needs a `dayRule` is refused, and each way to mend it. */
export function dayRuleError({ monthDay, weekday }: FieldTexts, pattern: Pattern): InvalidExpressionError {
  const cure =
    "Give cron the option dayRule: 'and' if a day must match both, as in Spring, Azure, Jenkins and Vixie cron, " +
    "or dayRule: 'or' if one is enough";
  const error = new InvalidExpressionError(
    `it restricts both the day of month (${show(monthDay)}) and the day of week (${show(weekday)}), and systems ` +
      `disagree on what that means. ${cure}.${nthWeekdayAdvice(pattern.dates)}`,
  );
  return withCure(error, 'dayRule', cure);
}
