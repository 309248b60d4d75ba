// iCalendar text (RFC 5545, section 3.1) to the lines of its events, and back.
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { suggest } from '../../errors/suggest.js';

export interface ContentLine {
  /** In upper case, as are the keys of `parameters`. */
  readonly name: string;
  readonly parameters: ReadonlyMap<string, string>;
  readonly value: string;
}

export type EventLines = readonly ContentLine[];

export interface CalendarLines {
  /** Lines that stand outside any block count as one event. */
  readonly events: readonly EventLines[];
  /** What Google Calendar and Apple's say that an all-day event's dates are in. */
  readonly calendarZone: string | undefined;
  /** The TZID of each VTIMEZONE block. */
  readonly spelledOutZones: ReadonlySet<string>;
}

const RECURRENCE_LINES = ['DTSTART', 'RRULE', 'RDATE', 'EXDATE'];
/** The other properties of an event. */
const KNOWN =
  /^(?:X-.*|ATTACH|ATTENDEE|CATEGORIES|CLASS|COMMENT|CONTACT|CREATED|DESCRIPTION|DTEND|DTSTAMP|DUE|DURATION|EXRULE|GEO|LAST-MODIFIED|LOCATION|ORGANIZER|PRIORITY|RECURRENCE-ID|RELATED-TO|RESOURCES|SEQUENCE|STATUS|SUMMARY|TRANSP|UID|URL)$/;

const LINE = /^([\w-]+)((?:;[\w-]+=(?:"[^"]*"|[^";:])*)*):(.*)$/s;
const PARAMETER = /;([\w-]+)=((?:"[^"]*"|[^";])*)/g;
const NO_PARAMETERS: ContentLine['parameters'] = /* @__PURE__ */ new Map();
const BARE_RULE = /^[A-Z]+\s*=/i;
const END_INDENT = /^[ \t]*(?=END:V[A-Z]+[ \t]*$)/gim;
// Typed text may be indented, or be on one line, as a command's argument or a form's field is.
const BEFORE_TYPED_LINE =
  /(?:\s|\\r|\\n)(?=(?:DTSTART|RRULE|RDATE|EXDATE|EXRULE)[:;])|(?<=[\dZ](?:\s{1,80}|\\n))(?=(?:[A-Z]{1,12}=[^;\s]{1,200};){0,13}FREQ=)/gi;

function unfold(given: string): string[] {
  const text = given.replace(/\r\n?/g, '\n');
  // An export starts each line at the margin. Text in a program has the same indent on each, except perhaps the first.
  // Only the last END is sure to be no folded part of a description.
  const indent = text.match(END_INDENT)?.at(-1);
  const lines =
    indent === undefined
      ? text.split(BEFORE_TYPED_LINE).map((part) => part.replace(/(?:\\r)?(?:\\n)?$/, ''))
      : [text.replaceAll(`\n${indent}`, '\n')];
  return lines
    .flatMap((part) => part.replace(/\n[ \t]/g, '').split('\n'))
    .map((line) => line.trim())
    .filter((line) => line !== '');
}

function readParameters(text: string): ContentLine['parameters'] {
  if (text === '') return NO_PARAMETERS;
  const parameters = new Map<string, string>();
  for (const [, key = '', value = ''] of text.matchAll(PARAMETER))
    parameters.set(key.toUpperCase(), value.replaceAll('"', '').trim());
  return parameters;
}

function readLine(line: string): ContentLine {
  const [, name, parameters = '', value = ''] = LINE.exec(BARE_RULE.test(line) ? `RRULE:${line}` : line) ?? [];
  if (name === undefined && /\.ics$/i.test(line))
    throw new InvalidExpressionError('it is the name of a file. Read the file, and pass its text.');
  if (name === undefined)
    throw new InvalidExpressionError(`${show(line)} is not an iCalendar line, such as "RRULE:FREQ=DAILY".`);
  return { name: name.toUpperCase(), parameters: readParameters(parameters), value: value.trim() };
}

