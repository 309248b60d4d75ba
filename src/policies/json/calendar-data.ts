// Calendars and whole days in plain data. Only settings can name a file.
import type { CalendarEvent } from '../../calendar/rrule/select-events.js';
import { checkName, checkOptions, isRecord } from '../../errors/checks.js';
import { toDayNumber } from '../../time/dates.js';
import type { BuiltInPolicy, Schedule } from '../built-in.js';
import { checkSchedule } from '../combinators/members.js';
import { calendarOf, type Dates, toWholeDays } from '../combinators/whole-days.js';
import { rrule, type RRuleOptions } from '../schedules/rrule.js';
import type { DataNode } from './data-node.js';

const FILE_NAME = /^[^\n]+\.ics$/i;

function namesFile({ value }: DataNode): boolean {
  return typeof value === 'string' ? FILE_NAME.test(value) : isRecord(value) && 'file' in value;
}

/** A test for whether an event has any of the texts, in any letter case. */
function mentionsAny(node: DataNode): ((event: CalendarEvent) => boolean) | null {
  if (node.value === undefined) return null;
  const items = Array.isArray(node.value) ? node.items() : [node];
  const wanted = items.map((item) => item.read(checkName).toLowerCase());
  return ({ summary, description, categories }) => {
    const said = [summary, description, ...categories].join('\n').toLowerCase();
    return wanted.some((text) => said.includes(text));
  };
}

function readFile(node: DataNode, options: RRuleOptions): Schedule {
  const { files } = node.reading;
  if (!files) return node.refuse("only a settings file can name a calendar file. Give the calendar's text as rrule.");
  const isShort = typeof node.value === 'string';
  if (!isShort) node.read((_, keys) => checkOptions('A calendar file', keys, ['file', 'filter', 'exclude']));
  const text = (isShort ? node : node.get('file')).read((what, name) => files.read(checkName(what, name)));
  const [isWanted, isUnwanted] = [mentionsAny(node.get('filter')), mentionsAny(node.get('exclude'))];
  const filter = (event: CalendarEvent): boolean => (isWanted?.(event) ?? true) && !isUnwanted?.(event);
  const schedule = node.read(() => rrule(text, { ...options, filter }));
  const lastDay = calendarOf(schedule)?.lastListedDay ?? -Infinity;
  if (lastDay > -Infinity) files.holidaysEnd(node.path, lastDay);
  return schedule;
}

/** The value of `rrule`: its text, or a file. */
export function readCalendar(node: DataNode, options: RRuleOptions): Schedule {
  return namesFile(node) ? readFile(node, options) : node.read((_, text: string) => rrule(text, options));
}

/** The value of `days` or `holidays`: a list of dates, a file, or an `rrule`. */
export function readDates(
  node: DataNode,
  scope: { readonly timeZone: string | undefined; policy(node: DataNode): BuiltInPolicy },
): Dates {
  if (namesFile(node) || isRecord(node.value)) {
    // Dates need no zone. Naming one keeps the host's out of what is stored.
    const calendar = namesFile(node) ? readFile(node, { timeZone: scope.timeZone ?? 'UTC' }) : scope.policy(node);
    node.read((what) => toWholeDays(what, calendar));
    return checkSchedule('It', calendar);
  }
  if (typeof node.value === 'string')
    node.refuse(
      'must be a list of dates, or the path of an .ics file. For a file of another name, write { file: PATH }.',
    );
  const dayNumbers = node.items().map((item) => item.read(toDayNumber));
  if (node.path.at(-1) === 'holidays' && dayNumbers.length > 0)
    node.reading.files?.holidaysEnd(
      node.path,
      dayNumbers.reduce((last, day) => Math.max(last, day)),
    );
  return node.value as string[];
}
