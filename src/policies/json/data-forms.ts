// How each kind of policy is read from plain data. Options are checked one by one, so an error has the exact path.
import { checkChoice, checkFactor, checkName, checkOptions, invalid, isRecord } from '../../errors/checks.js';
import { toDayNumber } from '../../time/dates.js';
import { toTime } from '../../time/instant.js';
import { checkZoneName } from '../../time/zone-names.js';
import { Instants } from '../schedules/at.js';
import { backoff } from '../timers/backoff.js';
import { between } from '../combinators/between.js';
import type { BuiltInPolicy } from '../built-in.js';
import { businessDays, SHIFTS, toWeekend } from '../combinators/business-days.js';
import { calendarInterval, type CalendarStep } from '../schedules/calendar-interval.js';
import { CalendarTriggerPolicy, DAY_RULES } from '../schedules/calendar-trigger-policy.js';
import { cron, DIALECTS } from '../schedules/cron.js';
import type { DataNode } from './data-node.js';
import { days } from '../combinators/days.js';
import { customPolicy } from './define-policy.js';
import { every } from '../schedules/every.js';
import { except } from '../combinators/except.js';
import type { ISchedule } from '../interfaces.js';
import { Intersection } from '../combinators/intersection.js';
import { jitter } from '../combinators/jitter.js';
import { checkSchedule, innerZone } from '../combinators/members.js';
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
  readonly policy: (node: DataNode) => BuiltInPolicy;
}

export interface Form {
  /** The keys allowed beside the kind's own and `timeZone`. */
  readonly options: readonly string[];
  read(value: DataNode, scope: Scope): BuiltInPolicy;
}

export function zoneOn(node: DataNode): string | undefined {
  return node.get('timeZone').read((_, name) => checkZoneName(name));
}

function choice<Choice extends string>(node: DataNode, choices: readonly Choice[]): Choice | undefined {
  return node.optional((what, value) => checkChoice(what, value, choices));
}

function schedule(node: DataNode, scope: Scope): ISchedule {
  const policy = scope.policy(node);
  return node.read((what) => checkSchedule(what, policy));
}

function schedules(list: DataNode, scope: Scope): ISchedule[] {
  const members = list.items().map((item) => schedule(item, scope));
  return members.length > 0 ? members : list.refuse('needs at least one schedule.');
}

function dates(list: DataNode): string[] {
  for (const item of list.items()) item.read(toDayNumber);
  return list.value as string[];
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
  value.read((_, options) => checkOptions('timer', options, ['firstDelay', 'interval']));
  const interval = value.get('interval').duration();
  const firstDelay = value.get('firstDelay');
  return new TimerTriggerPolicy(firstDelay.value === undefined ? interval : firstDelay.duration(true), interval);
}

function readBackoff(value: DataNode): BuiltInPolicy {
  value.read((_, options) => checkOptions('backoff', options, ['initial', 'factor', 'max']));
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
  second.read((_, options) => checkOptions('days', options, ['days', 'timeZone']));
  const timeZone = zoneOn(second) ?? scope.ownZone ?? second.read(() => innerZone('days', base, scope.timeZone).name);
  return except(base, days(dates(second.get('days')), { timeZone }));
}

function readBusinessDays(value: DataNode, scope: Scope): BuiltInPolicy {
  const { node } = scope;
  const inner = schedule(value, scope);
  return businessDays(inner, {
    holidays: node.get('holidays').optional(() => dates(node.get('holidays'))),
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
    timeZone: scope.ownZone ?? value.read(() => innerZone('businessDays', inner, scope.timeZone).name),
  });
}

export const FORMS: Readonly<Record<string, Form>> = {
  timer: { options: [], read: readTimer },
  calendar: {
    options: ['dayRule'],
    read: (value, { node, timeZone }) =>
      value.read(
        (_, text: string) =>
          new CalendarTriggerPolicy(text, { timeZone, dayRule: choice(node.get('dayRule'), DAY_RULES) }),
      ),
  },
  cron: {
    options: ['dayRule', 'dialect'],
    read: (value, { node, ownZone, timeZone }) =>
      value.read((_, text: unknown) =>
        cron(text as string, {
          // A zone in the expression outranks a default from further out.
          timeZone: typeof text === 'string' && text.includes('=') ? ownZone : timeZone,
          dayRule: choice(node.get('dayRule'), DAY_RULES),
          dialect: choice(node.get('dialect'), DIALECTS),
        }),
      ),
  },
  every: {
    options: ['from'],
    read: (value, { node }) => every(value.duration(), { from: node.get('from').optional(toTime) }),
  },
  at: {
    options: [],
    read: (value) =>
      value.read(
        () => new Instants((Array.isArray(value.value) ? value.items() : [value]).map((item) => item.read(toTime))),
      ),
  },
  hourly: {
    options: [],
    read: (value, { timeZone }) => value.read((_, minute: number) => hourly(minute, { timeZone })),
  },
  daily: { options: [], read: (value, { timeZone }) => value.read((_, time: string) => daily(time, { timeZone })) },
  weekly: {
    options: [],
    read: (value, { timeZone }) =>
      value.read((what, text) => {
        const [day, time] = dayAndTime(what, text, 'Sunday, 2:00');
        return weekly(numberIfDigits(day), time, { timeZone });
      }),
  },
  monthly: {
    options: [],
    read: (value, { timeZone }) =>
      value.read((what, text) => {
        const [day, time] = dayAndTime(what, text, '31, 2:00');
        return monthly(numberIfDigits(day) as number, time, { timeZone });
      }),
  },
  calendarInterval: {
    options: ['from'],
    read: (value, { node, timeZone }) =>
      value.read((_, step: CalendarStep) => calendarInterval(step, { from: node.get('from').read(toTime), timeZone })),
  },
  backoff: { options: [], read: readBackoff },
  union: { options: [], read: (value, scope) => new Union(schedules(value, scope)) },
  intersection: { options: [], read: (value, scope) => new Intersection(schedules(value, scope)) },
  except: { options: [], read: readExcept },
  businessDays: { options: ['holidays', 'weekend', 'shift'], read: readBusinessDays },
  between: {
    options: ['from', 'until'],
    read: (value, { node, policy }) =>
      value.read(() =>
        between(policy(value), { from: node.get('from').optional(toTime), until: node.get('until').optional(toTime) }),
      ),
  },
  spread: {
    options: ['window', 'key'],
    read: (value, scope) =>
      spread(schedule(value, scope), scope.node.get('window').duration(), scope.node.get('key').read(checkName)),
  },
  custom: {
    options: ['options'],
    read: (value, { node }) =>
      value.read(
        (what, name: unknown) => customPolicy(checkName(what, name), node.get('options').value) as BuiltInPolicy,
      ),
  },
  jitter: { options: ['max'], read: (value, { node, policy }) => jitter(policy(value), node.get('max').duration()) },
};
