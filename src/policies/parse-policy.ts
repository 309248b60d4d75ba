import { kindOfText } from '../calendar/text-kind.js';
import { checkString } from '../calendar/syntax.js';
import { checkOptions } from '../errors/checks.js';
import { toInterval } from '../time/duration.js';
import { checkZoneName } from '../time/zone-names.js';
import type { Schedule } from './built-in.js';
import { at } from './schedules/at.js';
import { CalendarTriggerPolicy } from './schedules/calendar-trigger-policy.js';
import { cron, CRON_OPTION_NAMES, type CronOptions } from './schedules/cron.js';
import { every } from './schedules/every.js';
import { rrule, type RRuleOptions } from './schedules/rrule.js';

/** The options of `cron` and `rrule`. Those that do not apply to the text are ignored. */
export interface ParseOptions extends CronOptions, RRuleOptions {}

export const PARSE_OPTION_NAMES = [...CRON_OPTION_NAMES, 'from'];

/**
 * Reads a schedule from text of any kind: cron, `m;h;dom;mon;year;dow`, AWS's `cron(…)`, `rate(…)` and `at(…)`,
 * `@every 5m`, an RRULE, or one date and time.
 */
export function parsePolicy(text: string, options: ParseOptions = {}): Schedule {
  checkOptions('parsePolicy', options, PARSE_OPTION_NAMES);
  const { from, ...cronOptions } = options;
  const timeZone = checkZoneName(options.timeZone);
  const { kind, argument } = kindOfText(checkString(text));
  switch (kind) {
    case 'rrule':
      return rrule(text, { timeZone, from });
    case 'interval':
      return every(toInterval('The interval', argument), { timeZone, from });
    case 'awsAt':
      return at(argument, { timeZone: timeZone ?? 'UTC' });
    case 'date':
      return at(argument, { timeZone });
    case 'calendar':
      return new CalendarTriggerPolicy(text, { timeZone, dayRule: options.dayRule });
    case 'cron':
      return cron(text, cronOptions);
  }
}
