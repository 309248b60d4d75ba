import { needsDayRule } from '../../calendar/cron-text.js';
import type { DayRule, Dialect } from '../../calendar/pattern.js';
import { parseCron } from '../../calendar/syntax.js';
import { checkChoice, checkOptions } from '../../errors/checks.js';
import { InvalidTimeZoneError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { type CalendarOptions, readDayRule } from './calendar-trigger-policy.js';
import { PatternSchedule } from './pattern-schedule.js';
import type { PolicyData } from '../json/plain-data.js';

export interface CronOptions extends CalendarOptions {
  /**
   * With both day fields restricted, `'or'` needs one to match and `'and'` needs both. Five plain fields default to
   * `'or'`. It must be given for 6 or 7 fields, or a day field that starts with `*`, where systems disagree.
   */
  dayRule?: DayRule;
  /** How weekdays are numbered: Sunday is 0 or 7 in `'unix'`, and 1 in `'quartz'`. */
  dialect?: Dialect;
}

const OPTION_NAMES = ['timeZone', 'dayRule', 'dialect'];
export const DIALECTS = ['unix', 'quartz'] as const;

function agreedZone(prefix: string | undefined, option: string | undefined): Zone {
  const zone = toZone(option === undefined ? prefix : option);
  if (prefix === undefined || toZone(prefix).id === zone.id) return zone;
  throw new InvalidTimeZoneError(
    `The expression's TZ= prefix says ${show(prefix)} but timeZone says ${show(option)}. Remove one of them.`,
  );
}

// Few schedules have one, and only `toJSON` needs it, so it does not get a field in each.
const givenDialects = new WeakMap<CronSchedule, Dialect>();

/** What `cron` returns. */
export class CronSchedule extends PatternSchedule {
  readonly #expression: string;

  /** @internal */
  constructor(expression: string, options: CronOptions) {
    checkOptions('cron', options, OPTION_NAMES);
    const dialect = options.dialect === undefined ? undefined : checkChoice('dialect', options.dialect, DIALECTS);
    const { pattern, zoneName } = parseCron(expression, readDayRule(options), dialect);
    super(pattern, agreedZone(zoneName, options.timeZone));
    this.#expression = expression;
    if (dialect) givenDialects.set(this, dialect);
  }

  get expression(): string {
    return this.#expression;
  }

  toJSON(): PolicyData {
    const dialect = givenDialects.get(this);
    const saysOr = this.pattern.dates.eitherDay && needsDayRule(this.#expression);
    return {
      cron: this.#expression,
      ...this.optionData,
      ...(saysOr && { dayRule: 'or' }),
      ...(dialect && { dialect }),
    };
  }
}

/** A calendar schedule in cron's field order: 5 fields, 6 (seconds first), 7 (year last), or a macro such as `@daily`. */
export function cron(expression: string, options: CronOptions = {}): CronSchedule {
  return new CronSchedule(expression, options);
}
