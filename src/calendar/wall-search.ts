// The search on a wall clock with no zone. A "wall second" counts from 1970-01-01 00:00 on that clock.
import { firstDayOfMonth, monthLength, monthOfDay, weekdayOfDay, yearOfDay } from '../time/civil.js';
import { SECONDS_PER_DAY } from '../time/units.js';
import { type DatePattern, matchingDays, type Pattern } from './pattern.js';
import { lowestBit, NONE } from './value-set.js';

export const FIRST_WALL_SECOND = firstDayOfMonth(1, 1) * SECONDS_PER_DAY;
const TWO_THOUSAND_YEARS = firstDayOfMonth(2001, 1) * SECONDS_PER_DAY - FIRST_WALL_SECOND;
const LAST_DAY = firstDayOfMonth(10_000, 1) - 1;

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

function nextDay(dates: DatePattern, from: number): number {
  const { months, years } = dates;
  if (from > LAST_DAY) return NONE;
  if (!dates.monthDays.isRestricted && !dates.weekdays.isRestricted && months.isFull && years.isFull) return from;

  const fromYear = yearOfDay(from);
  for (let year = years.from(fromYear); year !== NONE; year = years.from(year + 1)) {
    const firstMonth = year === fromYear ? months.from(monthOfDay(from, year)) : months.first;
    for (let month = firstMonth; month !== NONE; month = months.from(month + 1)) {
      const first = firstDayOfMonth(year, month);
      const passed = from > first ? from - first : 0;
      const days = matchingDays(dates, monthLength(year, month), weekdayOfDay(first)) >> passed;
      if (days !== 0) return first + passed + lowestBit(days);
    }
  }
  return NONE;
}

/** Dates and weekdays repeat every 400 years, so the search is made later on, where no number is negative. */
function nextFromBefore1970(pattern: Pattern, from: number): number {
  if (!pattern.dates.years.isFull) return nextWallSecond(pattern, 0);
  return nextWallSecond(pattern, Math.max(from, FIRST_WALL_SECOND) + TWO_THOUSAND_YEARS) - TWO_THOUSAND_YEARS;
}

/** The first matching wall second that is `from` or later, or `Infinity`. */
export function nextWallSecond(pattern: Pattern, from: number): number {
  if (from < 0) return nextFromBefore1970(pattern, from);
  const today = (from / SECONDS_PER_DAY) | 0;
  const laterToday = nextTimeOfDay(pattern, (from - today * SECONDS_PER_DAY) | 0);
  const day = nextDay(pattern.dates, laterToday === NONE ? today + 1 : today);
  if (day === NONE) return Infinity;
  if (day === today) return day * SECONDS_PER_DAY + laterToday;
  return day * SECONDS_PER_DAY + pattern.hours.first * 3600 + pattern.minutes.first * 60 + pattern.seconds.first;
}
