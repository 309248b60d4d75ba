import type { DaySet } from './day-set.js';
import type { DayTerm } from './day-terms.js';
import { clockText, listOf, ordinal, rangesOf, runsOf } from './english.js';
import { MONTH_NAMES, WEEKDAY_NAMES } from './field-kinds.js';
import type { Pattern } from './pattern.js';
import type { Range } from './terms.js';

const MAX_CLOCK_TIMES = 6;

/** The gap between values, if there are several and it is the same throughout. */
function stepOf(values: readonly number[]): number | null {
  const [first = 0, second = 0] = values;
  return values.length > 1 && values.every((value, index) => value === first + index * (second - first))
    ? second - first
    : null;
}

/** Seconds or minutes. It says "every" only where that also holds from one minute or hour into the next. */
function describeSixty(values: readonly number[], unit: string): string {
  const step = stepOf(values);
  if (step !== null && values[0] === 0 && step * values.length === 60)
    return step === 1 ? `every ${unit}` : `every ${step} ${unit}s`;
  if (step !== null && step > 1 && values.length > 4) {
    return `at every ${ordinal(step)} ${unit} from ${values[0] ?? 0} to ${values.at(-1) ?? 0}`;
  }
  return `at ${unit}${values.length > 1 ? 's' : ''} ${listOf(rangesOf(values))}`;
}

export function describeHourRuns(hours: readonly number[]): string {
  return listOf(runsOf(hours).map(([first, last]) => `from ${clockText(first, 0)} to ${clockText(last, 59)}`));
}

export function describeMonths(months: readonly number[]): string {
  return `in ${listOf(rangesOf(months, (month) => MONTH_NAMES[month - 1] ?? ''))}`;
}

export function describeTimes(
  seconds: readonly number[],
  minutes: readonly number[],
  hours: readonly number[],
): string {
  if (seconds.length * minutes.length * hours.length <= MAX_CLOCK_TIMES) {
    return `at ${listOf(hours.flatMap((hour) => minutes.flatMap((minute) => seconds.map((second) => clockText(hour, minute, second)))))}`;
  }
  const bySecond = seconds.length === 1 && seconds[0] === 0 ? '' : describeSixty(seconds, 'second');
  const byMinute = describeSixty(minutes, 'minute');
  let text = byMinute;
  if (bySecond !== '')
    text =
      bySecond.startsWith('every') && minutes.length === 60
        ? bySecond
        : `${bySecond} of ${byMinute.replace(/^at /, '').replace(/^every (\d+) minutes/, (_, step) => `every ${ordinal(Number(step))} minute`)}`;
  if (hours.length === 24) return byMinute.startsWith('at') ? `${text} of every hour` : text;
  const step = stepOf(hours);
  const [minute = 0, second = 0] = [minutes[0], seconds[0]];
  if (step !== null && minutes.length * seconds.length === 1) {
    const [first, last] = [hours[0], hours.at(-1)].map((hour = 0) => clockText(hour, minute, second));
    return `every ${step === 1 ? 'hour' : `${step} hours`} from ${first ?? ''} to ${last ?? ''}`;
  }
  if (step !== null && step > 1 && hours.length > 2) {
    return `${text}, in every ${ordinal(step)} hour from ${clockText(hours[0] ?? 0, 0)} to ${clockText(hours.at(-1) ?? 0, 59)}`;
  }
  return `${text}, ${describeHourRuns(hours)}`;
}

export const weekdayName = (weekday: number): string => WEEKDAY_NAMES[weekday % 7] ?? '';

function describeTerm(term: DayTerm): string {
  if (term.type === 'weekday') return weekdayName(term.weekday);
  if (term.type === 'nthWeekday') return `the ${ordinal(term.nth)} ${weekdayName(term.weekday)} of the month`;
  if (term.type === 'lastWeekday') return `the last ${weekdayName(term.weekday)} of the month`;
  if (term.type === 'dateOrLast') return `the ${ordinal(term.day)}, or the last day of a shorter month`;
  if (term.type === 'date') return `the weekday nearest the ${ordinal(term.day)}`;
  if (term.daysBefore === 0) return `the last ${term.nearestWeekday ? 'weekday' : 'day'} of the month`;
  return `${term.nearestWeekday ? 'the weekday nearest ' : ''}the ${ordinal(term.daysBefore + 1)} last day of the month`;
}

function describeDays({ terms }: DaySet, conjunction = 'and'): string {
  const dates: number[] = [];
  const weekdays: number[] = [];
  const others: string[] = [];
  for (const term of terms) {
    if (term.type === 'date' && !term.nearestWeekday) dates.push(term.day);
    else if (term.type === 'weekday') weekdays.push(term.weekday || 7);
    else others.push(describeTerm(term));
  }
  const ascending = (a: number, b: number): number => a - b;
  const step = stepOf(dates.sort(ascending)) ?? 1;
  let byDate = dates.length > 0 ? [`the ${listOf(rangesOf(dates, ordinal))}`] : [];
  if (step > 1 && dates.length > 4)
    byDate = [`every ${ordinal(step)} day from the ${ordinal(dates[0] ?? 0)} to the ${ordinal(dates.at(-1) ?? 0)}`];
  // The week is counted from after its last gap, so that FRI-MON stays one range.
  const gap =
    weekdays.includes(7) && weekdays.includes(1) ? ([6, 5, 4, 3, 2].find((day) => !weekdays.includes(day)) ?? 0) : 0;
  const inOrder = weekdays.map((day) => (day < gap ? day + 7 : day)).sort(ascending);
  return listOf([...byDate, ...rangesOf(inOrder, weekdayName), ...others], conjunction);
}

function describeYears({ from, to, step }: Range): string {
  if (from === to) return String(from);
  return step === 1 ? `${from} to ${to}` : `every ${ordinal(step)} year from ${from} to ${to}`;
}

/** In English, starting in lower case. */
export function describePattern(pattern: Pattern): string {
  const { monthDays, weekdays, months, years, eitherDay } = pattern.dates;
  const times = describeTimes(pattern.seconds.values(), pattern.minutes.values(), pattern.hours.values());
  const parts = [times];
  if (monthDays.isRestricted && weekdays.isRestricted) {
    const second = eitherDay ? `and also on ${describeDays(weekdays)}` : `if that is ${describeDays(weekdays, 'or')}`;
    parts.push(`on ${describeDays(monthDays)},`, second);
  } else if (monthDays.isRestricted || weekdays.isRestricted) {
    parts.push(`on ${describeDays(monthDays.isRestricted ? monthDays : weekdays)}`);
  } else if (/^at \d/.test(times)) {
    parts.push('every day');
  }
  const limits = [
    ...(months.isFull ? [] : [describeMonths(months.values())]),
    ...(years.isFull ? [] : [`in ${listOf(years.ranges.map(describeYears))}`]),
  ].join(' ');
  // After "and also", they would seem to limit the weekdays alone.
  return limits !== '' && eitherDay ? `${limits}, ${parts.join(' ')}` : `${parts.join(' ')} ${limits}`.trim();
}
