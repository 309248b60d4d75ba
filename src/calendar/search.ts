// Turns wall-clock matches into instants, by the rules for skipped and repeated local times.
import { SECOND } from '../time/units.js';
import { SHIFT_BOUND, type Span, type Zone } from '../time/zone.js';
import { FIRST_WALL_SECOND } from './wall-search.js';

const FIRST_SECOND = FIRST_WALL_SECOND - SHIFT_BOUND;
const LAST_SECOND = Date.UTC(10_000, 0, 3) / SECOND;

/** What the rules for clock changes need to know of a pattern. */
export interface TimesOfDay {
  readonly hours: { readonly isFull: boolean };
  readonly minutes: { readonly isSweep: boolean };
  /** Whether a repeated wall time matches only the first time, whatever the hours and minutes. */
  readonly neverRepeats?: boolean;
}

/** The earliest wall second whose match counts at `second` or later in this span. */
function earliestWallSecond(pattern: TimesOfDay, span: Span, second: number): number {
  const wall = second + span.offset;
  if (span.shift === 0) return wall;
  // The first instant after a gap answers for every wall time in it.
  if (span.shift > 0) return second === span.changedAt && !pattern.hours.isFull ? wall - span.shift : wall;
  const repeats = !pattern.neverRepeats && (pattern.hours.isFull || pattern.minutes.isSweep);
  return repeats ? wall : Math.max(wall, span.changedAt + span.offset - span.shift);
}

/**
 * The first matching instant strictly after `time`, in epoch milliseconds, or null.
 *
 * @param nextWallSecond - Gives the pattern's first wall second that is `from` or later, or `Infinity`.
 */
export function nextMatch<Pattern extends TimesOfDay>(
  pattern: Pattern,
  nextWallSecond: (pattern: Pattern, from: number) => number,
  zone: Zone,
  time: number,
): number | null {
  let second = Math.max(Math.floor(time / SECOND) + 1, FIRST_SECOND);
  let searchedFrom = Infinity;
  let wall = Infinity;
  while (second < LAST_SECOND) {
    const span = zone.spanAt(second);
    const from = earliestWallSecond(pattern, span, second);
    if (from < searchedFrom || from > wall) {
      wall = nextWallSecond(pattern, from);
      searchedFrom = from;
    }
    const match = Math.max(wall - span.offset, second);
    if (match < span.end) return match * SECOND;
    // Only a change close to the start or to the match can alter the answer, so those between are leapt over.
    second = span.end - second < SHIFT_BOUND ? span.end : Math.max(span.end, match - SHIFT_BOUND);
  }
  return null;
}
