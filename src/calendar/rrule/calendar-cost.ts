// How long a calendar could keep the process busy, when it is built or asked for any slot.
// It is reckoned from the text and not timed, so the same text is always accepted or always refused.
import { InvalidExpressionError } from '../../errors/errors.js';
import { greatestCommonDivisor } from '../../time/divisor.js';
import { DAY, SECONDS_PER_DAY } from '../../time/units.js';
import type { EventTimes } from './event-times.js';
import type { Rule } from './rule-parts.js';
import { SECONDS_IN } from './rule-periods.js';
import { YEARS_COUNTED_IN_ZONE } from './rule-slots.js';

// Each figure is in milliseconds, on a slow machine.
const LIMIT = 45;
/** What is set aside for the search that `minInterval` makes. */
const MIN_INTERVAL_RESERVE = 15;
const PER_ZONE = 1;
/** To find a zone's clock changes in a quarter of a year. */
const PER_QUARTER = 0.2;
const PER_RULE = 1;
const PER_RULE_WITH_WEEKS = 5;
const PER_EVENT = 0.06;
const PER_DATE = 0.005;
/** To list one time of day. */
const PER_TIME = 0.00015;
/** To try one day. */
const PER_DAY = 0.0003;

/** How many times of day the rule may have. */
function timesOfDay({ frequency, hours, minutes, seconds, interval, positions }: Rule): number {
  const length = SECONDS_IN[frequency];
  const [inMinute, inHour] = [seconds.length || 1, (seconds.length || 1) * (minutes.length || 1)];
  if (length === undefined) return inHour * (hours.length || 1) + 10 * positions.length;
  const periods = SECONDS_PER_DAY / greatestCommonDivisor(length * interval, SECONDS_PER_DAY);
  return periods * (length === 1 ? 1 : length === 60 ? inMinute : inHour);
}

/** How many days pass before the times of day repeat. */
function cycleOf({ frequency, interval }: Rule): number {
  const step = (SECONDS_IN[frequency] ?? 0) * interval;
  return step === 0 ? 1 : step / greatestCommonDivisor(step, SECONDS_PER_DAY);
}

/** At most how many quarters of a year are looked at to count one time. */
function quartersPerTime({ frequency, interval, months, monthDays, yearDays, weeks }: Rule, cycle: number): number {
  const namesDates = months.length + monthDays.length + yearDays.length + weeks.length > 0;
  if (namesDates || frequency === 'MONTHLY' || frequency === 'YEARLY') return 2;
  return Math.min((7 * interval * cycle) / 91, 2);
}

function costOfRule(rule: Rule, exclusions: number): number {
  const cycle = cycleOf(rule);
  const count = rule.count ?? 0;
  // A search may go round the whole cycle for each time, if parts of the rule pass over most of them.
  const isSieved = rule.hours.length + rule.minutes.length + rule.seconds.length > 0;
  const searched = isSieved ? cycle * 30 : 1;
  const counted = Math.min(count * searched, cycle * 14 * 366);
  const tried =
    searched * (1 + exclusions) +
    counted +
    (rule.positions.length > 0 ? 64 * 366 * (1 + rule.positions.length / 50) : 0);
  const quarters = Math.min(count * quartersPerTime(rule, isSieved ? cycle : 1), 4 * YEARS_COUNTED_IN_ZONE);
  return (
    (rule.weeks.length > 0 ? PER_RULE_WITH_WEEKS : PER_RULE) +
    (timesOfDay(rule) + 3 * Math.min(cycle, SECONDS_PER_DAY)) * PER_TIME +
    quarters * PER_QUARTER +
    tried * PER_DAY
  );
}

export function checkCost(events: readonly EventTimes[], hasMinInterval: boolean): void {
  const zones = new Set<string | null>();
  const quarters = new Set<string>();
  let cost = events.length * PER_EVENT + (hasMinInterval ? MIN_INTERVAL_RESERVE : 0);
  for (const { start, rules, added, excluded } of events) {
    for (const date of [start, ...added, ...excluded, ...rules.map(({ until }) => until)]) {
      if (date === null) continue;
      const zoneId = date.zoneId ?? start?.zoneId ?? null;
      zones.add(zoneId);
      quarters.add(`${Math.floor(date.wall / (91 * DAY))} ${zoneId ?? ''}`);
      cost += PER_DATE;
    }
    for (const rule of rules) cost += costOfRule(rule, excluded.length);
  }
  if (cost + zones.size * PER_ZONE + quarters.size * PER_QUARTER <= LIMIT) return;
  throw new InvalidExpressionError(
    'it would take too long to work out. Use fewer rules, dates and zones, UNTIL in place of a large COUNT, and an ' +
      'INTERVAL that divides a day evenly. If you trust the text, read it with rrule().',
  );
}
