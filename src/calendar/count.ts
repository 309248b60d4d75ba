import { SECOND, SECONDS_PER_DAY } from '../time/units.js';
import type { Zone } from '../time/zone.js';
import type { Pattern } from './pattern.js';
import { nextMatch } from './search.js';
import { nextWallSecond } from './wall-search.js';

/** How many of a day's matches are at or before this second of it. */
function matchesUpTo({ hours, minutes, seconds }: Pattern, second: number): number {
  const parts = [
    [hours.values(), Math.floor(second / 3600)],
    [minutes.values(), Math.floor(second / 60) % 60],
    [seconds.values(), second % 60],
  ] as const;
  let [count, isLevel] = [0, true];
  for (const [values, value] of parts) {
    count = count * values.length + (isLevel ? values.filter((other) => other < value).length : 0);
    isLevel &&= values.includes(value);
  }
  return count + Number(isLevel);
}

/** How many matches are after `from` and at most `until`. It takes a day at a step, but one match near a clock change. */
export function countMatches(pattern: Pattern, zone: Zone, from: number, until: number): number {
  const next = (time: number): number => nextMatch(pattern, nextWallSecond, zone, time) ?? Infinity;
  let count = 0;
  for (let slot = next(from); slot <= until;) {
    const second = slot / SECOND;
    const { offset, changedAt, shift, end } = zone.spanAt(second);
    const midnight = Math.floor((second + offset) / SECONDS_PER_DAY) * SECONDS_PER_DAY - offset;
    const isNearChange = shift !== 0 && second - changedAt <= Math.abs(shift);
    const last = isNearChange ? second : Math.min(midnight + SECONDS_PER_DAY - 1, end - 1, Math.floor(until / SECOND));
    count +=
      1 + (last === second ? 0 : matchesUpTo(pattern, last - midnight) - matchesUpTo(pattern, second - midnight));
    slot = next(last * SECOND);
  }
  return count;
}
