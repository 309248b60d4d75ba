// iCalendar text (RFC 5545, section 3.1) to the lines that say when an event recurs.
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { suggest } from '../../errors/suggest.js';

export interface ContentLine {
  /** In upper case, as are the keys of `parameters`. */
  readonly name: string;
  readonly parameters: ReadonlyMap<string, string>;
  readonly value: string;
}

const READ = ['DTSTART', 'RRULE', 'RDATE', 'EXDATE'];
const UNSUPPORTED = new Map([
  ['EXRULE', 'Give it to an rrule() of its own, and leave that out with except().'],
  [
    'RECURRENCE-ID',
    'Delete that event. In the main one, leave its old time out with EXDATE, and add its new time with RDATE.',
  ],
]);
/** The properties of an event that have no bearing on when it starts. */
const PASSED_OVER =
  /^(?:X-.*|ATTACH|ATTENDEE|CATEGORIES|CLASS|COMMENT|CONTACT|CREATED|DESCRIPTION|DTEND|DTSTAMP|DUE|DURATION|GEO|LAST-MODIFIED|LOCATION|ORGANIZER|PRIORITY|RELATED-TO|RESOURCES|SEQUENCE|STATUS|SUMMARY|TRANSP|UID|URL)$/;
const EVENTS = ['VEVENT', 'VTODO'];

const LINE = /^([\w-]+)((?:;[\w-]+=(?:"[^"]*"|[^";:])*)*):(.*)$/s;
const PARAMETER = /;([\w-]+)=((?:"[^"]*"|[^";])*)/g;
const BARE_RULE = /^[A-Z]+\s*=/i;
// Typed text may be indented, or be on one line, as a command's argument or a form's field is.
const BEFORE_TYPED_LINE =
  /(?:\s|\\r|\\n)(?=(?:DTSTART|RRULE|RDATE|EXDATE|EXRULE)[:;])|(?<=[\dZ](?:\s{1,80}|\\n))(?=(?:[A-Z]{1,12}=[^;\s]{1,200};){0,13}FREQ=)/gi;

function unfold(given: string): string[] {
  const text = given.replace(/\r\n?/g, '\n');
  // An export starts each line at the margin. Text in a program has the same indent on each, except perhaps the first.
  const indent = /^[ \t]*(?=END:)/im.exec(text)?.[0];
  const lines =
    indent === undefined
      ? text.split(BEFORE_TYPED_LINE).map((part) => part.replace(/(?:\\r)?(?:\\n)?$/, ''))
      : [text.replaceAll(`\n${indent}`, '\n')];
  return lines
    .flatMap((part) => part.replace(/\n[ \t]/g, '').split('\n'))
    .map((line) => line.trim())
    .filter((line) => line !== '');
}

function readLine(line: string): ContentLine {
  const [, name, parameters = '', value = ''] = LINE.exec(BARE_RULE.test(line) ? `RRULE:${line}` : line) ?? [];
  if (name === undefined)
    throw new InvalidExpressionError(`${show(line)} is not an iCalendar line, such as "RRULE:FREQ=DAILY".`);
  return {
    name: name.toUpperCase(),
    parameters: new Map(
      Array.from(parameters.matchAll(PARAMETER), ([, key = '', text = '']) => [
        key.toUpperCase(),
        text.replaceAll('"', '').trim(),
      ]),
    ),
    value: value.trim(),
  };
}

/** The DTSTART, RRULE, RDATE and EXDATE lines of the text's one event, and the calendar's zone. Those of a VTIMEZONE are not the event's. */
export function recurrenceLines(text: string): ContentLine[] {
  const lines: ContentLine[] = [];
  const components: string[] = [];
  let events = 0;
  for (const line of unfold(text).map(readLine)) {
    const { name, value } = line;
    const inside = components.at(-1);
    if (name === 'BEGIN') {
      components.push(value.toUpperCase());
      if (EVENTS.includes(value.toUpperCase())) events++;
    } else if (name === 'END') {
      components.pop();
    } else if (name === 'X-WR-TIMEZONE') {
      lines.push(line);
    } else if (inside === undefined || EVENTS.includes(inside)) {
      const advice = UNSUPPORTED.get(name);
      if (advice !== undefined) throw new InvalidExpressionError(`${name} is not supported. ${advice}`);
      if (name === 'STATUS' && /^CANCELLED$/i.test(value))
        throw new InvalidExpressionError('its event is cancelled. To run it all the same, remove the STATUS line.');
      if (READ.includes(name)) lines.push(line);
      else if (inside === undefined && !PASSED_OVER.test(name))
        throw new InvalidExpressionError(`${show(name)} is not a known line. ${suggest(name, READ)}`);
    }
  }
  if (events > 1)
    throw new InvalidExpressionError('it has more than one event. Read each on its own, and join them with union().');
  // Text that was cut short may have lost an EXDATE.
  if (components.length > 0) throw new InvalidExpressionError(`it ends before END:${components.at(-1) ?? ''}.`);
  return lines;
}
