// A calendar's slots on the wall clock, for the search for two that are too close.
import { InvalidExpressionError } from '../../errors/errors.js';
import { DAY } from '../../time/units.js';
import type { WallSlots } from '../close-slots.js';
import { type Calendar, Starts } from './calendar.js';
import type { Rule } from './rule-parts.js';

/** In a period of several days, BYSETPOS may pick other times on each. */
function picksByDay({ positions, frequency }: Rule): boolean {
  return positions.length > 0 && ['WEEKLY', 'MONTHLY', 'YEARLY'].includes(frequency);
}

export function wallSlotsOfCalendar({ events, starts, zone: firstZone }: Calendar): WallSlots {
  const zone = starts.recurring[0]?.zone ?? firstZone;
  const other = starts.recurring.find((event) => event.zone.id !== zone.id);
  if (other) {
    throw new InvalidExpressionError(
      `minInterval needs one wall clock, and this calendar has rules in ${zone.name} and ${other.zone.name}.`,
    );
  }
  const onClock = events.map((event) => event.onWallClockOf(zone));
  const all = new Starts(onClock);
  const series = onClock.flatMap((event) => event.series);
  const dayOf = (wall: number): number => Math.floor(wall / DAY);
  const editedDays = new Set([
    ...all.listed.map(dayOf),
    ...all.recurring.flatMap((event) => [...event.excludedDays, ...Array.from(event.excludedTimes, dayOf)]),
  ]);

  // A rule's first time on a day decides the rest, unless BYSETPOS picks them or the rule ends that day.
  const kindOfDay = (day: number): string | null => {
    if (editedDays.has(day)) return null;
    let kind = '';
    for (const { rule, slots } of series) {
      const time = (slots.after(day * DAY - 1) ?? Infinity) - day * DAY;
      if (time < DAY && (picksByDay(rule) || slots.after((day + 1) * DAY - 1) === null)) return null;
      kind += time < DAY ? `${time},` : ',';
    }
    return kind;
  };
  return {
    after: (wall) => all.after(wall),
    kindOfDay,
    lastChange: Math.max(all.listed.at(-1) ?? -Infinity, ...all.recurring.map(({ start }) => start.time)),
    weight: 1 + series.length + series.filter(({ rule }) => picksByDay(rule)).length,
  };
}
