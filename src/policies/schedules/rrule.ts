import { withCureOf } from '../../errors/cure.js';
import type { Calendar } from '../../calendar/rrule/calendar.js';
import { describeCalendar } from '../../calendar/rrule/describe-recurrence.js';
import {
  buildCalendar,
  type BuiltCalendar,
  type CalendarText,
  readCalendarText,
} from '../../calendar/rrule/read-calendar.js';
import type { CalendarEvent } from '../../calendar/rrule/select-events.js';
import { checkString } from '../../calendar/syntax.js';
import { checkFunction, checkOptions } from '../../errors/checks.js';
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import type { Instant } from '../../time/instant.js';
import { startText } from '../../time/local-time.js';
import { checkZoneName } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { Schedule } from '../built-in.js';
import type { PolicyData } from '../json/plain-data.js';

export interface RRuleOptions {
  /** The zone of `from`, of a `DTSTART` that has no `TZID` or `Z`, and of a `TZID` that is only spelled out. */
  timeZone?: string;
  /** Stands in for a missing `DTSTART`. */
  from?: Instant;
  /** Is given each event. Only those for which it is true are read and stored. */
  filter?: (event: CalendarEvent) => unknown;
}

export const MAX_CALENDAR_LENGTH = 2 ** 20;

class RRuleSchedule extends Schedule {
  readonly #text: string;
  readonly #built: BuiltCalendar;

  constructor(text: string, built: BuiltCalendar) {
    super();
    this.#text = text;
    this.#built = built;
  }

  get calendar(): Calendar {
    return this.#built.calendar;
  }

  get zone(): Zone {
    return this.calendar.zone;
  }

  get timeZone(): string {
    return this.zone.name;
  }

  find(time: number): number | null {
    const slot = this.calendar.starts.after(time);
    return slot === Infinity ? null : slot;
  }

  describe(): string {
    return describeCalendar(this.calendar);
  }

  toJSON(): PolicyData {
    const { givenStart, defaultZone } = this.#built;
    return {
      rrule: this.#text,
      ...(givenStart && { from: startText(givenStart, this.zone) }),
      ...(defaultZone && { timeZone: defaultZone.name }),
    };
  }
}

/** @param check - May refuse the text, before the work of building it is done. */
export function readRRule(text: string, options: RRuleOptions, check?: (read: CalendarText) => void): Schedule {
  try {
    const read = readCalendarText(text, options.filter);
    check?.(read);
    return new RRuleSchedule(read.stored, buildCalendar(read, options.timeZone, options.from));
  } catch (error) {
    if (!(error instanceof InvalidExpressionError)) throw error;
    const what = /^\s*BEGIN:VCALENDAR/i.test(text) ? 'calendar' : `rule ${show(text.trim())}`;
    throw withCureOf(error, new InvalidExpressionError(`Invalid ${what}: ${error.message}`));
  }
}

/** iCalendar text (RFC 5545) as a schedule: the lines `DTSTART`, `RRULE`, `RDATE` and `EXDATE`, or a whole calendar. */
export function rrule(text: string, options: RRuleOptions = {}): Schedule {
  checkOptions('rrule', options, ['timeZone', 'from', 'filter']);
  checkZoneName(options.timeZone);
  if (options.filter !== undefined) checkFunction('filter', options.filter);
  if (checkString(text).length > MAX_CALENDAR_LENGTH)
    throw new InvalidExpressionError(`The calendar has ${text.length} characters; the limit is 1 MB.`);
  return readRRule(text, options);
}
