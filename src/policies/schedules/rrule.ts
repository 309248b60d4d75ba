import { describeRecurrence } from '../../calendar/rrule/describe-recurrence.js';
import { readRecurrenceText, Recurrence } from '../../calendar/rrule/recurrence.js';
import { checkString } from '../../calendar/syntax.js';
import { checkOptions } from '../../errors/checks.js';
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import type { Instant } from '../../time/instant.js';
import { type Start, startText, toStart } from '../../time/local-time.js';
import { SECOND } from '../../time/units.js';
import { instantOf } from '../../time/wall.js';
import { checkZoneName, toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { Schedule } from '../built-in.js';
import type { PolicyData } from '../json/plain-data.js';

export interface RRuleOptions {
  /** The zone of a `DTSTART` that has no `TZID` or `Z`, and of `from`. The default is the host's zone. */
  timeZone?: string;
  /** Stands in for a missing `DTSTART`. */
  from?: Instant;
}

const MAX_LENGTH = 100_000;

function startFrom(from: Instant | undefined, zone: Zone): Start {
  if (from === undefined) {
    throw new InvalidExpressionError(
      'it has no start, from which a rule takes its time of day and counts its INTERVAL and COUNT. ' +
        'Put a line such as "DTSTART:20270305T090000" before it, or give the option from.',
    );
  }
  const { time, wall } = toStart('from', from, zone);
  return { time: Math.floor(time / SECOND) * SECOND, wall: Math.floor(wall / SECOND) * SECOND };
}

class RRuleSchedule extends Schedule {
  readonly #text: string;
  readonly #recurrence: Recurrence;
  readonly #hasStart: boolean;
  readonly #isFloating: boolean;

  constructor(text: string, { timeZone, from }: RRuleOptions) {
    super();
    const read = readRecurrenceText(text);
    const zone = read.start?.zone ?? toZone(timeZone ?? read.calendarZone);
    const start = read.start
      ? { time: instantOf(zone, read.start.wall), wall: read.start.wall }
      : startFrom(from, zone);
    this.#text = text;
    this.#recurrence = new Recurrence(read, start, zone);
    this.#hasStart = read.start !== null;
    this.#isFloating = !read.start?.zone;
  }

  get zone(): Zone {
    return this.#recurrence.zone;
  }

  get timeZone(): string {
    return this.zone.name;
  }

  find(time: number): number | null {
    return this.#recurrence.after(time);
  }

  describe(): string {
    return `${describeRecurrence(this.#recurrence)} (${this.timeZone})`;
  }

  toJSON(): PolicyData {
    return {
      rrule: this.#text,
      ...(!this.#hasStart && { from: startText(this.#recurrence.start, this.zone) }),
      ...(this.#isFloating && { timeZone: this.timeZone }),
    };
  }
}

/** An iCalendar recurrence (RFC 5545) as a schedule: the lines `DTSTART`, `RRULE`, `RDATE` and `EXDATE`, or a whole event. */
export function rrule(text: string, options: RRuleOptions = {}): Schedule {
  checkOptions('rrule', options, ['timeZone', 'from']);
  checkZoneName(options.timeZone);
  if (checkString(text).length > MAX_LENGTH)
    throw new InvalidExpressionError(`The rule has ${text.length} characters; the limit is 100,000.`);
  try {
    return new RRuleSchedule(text, options);
  } catch (error) {
    if (!(error instanceof InvalidExpressionError)) throw error;
    throw new InvalidExpressionError(`Invalid rule ${show(text.trim())}: ${error.message}`);
  }
}
