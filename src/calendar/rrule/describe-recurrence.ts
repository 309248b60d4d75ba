import { formatDay } from '../../time/dates.js';
import { formatWall } from '../../time/instant.js';
import { sortedSet } from '../../time/sorted.js';
import { dayAt, wallAt } from '../../time/wall.js';
import { describeHourRuns, describeMonths, describeTimes, weekdayName } from '../describe-pattern.js';
import { listOf, ordinal, rangesOf } from '../english.js';
import type { Calendar } from './calendar.js';
import type { Recurrence } from './recurrence.js';
import type { Rule } from './rule-parts.js';
import { SECONDS_IN } from './rule-periods.js';

const MAX_DATES = 3;
const MAX_EVENTS = 3;
const UNITS = {
  SECONDLY: 'second',
  MINUTELY: 'minute',
  HOURLY: 'hour',
  DAILY: 'day',
  WEEKLY: 'week',
  MONTHLY: 'month',
  YEARLY: 'year',
};

const nthText = (nth: number): string => (nth > 0 ? ordinal(nth) : nth === -1 ? 'last' : `${ordinal(-nth)} last`);

/** `the 1st to 3rd and last` */
function places(values: readonly number[]): string {
  const fromStart = values.filter((value) => value > 0);
  return `the ${listOf([...rangesOf(fromStart, ordinal), ...values.filter((value) => value < 0).map(nthText)])}`;
}

function describeWeekdays({ weekdays, frequency, months }: Rule, conjunction: string): string {
  const within = frequency === 'YEARLY' && months.length === 0 ? 'year' : 'month';
  const plain = sortedSet(weekdays.filter(({ nth }) => nth === 0).map(({ weekday }) => weekday || 7));
  const counted = weekdays
    .filter(({ nth }) => nth !== 0)
    .map(({ weekday, nth }) => `the ${nthText(nth)} ${weekdayName(weekday)} of the ${within}`);
  return listOf([...rangesOf(plain, weekdayName), ...counted], conjunction);
}

function describeDays(rule: Rule): string[] {
  const { weekdays, monthDays, yearDays, weeks, months } = rule;
  const dates = [
    ...(yearDays.length > 0 ? [`${places(yearDays)} day of the year`] : []),
    ...(monthDays.length > 0 ? [`${places(monthDays)} day of the month`] : []),
  ];
  const [first, ...conditions] =
    weekdays.length > 0 ? [...dates, describeWeekdays(rule, dates.length > 0 ? 'or' : 'and')] : dates;
  return [
    first === undefined ? '' : `on ${first}`,
    conditions.length > 0 ? `if that is ${conditions.join(' and ')}` : '',
    weeks.length > 0 ? `in ${places(weeks)} week of the year` : '',
    months.length > 0 ? describeMonths(months) : '',
  ];
}

function describeClock({ frequency, seconds, minutes, hours }: Rule): string[] {
  if (SECONDS_IN[frequency] === undefined) return [describeTimes(seconds, minutes, hours)];
  const at = (unit: string, values: readonly number[]): string =>
    values.length === 0 ? '' : `at ${unit}${values.length > 1 ? 's' : ''} ${listOf(rangesOf(values))}`;
  const isOnTheMinute = frequency !== 'SECONDLY' && seconds.join() === '0';
  return [at('minute', minutes), isOnTheMinute ? '' : at('second', seconds), describeHourRuns(hours)];
}

function describeRule(rule: Rule): string {
  const unit = UNITS[rule.frequency];
  const every = rule.interval === 1 ? `every ${unit}` : `every ${rule.interval} ${unit}s`;
  const [days, clock] = [describeDays(rule), describeClock(rule)];
  const parts = SECONDS_IN[rule.frequency] === undefined ? [every, ...days, ...clock] : [every, ...clock, ...days];
  const picks = rule.positions.length === 0 ? '' : `, but only ${places(rule.positions)} of those in each ${unit}`;
  return parts.filter((part) => part !== '').join(' ') + picks;
}

function few(dates: readonly string[]): string {
  return dates.length > MAX_DATES ? `${dates.length} listed dates` : listOf(dates);
}

function describeEvent({ series, start, zone, added, excludedTimes, excludedDays, wholeDays }: Recurrence): string {
  const local = (time: number): string => formatWall(Math.floor(wallAt(zone, time) / 1000) * 1000);
  const date = (time: number): string => (wholeDays > 0 ? formatDay(dayAt(zone, time)) : local(time));
  const excluded = [...sortedSet(excludedDays).map(formatDay), ...sortedSet(excludedTimes).map(local)];
  const rules = series.flatMap(({ rule, until }, index) => [
    `${index > 0 ? 'and ' : ''}${describeRule(rule)}, starting ${formatWall(start.wall)}`,
    rule.count !== null && (rule.count === 1 ? 'once' : `${rule.count} times`),
    until !== Infinity && `until ${local(until)}`,
  ]);
  return [
    ...rules,
    added.length > 0 && `${series.length > 0 ? 'also ' : ''}on ${few(added.map(date))}`,
    excluded.length > 0 && `except on ${few(excluded)}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** In English, starting in lower case. */
export function describeCalendar({ events, zone }: Calendar): string {
  if (events.length > MAX_EVENTS) return `by a calendar of ${events.length} events (${zone.name})`;
  return events.map((event) => `${describeEvent(event)} (${event.zone.name})`).join('; and also ');
}
