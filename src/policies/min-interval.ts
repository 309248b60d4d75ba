// The option `minInterval` of `parsePolicy`.
import { findClosePair, type Pair, wallSlotsOf } from '../calendar/close-slots.js';
import { wallSlotsOfCalendar } from '../calendar/rrule/wall-slots.js';
import { InvalidExpressionError } from '../errors/errors.js';
import { systemClock } from '../time/clock.js';
import { formatDuration } from '../time/duration.js';
import { formatWall } from '../time/instant.js';
import { DAY } from '../time/units.js';
import { wallAt } from '../time/wall.js';
import type { Zone } from '../time/zone.js';
import type { Schedule } from './built-in.js';
import { calendarOf } from './combinators/whole-days.js';
import { Grid } from './schedules/every.js';
import { PatternSchedule } from './schedules/pattern-schedule.js';

const BEFORE_YEAR_ONE = -720_000 * DAY;

function closePair(schedule: Schedule, least: number, zone: Zone): Pair | null {
  const now = systemClock.now();
  if (schedule instanceof Grid) {
    const first = wallAt(zone, schedule.find(now));
    return schedule.interval < least ? [first, first + schedule.interval] : null;
  }
  if (schedule instanceof PatternSchedule)
    return findClosePair(wallSlotsOf(schedule.pattern), least, wallAt(schedule.zone, now));
  const calendar = calendarOf(schedule);
  if (calendar === null) return null;
  const slots = wallSlotsOfCalendar(calendar);
  // No clock is further behind.
  const wall = now - DAY / 2;
  return findClosePair(slots, least, slots.after(wall) === Infinity ? BEFORE_YEAR_ONE : wall);
}

/** @param zone - The one in which the slots of an interval are named. */
export function checkMinInterval(schedule: Schedule, least: number, zone: Zone): void {
  const pair = closePair(schedule, least, zone);
  if (pair === null) return;
  const [first, second] = pair;
  throw new InvalidExpressionError(
    `This schedule runs at ${formatWall(first)} and again at ${formatWall(second)}, only ` +
      `${formatDuration(second - first, 'long')} later. Its runs must be at least ${formatDuration(least, 'long')} apart.`,
  );
}
