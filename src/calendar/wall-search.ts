// The search on a wall clock with no zone. A "wall second" counts from 1970-01-01 00:00 on that clock.
import { firstDayOfMonth, monthLength, monthOfDay, weekdayOfDay, yearOfDay } from '../time/civil.js';
import { SECONDS_PER_DAY } from '../time/units.js';
import { matchingDays, type Pattern } from './pattern.js';
import { lowestBit, NONE } from './value-set.js';

export const FIRST_WALL_SECOND = firstDayOfMonth(1, 1) * SECONDS_PER_DAY;
// The day after the last. `NONE` will not do, since -1 is 31 December 1969.
const NO_DAY = firstDayOfMonth(10_000, 1);

function nextTimeOfDay({ hours, minutes, seconds }: Pattern, from: number): number {
  const fromHour = (from / 3600) | 0;
  let hour = hours.from(fromHour);
  if (hour === fromHour) {
    const fromMinute = ((from / 60) | 0) - fromHour * 60;
    let minute = minutes.from(fromMinute);
    if (minute === fromMinute) {
      const second = seconds.from(from % 60);
      if (second !== NONE) return hour * 3600 + minute * 60 + second;
      minute = minutes.from(fromMinute + 1);
    }
    if (minute !== NONE) return hour * 3600 + minute * 60 + seconds.first;
    hour = hours.from(fromHour + 1);
  }
  return hour === NONE ? NONE : hour * 3600 + minutes.first * 60 + seconds.first;
}

function nextDay(pattern: Pattern, from: number): number {
  const { months, years } = pattern;
  if (from >= NO_DAY) return NO_DAY;
  if (!pattern.monthDays.isRestricted && !pattern.weekdays.isRestricted && months.isFull && years.isFull) return from;

  const fromYear = yearOfDay(from);
  for (let year = years.from(fromYear); year !== NONE; year = years.from(year + 1)) {
    const firstMonth = year === fromYear ? months.from(monthOfDay(from, year)) : months.first;
    for (let month = firstMonth; month !== NONE; month = months.from(month + 1)) {
      const first = firstDayOfMonth(year, month);
      const passed = from > first ? from - first : 0;
      const days = matchingDays(pattern, monthLength(year, month), weekdayOfDay(first)) >> passed;
      if (days !== 0) return first + passed + lowestBit(days);
    }
  }
  return NO_DAY;
}

/** The first matching wall second that is `from` or later, or `Infinity`. */
export function nextWallSecond(pattern: Pattern, from: number): number {
  const start = from > FIRST_WALL_SECOND ? from : FIRST_WALL_SECOND;
  const today = Math.floor(start / SECONDS_PER_DAY) | 0;
  const laterToday = nextTimeOfDay(pattern, (start - today * SECONDS_PER_DAY) | 0);
  const day = nextDay(pattern, laterToday === NONE ? today + 1 : today);
  if (day === NO_DAY) return Infinity;
  if (day === today) return day * SECONDS_PER_DAY + laterToday;
  return day * SECONDS_PER_DAY + pattern.hours.first * 3600 + pattern.minutes.first * 60 + pattern.seconds.first;
}
