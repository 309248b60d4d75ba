// How far one schedule is known to contain another's slots, so that an exclusion can leap where it would step.
import { matchesAllUntil, type TimeFields } from '../../calendar/cover.js';
import type { Calendar } from '../../calendar/rrule/calendar.js';
import { anyTimeAtSeconds } from '../../calendar/pattern.js';
import { greatestCommonDivisor } from '../../time/divisor.js';
import { DAY, SECOND } from '../../time/units.js';
import type { Zone } from '../../time/zone.js';
import { BoundedSchedule } from './between.js';
import { Grid } from '../schedules/every.js';
import type { ISchedule } from '../interfaces.js';
import { zonesIn } from './members.js';
import { PatternSchedule } from '../schedules/pattern-schedule.js';
import { askMember } from './search-budget.js';
import { Union } from './union.js';
import { calendarOf, endOfDays } from './whole-days.js';
import { Wrapper } from './wrapper.js';

// "For ever" is taken a year at a time, so that the search gives up and does not seem to have finished.
const LONGEST_LEAP = 366 * DAY;

/** A schedule that has every slot of this one, with the wrappers that only remove slots taken off. */
export function widened(schedule: ISchedule): ISchedule {
  return schedule instanceof Wrapper && schedule.superset ? widened(schedule.superset) : schedule;
}

function fieldsOf(schedule: ISchedule, zone: Zone): TimeFields | null {
  if (schedule instanceof PatternSchedule) {
    const { pattern } = schedule;
    return schedule.zone.id === zone.id ? pattern : { ...anyTimeAtSeconds('*'), seconds: pattern.seconds };
  }
  if (!(schedule instanceof Grid) || schedule.slotAt(0) % SECOND !== 0 || schedule.interval % SECOND !== 0) return null;
  const step = greatestCommonDivisor(schedule.interval / SECOND, 60);
  return anyTimeAtSeconds(`${(((schedule.slotAt(0) / SECOND) % step) + step) % step}/${step}`);
}

/** Given that `excluded` has this slot of `kept`. */
function reach(excluded: ISchedule, kept: ISchedule, slot: number): number {
  if (
    excluded === kept ||
    (excluded instanceof Grid && kept instanceof Grid && kept.interval % excluded.interval === 0)
  ) {
    return slot + LONGEST_LEAP;
  }
  if (!(excluded instanceof PatternSchedule)) return slot;
  // Later slots of a union come from members that this slot says nothing about, so each must be covered.
  const parts = kept instanceof Union ? kept.members.map(widened) : [kept];
  let until = Infinity;
  for (const part of parts) {
    const fields = fieldsOf(part, excluded.zone);
    until = Math.min(until, fields === null ? slot : matchesAllUntil(excluded.pattern, excluded.zone, fields, slot));
  }
  return until;
}

/** An all-day event names dates, and not instants. They are taken in the zone of the schedule that loses them. */
function coveredByCalendar(calendar: Calendar, kept: ISchedule, slot: number): number | null {
  const [first = calendar.zone, ...others] = zonesIn(kept);
  const zone = others.every(({ id }) => id === first.id) ? first : calendar.zone;
  return endOfDays(calendar, zone, slot) ?? (calendar.timedStarts.after(slot - 1) === slot ? slot : null);
}

/** Null if `excluded` lacks this slot of `kept`. Otherwise an instant up to which it has them all. */
export function coveredUntil(excluded: ISchedule, kept: ISchedule, slot: number): number | null {
  if (excluded instanceof BoundedSchedule) {
    const end = slot >= excluded.from && slot <= excluded.until ? coveredUntil(excluded.superset, kept, slot) : null;
    return end === null ? null : Math.min(end, excluded.until);
  }
  const calendar = calendarOf(excluded);
  if (calendar?.allDay.length) return coveredByCalendar(calendar, kept, slot);
  if (!(excluded instanceof Union))
    return askMember(excluded, slot - 1, slot) === slot ? reach(excluded, kept, slot) : null;
  let until: number | null = null;
  for (const member of excluded.members) {
    const end = coveredUntil(member, kept, slot);
    if (end !== null) until = Math.max(until ?? end, end);
  }
  return until;
}
