// The keys of each kind of policy in plain data, their shapes, and how they are read.
// Options are checked one by one, so an error has the exact path.
import { ZONE_PREFIX } from '../../calendar/cron-text.js';
import { checkChoice, checkFactor, checkName, checkOptions, invalid, isRecord } from '../../errors/checks.js';
import type { Instant } from '../../time/instant.js';
import { toEndIn, toTimeIn, wallInText } from '../../time/local-time.js';
import { checkZoneName, toNamedZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { Instants } from '../schedules/at.js';
import { backoff } from '../timers/backoff.js';
import { between } from '../combinators/between.js';
import type { BuiltInPolicy } from '../built-in.js';
import { businessDays, SHIFTS, toWeekend } from '../combinators/business-days.js';
import { calendarInterval, type CalendarStep } from '../schedules/calendar-interval.js';
import { CalendarTriggerPolicy, DAY_RULES } from '../schedules/calendar-trigger-policy.js';
import { cron, DIALECTS } from '../schedules/cron.js';
import { readCalendar, readDates } from './calendar-data.js';
import type { DataNode } from './data-node.js';
import { days } from '../combinators/days.js';
import { customPolicy } from './define-policy.js';
import { every } from '../schedules/every.js';
import { except } from '../combinators/except.js';
import type { ISchedule } from '../interfaces.js';
import { Intersection } from '../combinators/intersection.js';
import { jitter } from '../combinators/jitter.js';
import { checkSchedule, innerZone } from '../combinators/members.js';
import { namedZoneOf } from '../named-zone.js';
import type { ObjectShape, Shape } from '../shape.js';
import { spread } from '../combinators/spread.js';
import { TimerTriggerPolicy } from '../timers/timer-trigger-policy.js';
import { Union } from '../combinators/union.js';
import { daily, hourly, monthly, toWeekday, weekly } from '../schedules/wall-times.js';

export interface Scope {
  /** The object that holds the kind's key and its options. */
  readonly node: DataNode;
  /** The zone written on that object. */
  readonly ownZone: string | undefined;
  /** That, or else the nearest one around it. */
  readonly timeZone: string | undefined;
  /** What `H` is hashed from, in cron text that has no `key` beside it. */
  readonly key: string | undefined;
  readonly policy: (node: DataNode) => BuiltInPolicy;
}

export interface Form {
  /** Of the value under the kind's own key. */
  readonly shape: Shape;
  /** The keys allowed beside that one and `timeZone`. */
  readonly options?: Readonly<Record<string, Shape>>;
  read(value: DataNode, scope: Scope): BuiltInPolicy;
}

export const ZONE: Shape = { type: 'zone' };
const TEXT: Shape = { type: 'text' };
const TEXTS: Shape = { type: 'list', items: TEXT };
const INTERVAL: Shape = { type: 'interval' };
const COUNT: Shape = { type: 'integer', min: 1 };
const POLICY: Shape = { type: 'policy' };
const POLICIES: Shape = { type: 'list', items: POLICY };
const DAY_RULE: Shape = {
  type: 'choice',
  choices: DAY_RULES,
  description: 'With both day fields restricted: whether one must match, or both.',
};
const WEEKDAY: Shape = {
  type: 'either',
  shapes: [TEXT, { type: 'integer', min: 0, max: 7 }],
  expected: 'a day name such as Sunday, or 0 to 7',
};
const WORDS: Shape = { type: 'either', shapes: [TEXT, TEXTS] };
const CALENDAR_FILE: Shape = {
  type: 'object',
  fields: { file: TEXT, filter: WORDS, exclude: WORDS },
  required: ['file'],
};
const DATES: Shape = {
  type: 'either',
  shapes: [TEXTS, TEXT, CALENDAR_FILE, { type: 'map' }],
  isLeftToReader: true,
  description: 'Dates such as 2027-12-24, or an .ics file, or { file, filter, exclude }.',
};
const TIMER: ObjectShape = {
  type: 'object',
  fields: { firstDelay: { type: 'delay' }, interval: INTERVAL },
  required: ['interval'],
};
const BACKOFF: ObjectShape = {
  type: 'object',
  fields: { initial: INTERVAL, factor: { type: 'factor' }, max: INTERVAL },
  required: ['initial'],
};

/** The form of `days`, which is no policy, but may stand second in an `except`. */
export const DAYS_KEYS: Readonly<Record<string, Shape>> = { days: DATES, timeZone: ZONE };

export function zoneOn(node: DataNode): string | undefined {
  return node.get('timeZone').read((_, name) => checkZoneName(name));
}

function choice<Choice extends string>(node: DataNode, choices: readonly Choice[]): Choice | undefined {
  return node.optional((what, value) => checkChoice(what, value, choices));
}

/** The value as it was written, once it is known to be an instant. Only its reader can keep a local time as such. */
function instant(node: DataNode, timeZone: string | undefined): Instant {
  node.read((what, value) => toTimeIn(what, value, toNamedZone(timeZone)));
  return node.value as Instant;
}

function optionalInstant(node: DataNode, timeZone: string | undefined): Instant | undefined {
  return node.optional(() => instant(node, timeZone));
}

/** A zone from further out becomes that of `at` or `every` only if a local time needs it. */
function zoneOfInstants(items: readonly DataNode[], { ownZone, timeZone }: Scope): string | undefined {
  return items.some((item) => item.read(wallInText) !== null) ? timeZone : ownZone;
}

function schedule(node: DataNode, scope: Scope): ISchedule {
  const policy = scope.policy(node);
  return node.read((what) => checkSchedule(what, policy));
}

function schedules(list: DataNode, scope: Scope): ISchedule[] {
  const members = list.items().map((item) => schedule(item, scope));
  return members.length > 0 ? members : list.refuse('needs at least one schedule.');
}

function dayAndTime(what: string, text: unknown, example: string): [day: string, time: string] {
  const [, day, time] = (typeof text === 'string' && /^\s*(\w+)[\s,]+(\S+)\s*$/.exec(text)) || [];
  if (day === undefined || time === undefined) throw invalid(what, `a day and a time, such as "${example}"`, text);
  return [day, time];
}

const numberIfDigits = (text: string): string | number => (/^\d+$/.test(text) ? Number(text) : text);

function readTimer(value: DataNode): BuiltInPolicy {
  if (!isRecord(value.value) || !('interval' in value.value || 'firstDelay' in value.value))
    return new TimerTriggerPolicy(value.duration());
  value.read((_, options) => checkOptions('timer', options, Object.keys(TIMER.fields)));
  const interval = value.get('interval').duration();
  const firstDelay = value.get('firstDelay');
  return new TimerTriggerPolicy(firstDelay.value === undefined ? interval : firstDelay.duration(true), interval);
}

function readBackoff(value: DataNode): BuiltInPolicy {
  value.read((_, options) => checkOptions('backoff', options, Object.keys(BACKOFF.fields)));
  const max = value.get('max');
  const options = { initial: value.get('initial').duration(), factor: value.get('factor').optional(checkFactor) };
  return value.read(() => backoff({ ...options, max: max.optional(() => max.duration()) }));
}

function readExcept(value: DataNode, scope: Scope): BuiltInPolicy {
  const [first, second, third] = value.items();
  if (!first || !second || third)
    return value.refuse('must be a list of two: a schedule, and what to leave out of it.');
  const base = schedule(first, scope);
  if (!isRecord(second.value) || !('days' in second.value)) return except(base, schedule(second, scope));
  second.read((_, options) => checkOptions('days', options, Object.keys(DAYS_KEYS)));
  const timeZone = zoneOn(second) ?? scope.ownZone ?? second.read(() => innerZone('days', base, scope.timeZone).option);
  return except(base, days(readDates(second.get('days'), scope), { timeZone }));
}

function readBusinessDays(value: DataNode, scope: Scope): BuiltInPolicy {
  const { node } = scope;
  const inner = schedule(value, scope);
  return businessDays(inner, {
    holidays: node.get('holidays').optional(() => readDates(node.get('holidays'), scope)),
    weekend: node.get('weekend').optional((what) =>
      toWeekend(
        what,
        node
          .get('weekend')
          .items()
          .map((item) => item.read(toWeekday)),
      ),
    ),
    shift: choice(node.get('shift'), SHIFTS),
    timeZone: scope.ownZone ?? value.read(() => innerZone('businessDays', inner, scope.timeZone).option),
  });
}

function readBetween(value: DataNode, { node, ownZone, timeZone, policy }: Scope): BuiltInPolicy {
  const inner = policy(value);
  // The zone of the policy inside is nearer than a default from further out.
  const zone = (): Zone | undefined => toNamedZone(ownZone) ?? namedZoneOf(inner) ?? toNamedZone(timeZone);
  const from = node.get('from').optional((what, text) => toTimeIn(what, text, zone));
  const until = node.get('until').optional((what, text) => toEndIn(what, text, zone));
  return value.read(() => between(inner, { from, until }));
}

export const FORMS: Readonly<Record<string, Form>> = {
  timer: {
    shape: {
      type: 'either',
      shapes: [INTERVAL, TIMER],
      isLeftToReader: true,
      description: 'The wait after each run, or { firstDelay, interval }.',
    },
    read: readTimer,
  },
  calendar: {
    shape: { type: 'text', description: 'minute;hour;day of month;month;year;day of week' },
    options: { dayRule: DAY_RULE },
    read: (value, { node, timeZone }) =>
      value.read(
        (_, text: string) =>
          new CalendarTriggerPolicy(text, { timeZone, dayRule: choice(node.get('dayRule'), DAY_RULES) }),
      ),
  },
  cron: {
    shape: { type: 'text', description: 'Such as "0 9 * * 1-5". Put it in quotes.' },
    options: { dayRule: DAY_RULE, dialect: { type: 'choice', choices: DIALECTS }, key: TEXT },
    read: (value, { node, ownZone, timeZone, key }) =>
      value.read((_, text: unknown) =>
        cron(text as string, {
          // A zone in the expression outranks a default from further out.
          timeZone: typeof text === 'string' && ZONE_PREFIX.test(text.trim()) ? ownZone : timeZone,
          dayRule: choice(node.get('dayRule'), DAY_RULES),
          dialect: choice(node.get('dialect'), DIALECTS),
          key: node.get('key').optional(checkName) ?? key,
        }),
      ),
  },
  rrule: {
    shape: {
      type: 'either',
      shapes: [TEXT, CALENDAR_FILE],
      isLeftToReader: true,
      description: 'An iCalendar rule, or an .ics file, or { file, filter, exclude }.',
    },
    options: { from: TEXT },
    read: (value, { node, timeZone }) =>
      readCalendar(value, { timeZone, from: optionalInstant(node.get('from'), timeZone) }),
  },
  every: {
    shape: INTERVAL,
    options: { from: TEXT },
    read(value, scope) {
      const from = scope.node.get('from');
      const timeZone = zoneOfInstants([from], scope);
      return every(value.duration(), { from: optionalInstant(from, timeZone), timeZone });
    },
  },
  at: {
    shape: {
      type: 'either',
      shapes: [TEXT, TEXTS],
      expected: 'an instant such as 2027-01-01T09:00Z, or a list of them',
    },
    read(value, scope) {
      const items = Array.isArray(value.value) ? value.items() : [value];
      const zone = toNamedZone(zoneOfInstants(items, scope));
      return value.read(
        () =>
          new Instants(
            items.map((item) => item.read((what, text) => toTimeIn(what, text, zone))),
            zone,
          ),
      );
    },
  },
  hourly: {
    shape: { type: 'integer', min: 0, max: 59 },
    read: (value, { timeZone }) => value.read((_, minute: number) => hourly(minute, { timeZone })),
  },
  daily: {
    shape: { type: 'text', description: 'Such as "15:30".' },
    read: (value, { timeZone }) => value.read((_, time: string) => daily(time, { timeZone })),
  },
  weekly: {
    shape: { type: 'text', description: 'Such as "Sunday, 2:00".' },
    read: (value, { timeZone }) =>
      value.read((what, text) => {
        const [day, time] = dayAndTime(what, text, 'Sunday, 2:00');
        return weekly(numberIfDigits(day), time, { timeZone });
      }),
  },
  monthly: {
    shape: { type: 'text', description: 'Such as "31, 2:00".' },
    read: (value, { timeZone }) =>
      value.read((what, text) => {
        const [day, time] = dayAndTime(what, text, '31, 2:00');
        return monthly(numberIfDigits(day) as number, time, { timeZone });
      }),
  },
  calendarInterval: {
    shape: { type: 'object', fields: { days: COUNT, weeks: COUNT, months: COUNT, years: COUNT }, required: [] },
    options: { from: TEXT },
    read: (value, { node, timeZone }) =>
      value.read((_, step: CalendarStep) =>
        calendarInterval(step, { from: instant(node.get('from'), timeZone), timeZone }),
      ),
  },
  backoff: { shape: BACKOFF, read: readBackoff },
  union: { shape: POLICIES, read: (value, scope) => new Union(schedules(value, scope)) },
  intersection: { shape: POLICIES, read: (value, scope) => new Intersection(schedules(value, scope)) },
  except: { shape: POLICIES, read: readExcept },
  businessDays: {
    shape: POLICY,
    options: { holidays: DATES, weekend: { type: 'list', items: WEEKDAY }, shift: { type: 'choice', choices: SHIFTS } },
    read: readBusinessDays,
  },
  between: {
    shape: POLICY,
    options: { from: TEXT, until: TEXT },
    read: readBetween,
  },
  spread: {
    shape: POLICY,
    options: { window: INTERVAL, key: TEXT },
    read: (value, scope) =>
      spread(schedule(value, scope), scope.node.get('window').duration(), scope.node.get('key').read(checkName)),
  },
  custom: {
    shape: { type: 'text', description: 'A name given to definePolicy.' },
    options: { options: { type: 'any' } },
    read: (value, { node }) =>
      value.read(
        (what, name: unknown) => customPolicy(checkName(what, name), node.get('options').value) as BuiltInPolicy,
      ),
  },
  jitter: {
    shape: POLICY,
    options: { max: INTERVAL },
    read: (value, { node, policy }) => jitter(policy(value), node.get('max').duration()),
  },
};
