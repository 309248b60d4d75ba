import { refuseEverydayText } from '../calendar/everyday-text.js';
import { checkCost } from '../calendar/rrule/calendar-cost.js';
import { checkString } from '../calendar/syntax.js';
import { kindOfText } from '../calendar/text-kind.js';
import { checkOptions } from '../errors/checks.js';
import { InvalidExpressionError } from '../errors/errors.js';
import { type Duration, toInterval } from '../time/duration.js';
import { checkZoneName, toZone } from '../time/zone-names.js';
import type { Schedule } from './built-in.js';
import { checkMinInterval } from './min-interval.js';
import { at } from './schedules/at.js';
import { CalendarTriggerPolicy } from './schedules/calendar-trigger-policy.js';
import { cron, CRON_OPTION_NAMES, type CronOptions } from './schedules/cron.js';
import { every } from './schedules/every.js';
import { readRRule, type RRuleOptions } from './schedules/rrule.js';

/** The options of `cron` and `rrule`. Those that do not apply to the text are ignored. */
export interface ParseOptions extends CronOptions, Omit<RRuleOptions, 'filter'> {
  /** Refuses text that has two slots closer than this on the wall clock. */
  minInterval?: Duration;
}

export const PARSE_OPTION_NAMES = [...CRON_OPTION_NAMES, 'from', 'minInterval'];

const MAX_CALENDAR_LENGTH = 100_000;
const MAX_LENGTH = 1000;

function read(text: string, { from, timeZone, dayRule, dialect, key, minInterval }: ParseOptions): Schedule {
  const { kind, argument } = kindOfText(text.slice(0, MAX_CALENDAR_LENGTH));
  if (text.length > (kind === 'rrule' ? MAX_CALENDAR_LENGTH : MAX_LENGTH)) {
    throw new InvalidExpressionError(
      `The text has ${text.length} characters; the limit is 1,000, or 100,000 for iCalendar text.`,
    );
  }
  if ((kind === 'cron' || kind === 'systemd') && dialect === undefined) refuseEverydayText(argument);
  const cronOptions = { timeZone, dayRule, dialect, key };
  switch (kind) {
    case 'rrule':
      return readRRule(text, { timeZone, from }, ({ times }) => {
        checkCost(times, minInterval !== undefined);
      });
    case 'interval':
      return every(toInterval('The interval', argument), { timeZone, from });
    case 'awsAt':
      return at(argument, { timeZone: timeZone ?? 'UTC' });
    case 'date':
      return dialect === 'systemd' && !/T/i.test(text) ? cron(text, cronOptions) : at(argument, { timeZone });
    case 'calendar':
      return new CalendarTriggerPolicy(text, { timeZone, dayRule });
    case 'systemd':
      return cron(text, { timeZone, dialect: 'systemd' });
    case 'cron':
      return cron(text, cronOptions);
  }
}

/**
 * Reads a schedule from text of any kind: cron, `m;h;dom;mon;year;dow`, AWS's `cron(…)`, `rate(…)` and `at(…)`,
 * `@every 5m`, systemd's `OnCalendar`, an RRULE, or one date and time. It refuses text that would be slow to work out.
 */
export function parsePolicy(text: string, options: ParseOptions = {}): Schedule {
  checkOptions('parsePolicy', options, PARSE_OPTION_NAMES);
  const timeZone = checkZoneName(options.timeZone);
  const least = options.minInterval === undefined ? null : toInterval('minInterval', options.minInterval);
  const schedule = read(checkString(text), options);
  if (least !== null) checkMinInterval(schedule, least, toZone(timeZone ?? 'UTC'));
  return schedule;
}