/** A text value, without its backslashes. */
export function unescaped(value: string): string {
  return value.replace(/\\(.)/g, (_, character: string) => (/n/i.test(character) ? '\n' : character));
}

export function linesNamed(event: EventLines, name: string): ContentLine[] {
  return event.filter((line) => line.name === name);
}

export function valueOf(event: EventLines, name: string): string | undefined {
  return event.find((line) => line.name === name)?.value;
}

/** Typed lines may have a slip in them, which must not turn into a schedule that runs once or skips nothing. */
function checkTyped(lines: EventLines): EventLines {
  const stray = lines.find(({ name }) => !RECURRENCE_LINES.includes(name) && !KNOWN.test(name))?.name;
  if (stray !== undefined)
    throw new InvalidExpressionError(`${show(stray)} is not a known line. ${suggest(stray, RECURRENCE_LINES)}`);
  if (lines.some(({ name }) => name === 'RRULE' || name === 'RDATE')) return lines;
  throw new InvalidExpressionError('it has no RRULE or RDATE line. For a time that does not recur, use at().');
}

export function readCalendarLines(text: string): CalendarLines {
  const byKind = new Map<string | undefined, ContentLine[][]>([
    ['VEVENT', []],
    ['VTODO', []],
  ]);
  const typed: ContentLine[] = [];
  const spelledOutZones = new Set<string>();
  const blocks: string[] = [];
  let calendarZone: string | undefined;
  for (const line of unfold(text).map(readLine)) {
    const { name, value } = line;
    const inside = blocks.at(-1);
    if (name === 'BEGIN') {
      blocks.push(value.toUpperCase());
      byKind.get(value.toUpperCase())?.push([]);
    } else if (name === 'END') blocks.pop();
    else if (name === 'X-WR-TIMEZONE') calendarZone ??= value;
    else if (inside === undefined) typed.push(line);
    else if (byKind.has(inside)) byKind.get(inside)?.at(-1)?.push(line);
    else if (inside === 'VTIMEZONE' && name === 'TZID') spelledOutZones.add(unescaped(value));
  }
  // Text that was cut short may have lost an EXDATE.
  if (blocks.length > 0) throw new InvalidExpressionError(`it ends before END:${blocks.at(-1) ?? ''}.`);
  // To-do items count only in a calendar that has no event.
  const events = [...byKind.values()].find(({ length }) => length > 0) ?? [];
  // Lines that are typed beside an export, such as an EXDATE, belong to its event.
  if (typed.length > 0 && events.length > 1)
    throw new InvalidExpressionError(`${show(typed[0]?.name)} stands outside the events. Move it into one of them.`);
  if (typed.length + events.length === 0 && /BEGIN:/i.test(text)) throw new InvalidExpressionError('it has no event.');
  const isTyped = typed.length > 0 || events.length === 0;
  return { events: isTyped ? [checkTyped([...events.flat(), ...typed])] : events, calendarZone, spelledOutZones };
}

function writeLine({ name, parameters, value }: ContentLine): string {
  const written = Array.from(parameters, ([key, text]) => `;${key}=${/[:;,]/.test(text) ? `"${text}"` : text}`);
  return `${name}${written.join('')}:${value}`;
}

export function writeCalendarLines({ events, calendarZone, spelledOutZones }: CalendarLines): string {
  const block = (name: string, lines: string[]): string[] => [`BEGIN:${name}`, ...lines, `END:${name}`];
  const used = new Set(events.flat().map(({ parameters }) => parameters.get('TZID')));
  const zones = [...spelledOutZones].filter((id) => used.has(id) || id === calendarZone);
  return block('VCALENDAR', [
    ...(calendarZone === undefined ? [] : [`X-WR-TIMEZONE:${calendarZone}`]),
    ...zones.flatMap((id) => block('VTIMEZONE', [`TZID:${id.replaceAll('\\', '\\\\')}`])),
    ...events.flatMap((event) => block('VEVENT', event.map(writeLine))),
  ]).join('\n');
}
