import { countMatches } from '../calendar/count.js';
import { systemClock } from '../time/clock.js';
import { type Instant, toTime } from '../time/instant.js';
import { askSchedule } from './ask.js';
import { Grid } from './schedules/every.js';
import { PatternSchedule } from './schedules/pattern-schedule.js';
import type { ISchedule } from './interfaces.js';
import { latestSlot, previousSlot } from './latest-slot.js';
import { checkSchedule } from './combinators/members.js';
import { askMember } from './combinators/search-budget.js';

/** Counts a schedule's slots when asked, with no timer. */
export class LazyTicker {
  readonly #schedule: ISchedule;
  #checkpoint: number;

  /** @param since - Slots after this instant count. */
  constructor(schedule: ISchedule, since: Instant) {
    this.#schedule = checkSchedule('The first argument of LazyTicker', schedule);
    this.#checkpoint = toTime('since', since);
  }

  /** The last slot taken, or else `since`. Save it, and pass it as `since` to carry on. */
  get checkpoint(): Date {
    return new Date(this.#checkpoint);
  }

  /** How many slots have passed since the last call. It takes one step for `every`, one a day for cron text, and otherwise one for each slot. */
  take(now: Instant = systemClock.now()): number {
    const time = toTime('now', now);
    const schedule = this.#schedule;
    if (schedule instanceof Grid) {
      const count = Math.max(schedule.indexAt(time) - schedule.indexAt(this.#checkpoint), 0);
      if (count > 0) this.#checkpoint = schedule.slotAt(schedule.indexAt(time));
      return count;
    }
    if (schedule instanceof PatternSchedule) {
      const count = countMatches(schedule.pattern, schedule.zone, this.#checkpoint, time);
      if (count > 0) this.#checkpoint = latestSlot(schedule, this.#checkpoint, time);
      return count;
    }
    let count = 0;
    let taken = this.#checkpoint;
    for (
      let slot = askMember(schedule, taken, time);
      slot !== null && slot <= time;
      slot = askMember(schedule, slot, time)
    ) {
      taken = slot;
      count++;
    }
    this.#checkpoint = taken;
    return count;
  }

  /** How far `now` is from the slot before it to the next, from 0 up to 1. It is 0 once the schedule has ended. */
  progress(now: Instant = systemClock.now()): number {
    const time = toTime('now', now);
    const next = askSchedule(this.#schedule, time);
    if (next === null) return 0;
    const schedule = this.#schedule;
    const previous = schedule instanceof Grid ? schedule.slotAt(schedule.indexAt(time)) : previousSlot(schedule, time);
    const start = previous ?? Math.min(this.#checkpoint, time);
    return (time - start) / (next - start);
  }
}
