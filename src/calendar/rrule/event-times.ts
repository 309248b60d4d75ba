// The lines of one event to what they say about its times. No zone is looked up yet.
import { InvalidExpressionError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../time/units.js';
import { type EventLines, linesNamed, unescaped, valueOf } from './content-lines.js';
import { type DateValue, dateValuesOf } from './date-values.js';
import { readRuleParts, type Rule } from './rule-parts.js';
import { SECONDS_IN } from './rule-periods.js';

export interface EventTimes {
  readonly start: DateValue | null;
  readonly rules: readonly Rule[];
  readonly added: readonly DateValue[];
  readonly excluded: readonly DateValue[];
  /** How many whole days each occurrence covers. It is 0 unless the event is an all-day one. */
  readonly wholeDays: number;
}

const DURATION = /^\+?P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?$/i;
const DURATION_UNITS = [7 * DAY, DAY, HOUR, MINUTE, SECOND];

/** On the wall clock. The end does not bear on any slot, so one that cannot be read counts as missing. */
export function lengthOf(lines: EventLines): number {
  const [, ...amounts] = DURATION.exec(valueOf(lines, 'DURATION') ?? '') ?? [];
  if (amounts.length > 0)
    return DURATION_UNITS.reduce((sum, unit, index) => sum + unit * Number(amounts[index] ?? 0), 0);
  try {
    const [start, end] = ['DTSTART', 'DTEND'].map((name) => linesNamed(lines, name).flatMap(dateValuesOf)[0]);
    return start && end ? end.wall - start.wall : 0;
  } catch {
    return 0;
  }
}

function namesTimes({ frequency, hours, minutes, seconds }: Rule): boolean {
  return SECONDS_IN[frequency] !== undefined || [...hours, ...minutes, ...seconds].some((value) => value !== 0);
}

/** Some products write an all-day event as one from midnight to midnight, or to 23:59. */
function wholeDaysOf(lines: EventLines, { start, rules, added }: Omit<EventTimes, 'wholeDays'>): number {
  const isAtMidnight = ({ wall }: DateValue): boolean => wall % DAY === 0;
  if (start === null || !isAtMidnight(start) || rules.some(namesTimes) || !added.every(isAtMidnight)) return 0;
  return Math.max(Math.floor((lengthOf(lines) + MINUTE) / DAY), start.isDate ? 1 : 0);
}

function readTimes(lines: EventLines): EventTimes {
  if (valueOf(lines, 'EXRULE') !== undefined) {
    throw new InvalidExpressionError(
      'EXRULE is not supported. Give it to an rrule() of its own, and leave that out with except().',
    );
  }
  const values = (name: string): DateValue[] => linesNamed(lines, name).flatMap(dateValuesOf);
  const [start = null, otherStart] = values('DTSTART');
  if (otherStart) throw new InvalidExpressionError('it has more than one DTSTART.');
  const rules = linesNamed(lines, 'RRULE').map(({ value }) => readRuleParts(value));
  const times = { start, rules, added: values('RDATE'), excluded: values('EXDATE') };
  return { ...times, wholeDays: wholeDaysOf(lines, times) };
}

/** Runs a step on an event, and names that event in an error. */
export function inEvent<Result>(lines: EventLines, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    const summary = valueOf(lines, 'SUMMARY');
    if (summary === undefined || !(error instanceof InvalidExpressionError)) throw error;
    error.message = `in the event ${show(unescaped(summary))}, ${error.message}`;
    throw error;
  }
}

export function readEventTimes(lines: EventLines): EventTimes {
  return inEvent(lines, () => readTimes(lines));
}
