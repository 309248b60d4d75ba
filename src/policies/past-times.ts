import { checkInteger } from '../errors/checks.js';
import { systemClock } from '../time/clock.js';
import type { Instant } from '../time/instant.js';
import { toTimeIn } from '../time/local-time.js';
import { checkSchedule } from './combinators/members.js';
import { askMember } from './combinators/search-budget.js';
import type { ISchedule } from './interfaces.js';
import { previousSlot } from './latest-slot.js';
import { namedZoneOf } from './named-zone.js';
import { MAX_PREVIEWED } from './next-times.js';

/** Up to `count` slots strictly before an instant (default: now), the latest first. */
export function previousTimes(schedule: ISchedule, count: number, before?: Instant): Date[] {
  checkSchedule('The first argument of previousTimes', schedule);
  checkInteger('count', count, 0, MAX_PREVIEWED);
  let slot: number | null =
    before === undefined ? systemClock.now() : toTimeIn('before', before, () => namedZoneOf(schedule));
  const times: Date[] = [];
  while (times.length < count && (slot = previousSlot(schedule, slot - 1)) !== null) times.push(new Date(slot));
  return times;
}

/** Whether the instant is one of the schedule's slots, to the millisecond. */
export function isSlot(schedule: ISchedule, instant: Instant): boolean {
  checkSchedule('The first argument of isSlot', schedule);
  const time = toTimeIn('The instant', instant, () => namedZoneOf(schedule));
  return askMember(schedule, time - 1, time) === time;
}
