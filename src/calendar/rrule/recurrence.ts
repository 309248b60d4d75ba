// iCalendar text to the set of instants that it names: those of the rule and of RDATE, less those of EXDATE.
import { InvalidExpressionError } from '../../errors/errors.js';
import type { Start } from '../../time/local-time.js';
import { indexOfFirstFrom, sortedSet } from '../../time/sorted.js';
import { DAY } from '../../time/units.js';
import { dayAt, instantOf } from '../../time/wall.js';
import type { Zone } from '../../time/zone.js';
import { type ContentLine, recurrenceLines } from './content-lines.js';
import { type DateValue, dateValuesOf } from './date-values.js';
import { readRuleParts, type Rule, withImpliedParts } from './rule-parts.js';
import { RuleSlots } from './rule-slots.js';

export interface RecurrenceText {
  readonly start: DateValue | null;
  /** What Google Calendar and Apple's say that an all-day event's dates are in. */
  readonly calendarZone: string | undefined;
  readonly rule: Rule | null;
  readonly added: readonly DateValue[];
  readonly excluded: readonly DateValue[];
}

export function readRecurrenceText(text: string): RecurrenceText {
  const lines = recurrenceLines(text);
  const named = (name: string): ContentLine[] => lines.filter((line) => line.name === name);
  const [start = null, otherStart] = named('DTSTART').flatMap(dateValuesOf);
  const [rule = null, otherRule] = named('RRULE').map(({ value }) => readRuleParts(value));
  const added = named('RDATE').flatMap(dateValuesOf);
  if (otherStart) throw new InvalidExpressionError('it has more than one DTSTART.');
  if (otherRule)
    throw new InvalidExpressionError('it has more than one RRULE. Read each on its own, and join them with union().');
  if (rule === null && added.length === 0) {
    throw new InvalidExpressionError('it has no RRULE or RDATE line. For a time that does not recur, use at().');
  }
  return {
    start,
    calendarZone: named('X-WR-TIMEZONE')[0]?.value,
    rule,
    added,
    excluded: named('EXDATE').flatMap(dateValuesOf),
  };
}

export class Recurrence {
  /** With its implied parts. */
  readonly rule: Rule | null;
  /** The last instant that the rule may give, by its UNTIL. */
  readonly until: number;
  readonly added: readonly number[];
  readonly excludedTimes: ReadonlySet<number>;
  readonly excludedDays: ReadonlySet<number>;
  private readonly slots: RuleSlots | null;

  /** Floating times and dates are in the zone of the start. */
  constructor(
    { rule, added, excluded }: RecurrenceText,
    readonly start: Start,
    readonly zone: Zone,
  ) {
    const instant = (value: DateValue, shift = 0): number => instantOf(value.zone ?? zone, value.wall + shift);
    const timeOfDay = start.wall - Math.floor(start.wall / DAY) * DAY;
    const until = rule?.until;
    this.rule = rule && withImpliedParts(rule, start.wall);
    this.until = !until ? Infinity : until.isDate ? instant(until, DAY) - 1 : instant(until);
    this.slots = this.rule && new RuleSlots(this.rule, zone, start, this.until);
    const extra = added.map((value) => instant(value, value.isDate ? timeOfDay : 0));
    this.added = sortedSet(rule ? extra : [start.time, ...extra]);
    this.excludedTimes = new Set(excluded.filter(({ isDate }) => !isDate).map((value) => instant(value)));
    this.excludedDays = new Set(excluded.filter(({ isDate }) => isDate).map(({ wall }) => wall / DAY));

    if (this.after(Math.min(start.time, this.added[0] ?? Infinity) - 1) !== null) return;
    const endsFirst = this.added.length === 0 && this.slots?.after(start.time - 1) === null;
    throw new InvalidExpressionError(
      `it can never match: ${endsFirst ? 'its UNTIL is before its first time' : 'EXDATE leaves out all of its times'}.`,
    );
  }

  /** The first instant strictly after `time`, or null. */
  after(time: number): number | null {
    for (;;) {
      const added = this.added[indexOfFirstFrom(this.added, time + 1)] ?? Infinity;
      const slot = Math.min(this.slots?.after(time) ?? Infinity, added);
      if (slot === Infinity) return null;
      const day = this.excludedDays.size === 0 ? NaN : dayAt(this.zone, slot);
      if (this.excludedDays.has(day)) time = Math.max(slot, instantOf(this.zone, (day + 1) * DAY) - 1);
      else if (this.excludedTimes.has(slot)) time = slot;
      else return slot;
    }
  }
}
