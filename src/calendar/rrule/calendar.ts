// The instants and the whole days of several events together.
import { indexOfFirstFrom, sortedSet } from '../../time/sorted.js';
import { DAY } from '../../time/units.js';
import { dayAt, instantOf } from '../../time/wall.js';
import type { Zone } from '../../time/zone.js';
import type { Recurrence } from './recurrence.js';
import { LAST_DAY } from './rule-days.js';

/** Events that only list their times may be thousands, so those times are searched as one list. */
export class Starts {
  readonly listed: readonly number[];
  readonly recurring: readonly Recurrence[];

  constructor(events: readonly Recurrence[]) {
    this.listed = sortedSet(events.flatMap((event) => event.listed()));
    this.recurring = events.filter(({ series }) => series.length > 0);
  }

  /** The first strictly after `time`, or `Infinity`. */
  after(time: number): number {
    let slot = this.listed[indexOfFirstFrom(this.listed, time + 1)] ?? Infinity;
    for (const event of this.recurring) slot = Math.min(slot, event.after(time));
    return slot;
  }
}

export class Calendar {
  readonly starts: Starts;
  /** Those of the events that are not all-day ones. */
  readonly timedStarts: Starts;
  readonly allDay: readonly Recurrence[];
  /** That of the first event. */
  readonly zone: Zone;

  constructor(readonly events: readonly [Recurrence, ...Recurrence[]]) {
    this.allDay = events.filter(({ wholeDays }) => wholeDays > 0);
    this.starts = new Starts(events);
    this.timedStarts =
      this.allDay.length === 0 ? this.starts : new Starts(events.filter(({ wholeDays }) => wholeDays === 0));
    this.zone = events[0].zone;
  }

  /** The last day of an all-day occurrence that covers this day, or null if none does. */
  lastCovered(day: number): number | null {
    for (const event of this.allDay) {
      const { zone, wholeDays, series, added, start } = event;
      const earliest = Math.max((day - wholeDays + 1) * DAY, Math.min(start.wall, added[0] ?? Infinity) - 2 * DAY);
      const isOver = series.length === 0 && (added.at(-1) as number) < earliest - DAY;
      const slot = isOver || earliest > day * DAY ? Infinity : event.after(instantOf(zone, earliest) - 1);
      if (slot < (day + 2) * DAY && dayAt(zone, slot) <= day)
        return Math.max(Math.min(dayAt(zone, slot) + wholeDays - 1, LAST_DAY), day);
    }
    return null;
  }

  /** The last day that an all-day event covers by a date that is written out, or `-Infinity`. */
  get lastListedDay(): number {
    const ends = this.allDay.flatMap((event) =>
      event.listed().map((time) => dayAt(event.zone, time) + event.wholeDays - 1),
    );
    return ends.reduce((last, day) => Math.max(last, day), -Infinity);
  }
}
