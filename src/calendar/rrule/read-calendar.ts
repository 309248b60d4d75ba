// iCalendar text to a calendar, in two steps, so that a caller can see what the second would cost.
import { withCure } from '../../errors/cure.js';
import { InvalidExpressionError } from '../../errors/errors.js';
import type { Instant } from '../../time/instant.js';
import { type Start, toStart } from '../../time/local-time.js';
import { SECOND } from '../../time/units.js';
import { instantOf } from '../../time/wall.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { Calendar } from './calendar.js';
import { type CalendarLines, readCalendarLines, writeCalendarLines } from './content-lines.js';
import { type EventTimes, inEvent, readEventTimes } from './event-times.js';
import { type Recurrence, recurrenceOf } from './recurrence.js';
import { type EventFilter, selectEvents } from './select-events.js';
import { ZoneIds } from './zone-ids.js';

export interface CalendarText extends CalendarLines {
  /** For each of the events. */
  readonly times: readonly EventTimes[];
  /** Text that reads the same with no filter. */
  readonly stored: string;
}

export interface BuiltCalendar {
  readonly calendar: Calendar;
  /** The zone of floating times and of a zone that is only spelled out, if the text has either. */
  readonly defaultZone: Zone | null;
  /** The start that the option gave, if the text lacks one. */
  readonly givenStart: Start | null;
}

export function readCalendarText(text: string, filter?: EventFilter): CalendarText {
  const all = readCalendarLines(text);
  const events = selectEvents(all.events, filter);
  const times = events.map(readEventTimes);
  if (events.length > 1 || all.events.length > 1) {
    const lacking = events[times.findIndex(({ start }) => start === null)];
    if (lacking) inEvent(lacking, noStart);
  }
  // The rest of an export is private, or changes each time, which would make a stored job's policy seem new.
  const withoutTexts = events.map((event) => event.filter(({ name }) => name !== 'SUMMARY'));
  const stored = all.events.length === 1 && !filter ? text : writeCalendarLines({ ...all, events: withoutTexts });
  return { ...all, events, times, stored };
}

function noStart(): never {
  const error = new InvalidExpressionError(
    'it has no start, from which a rule takes its time of day and counts its INTERVAL and COUNT. ' +
      'Put a line such as "DTSTART:20270305T090000" before it, or give the option from.',
  );
  throw withCure(error, 'from', 'the option from');
}

function startFrom(from: Instant | undefined, zone: Zone): Start {
  const { time, wall } = toStart('from', from ?? noStart(), zone);
  return { time: Math.floor(time / SECOND) * SECOND, wall: Math.floor(wall / SECOND) * SECOND };
}

function checkHasTime(calendar: Calendar): void {
  const hasTime = (event: Recurrence): boolean =>
    event.listed().length > 0 || event.after(event.start.time - 1) < Infinity;
  if (calendar.events.some(hasTime)) return;
  const [{ added, series, start }] = calendar.events;
  const endsFirst = added.length === 0 && series.every(({ slots }) => slots.after(start.time - 1) === null);
  throw new InvalidExpressionError(
    `it can never match: ${endsFirst ? 'its UNTIL is before its first time' : 'EXDATE leaves out all of its times'}.`,
  );
}

export function buildCalendar(
  text: CalendarText,
  timeZone: string | undefined,
  from: Instant | undefined,
): BuiltCalendar {
  const { times, events, calendarZone } = text;
  const zones = new ZoneIds(text.spelledOutZones, timeZone);
  const defaultZone = (): Zone =>
    timeZone === undefined && calendarZone !== undefined ? zones.get(calendarZone) : toZone(timeZone);
  const recurrences = times.map((event, index) => {
    const written = event.start;
    const zone = typeof written?.zoneId === 'string' ? zones.get(written.zoneId) : defaultZone();
    const start = written ? { time: instantOf(zone, written.wall), wall: written.wall } : startFrom(from, zone);
    return inEvent(events[index] ?? [], () => recurrenceOf(event, start, zone, zones));
  });
  const calendar = new Calendar(recurrences as [Recurrence]);
  checkHasTime(calendar);
  const usesDefault = zones.usesOption || times.some(({ start }) => !start?.zoneId);
  return {
    calendar,
    defaultZone: usesDefault ? defaultZone() : null,
    givenStart: times[0]?.start ? null : calendar.events[0].start,
  };
}
