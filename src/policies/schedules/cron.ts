import { needsDayRule } from '../../calendar/cron-text.js';
import type { DayRule, Dialect } from '../../calendar/pattern.js';
import { parseCron } from '../../calendar/syntax.js';
import { checkChoice, checkName, checkOptions } from '../../errors/checks.js';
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
  /** Whose cron text it is. That decides how weekdays are numbered and, for `'aws'`, the order of the fields. */
  dialect?: Dialect;
  /** What `H` is hashed from, such as the name of the job. */
  key?: string;
}

export const CRON_OPTION_NAMES = ['timeZone', 'dayRule', 'dialect', 'key'];
export const DIALECTS = ['unix', 'quartz', 'spring', 'aws', 'systemd'] as const;

function agreedZone(prefix: string | undefined, option: string | undefined): Zone {
  const zone = toZone(option === undefined ? prefix : option);
  if (prefix === undefined || toZone(prefix).id === zone.id) return zone;
  throw new InvalidTimeZoneError(
    `The expression's TZ= prefix says ${show(prefix)} but timeZone says ${show(option)}. Remove one of them.`,
  );
}

// Few schedules have these, and only `toJSON` needs them, so they do not get a field in each.
const rareOptions = new WeakMap<CronSchedule, Pick<CronOptions, 'dialect' | 'key'>>();

/** What `cron` returns. */
export class CronSchedule extends PatternSchedule {
  readonly #expression: string;

  /** @internal */
  constructor(expression: string, options: CronOptions) {
    checkOptions('cron', options, CRON_OPTION_NAMES);
    const dialect = options.dialect === undefined ? undefined : checkChoice('dialect', options.dialect, DIALECTS);
    const key = options.key === undefined ? undefined : checkName('key', options.key);
    const { pattern, zoneName, isAws, usesKey } = parseCron(expression, {
      dayRule: readDayRule(options),
      dialect,
      key,
    });
    // systemd's text may end in a zone, for which the option is only a default.
    const option = dialect === 'systemd' ? (zoneName ?? options.timeZone) : options.timeZone;
    super(pattern, agreedZone(zoneName, isAws && zoneName === undefined ? (option ?? 'UTC') : option));
    this.#expression = expression;
    if (dialect || usesKey) rareOptions.set(this, { ...(dialect && { dialect }), ...(usesKey && { key }) });
  }

  get expression(): string {
    return this.#expression;
  }

  toJSON(): PolicyData {
    const rare = rareOptions.get(this);
    const saysOr = this.pattern.dates.eitherDay && needsDayRule(this.#expression, rare?.dialect);
    return {
      cron: this.#expression,
      ...this.optionData,
      ...(saysOr && { dayRule: 'or' }),
      ...rare,
    };
  }
}

/**
 * A calendar schedule in cron's field order: 5 fields, 6 (seconds first), 7 (year last), a macro such as `@daily`, or
 * AWS's `cron(…)`.
 */
export function cron(expression: string, options: CronOptions = {}): CronSchedule {
  return new CronSchedule(expression, options);
}
