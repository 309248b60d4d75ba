// Whether an intersection or exclusion will ever yield cannot be known in general, so each search has a budget.
// It is counted in questions and not in time, so the same search always has the same outcome.
import { SearchLimitError } from '../../errors/errors.js';
import { toIso } from '../../time/instant.js';
import { DAY } from '../../time/units.js';
import { type Answer, askSchedule } from '../ask.js';
import { LAST_TIME, Schedule } from '../built-in.js';
import type { ISchedule } from '../interfaces.js';
import { checkTimeLimit } from '../time-limit.js';

const MAX_QUESTIONS = 100_000;
// The rarest date, 29 February on a given weekday, comes within 40 years.
const HORIZON = 50 * 366 * DAY;
// A few long leaps are cheap, so they may pass the horizon.
const FREE_QUESTIONS = 100;

let depth = 0;
let questions = 0;

/** Asks a schedule inside a wrapper. The question counts against any search that is under way. Past `limit` it may give null. */
export function askMember(schedule: ISchedule, time: number, limit: number): Answer {
  questions++;
  checkTimeLimit();
  if (time >= limit || time >= LAST_TIME) return null;
  return schedule instanceof Schedule ? schedule.find(time, limit) : askSchedule(schedule, time);
}

/**
 * Tries candidates until one is accepted. `advance` accepts one by giving it back, or else gives a later one.
 * Nested searches share one budget, which would otherwise multiply.
 */
export function search(what: string, first: Answer, limit: number, advance: (candidate: number) => Answer): Answer {
  if (depth++ === 0) questions = 0;
  const askedBefore = questions;
  try {
    let candidate = first;
    while (first !== null && candidate !== null) {
      if (candidate > limit) return null;
      const following = advance(candidate);
      if (following === candidate) break;
      const isPastHorizon = candidate - first > HORIZON && questions - askedBefore > FREE_QUESTIONS;
      if (following !== null && (questions > MAX_QUESTIONS || isPastHorizon)) {
        throw new SearchLimitError(
          `The ${what} has no time from ${toIso(first)} to ${toIso(candidate)}, where the search gave up, and may never have one. ` +
            'Check that its parts can meet. To leave out a long stretch use days(), and to end a schedule use between().',
          candidate,
        );
      }
      candidate = following;
    }
    return candidate;
  } finally {
    depth--;
  }
}
