// Which events of a calendar count. An edited occurrence becomes an EXDATE of its series, and an event of its own.
import { InvalidArgumentError, InvalidExpressionError } from '../../errors/errors.js';
import { groupBy } from '../../time/maps.js';
import { DAY } from '../../time/units.js';
import { type ContentLine, type EventLines, linesNamed, unescaped, valueOf } from './content-lines.js';
import { inEvent, lengthOf } from './event-times.js';

/** What an event says of itself. A text that it lacks is empty. */
export interface CalendarEvent {
  readonly summary: string;
  readonly description: string;
  readonly categories: readonly string[];
}

export type EventFilter = (event: CalendarEvent) => unknown;

const SEVERAL_A_DAY = /SECOND|MINUTE|HOUR/i;
const OF_OCCURRENCE = ['DTSTART', 'DTEND', 'DURATION', 'SUMMARY'];
const OF_SERIES = [...OF_OCCURRENCE, 'RRULE', 'RDATE', 'EXDATE', 'EXRULE'];

function textsOf(event: EventLines): CalendarEvent {
  return {
    summary: unescaped(valueOf(event, 'SUMMARY') ?? ''),
    description: unescaped(valueOf(event, 'DESCRIPTION') ?? ''),
    categories: linesNamed(event, 'CATEGORIES')
      .flatMap(({ value }) => value.split(/(?<!\\),/))
      .map((category) => unescaped(category).trim()),
  };
}

const originalTime = (event: EventLines): ContentLine | undefined => linesNamed(event, 'RECURRENCE-ID')[0];

/** An export may hold earlier versions of an event. */
function newest(versions: readonly EventLines[]): EventLines[] {
  const sequenceOf = (event: EventLines): number => Number(valueOf(event, 'SEQUENCE')) || 0;
  const highest = versions.reduce((most, event) => Math.max(most, sequenceOf(event)), -Infinity);
  return versions.filter((event) => sequenceOf(event) === highest);
}

const isCancelled = (event: EventLines): boolean => valueOf(event, 'STATUS')?.toUpperCase() === 'CANCELLED';

const only = (names: readonly string[], event: EventLines): EventLines =>
  event.filter(({ name }) => names.includes(name));

function passes(filter: EventFilter, event: EventLines): boolean {
  const answer = filter(textsOf(event));
  if (answer instanceof Promise) throw new InvalidArgumentError('filter must answer at once, and not with a promise.');
  return Boolean(answer);
}

/** Some exports name an occurrence by the midnight of its day. That is beyond doubt if the series has one a day at most. */
function asExclusion(original: ContentLine, series: EventLines): ContentLine {
  const [start] = linesNamed(series, 'DTSTART');
  const isInSameZone = start?.parameters.get('TZID') === original.parameters.get('TZID') && !start?.value.endsWith('Z');
  const isDaily = !series.some(
    ({ name, value }) => name === 'RDATE' || (name === 'RRULE' && SEVERAL_A_DAY.test(value)),
  );
  return {
    ...original,
    name: 'EXDATE',
    value: isInSameZone && isDaily ? original.value.replace(/T000000$/, '') : original.value,
  };
}

/** @param related - The events that share a UID. */
function selectRelated(related: readonly EventLines[], filter: EventFilter | undefined): EventLines[] {
  const current = [...groupBy(related, (event) => originalTime(event)?.value).values()].flatMap(newest);
  const series = current.filter((event) => !originalTime(event));
  const edited = current.filter(originalTime);
  if (series.length > 0 && series.every(isCancelled)) return [];
  if (series.length > 1 && edited.length > 0)
    throw new InvalidExpressionError('two events share the UID of an edited occurrence, so its series is unknown.');

  const isKept = (event: EventLines): boolean => !isCancelled(event) && (!filter || passes(filter, event));
  // An edited occurrence need not repeat the texts of its series.
  const inherited = only(['SUMMARY', 'DESCRIPTION', 'CATEGORIES'], series[0] ?? []);
  const withTexts = (event: EventLines): EventLines => [
    ...event,
    ...inherited.filter(({ name }) => valueOf(event, name) === undefined),
  ];
  const originals = edited.flatMap((event) => originalTime(event) ?? []);
  const kept = [
    ...series
      .filter(isKept)
      .map((event) => [...only(OF_SERIES, event), ...originals.map((line) => asExclusion(line, event))]),
    ...edited
      .filter((event) => isKept(filter ? withTexts(event) : event))
      .map((event) => asOwnEvent(event, series[0] ?? [])),
  ];
  if (kept.length > 0 && originals.some(({ parameters }) => parameters.has('RANGE'))) {
    throw new InvalidExpressionError(
      'RECURRENCE-ID with RANGE is not supported. End the series with UNTIL, and write the rest as an event of its own.',
    );
  }
  return kept;
}

/** With no DTSTART, it keeps its time. With no end, it keeps its length. */
function asOwnEvent(edited: EventLines, series: EventLines): EventLines {
  // The two may be in different zones, so a few hours prove nothing.
  if (lengthOf(edited) < -2 * DAY)
    throw new InvalidExpressionError(
      'a moved occurrence ends days before it starts, so its new time is in doubt. Mend its DTSTART or DTEND.',
    );
  const start = valueOf(edited, 'DTSTART') === undefined ? linesNamed(edited, 'RECURRENCE-ID') : [];
  const length = only(['DTEND', 'DURATION'], edited).length === 0 ? lengthOf(series) : 0;
  const duration =
    length >= DAY
      ? [{ name: 'DURATION', parameters: new Map<string, string>(), value: `P${Math.floor(length / DAY)}D` }]
      : [];
  return [...start.map((line) => ({ ...line, name: 'DTSTART' })), ...only(OF_OCCURRENCE, edited), ...duration];
}

/** Each event that is given has only its SUMMARY and the lines that say when it is. */
export function selectEvents(events: readonly EventLines[], filter: EventFilter | undefined): EventLines[] {
  // Events with no UID are related only if one of them is an edited occurrence.
  const hasEdits = events.some((event) => originalTime(event) && valueOf(event, 'UID') === undefined);
  const keyOf = (event: EventLines): unknown => valueOf(event, 'UID') ?? (hasEdits ? '' : event);
  const selected = [...groupBy(events, keyOf).values()].flatMap((related) =>
    inEvent(related[0] ?? [], () => selectRelated(related, filter)),
  );
  if (selected.length > 0) return selected;
  if (events.every(isCancelled) || !filter)
    throw new InvalidExpressionError(
      'every event in it is cancelled. To run one all the same, remove its STATUS line.',
    );
  throw new InvalidExpressionError('the filter keeps none of its events.');
}
