import { SECOND, SECONDS_PER_DAY } from '../time/units.js';
import type { Zone } from '../time/zone.js';
import type { Pattern } from './pattern.js';

/** The wall-clock fields that a schedule's slots can have. They all fall on whole seconds. */
export type TimeFields = Pick<Pattern, 'seconds' | 'minutes' | 'hours'>;

/**
 * Given that `pattern` matches `slot`, the instant up to which it matches every slot with these fields: the end of
 * the minute, hour or day. It lets an exclusion leap over a weekend of seconds.
 */
export function matchesAllUntil(pattern: Pattern, zone: Zone, fields: TimeFields, slot: number): number {
  const second = slot / SECOND;
  const span = zone.spanAt(second);
  // At the end of a gap and in a repeated hour, matches follow other rules.
  const isIrregular = span.shift > 0 ? second === span.changedAt : second < span.changedAt - span.shift;
  if (isIrregular || !pattern.seconds.includes(fields.seconds)) return slot;
  let unit = 60;
  if (pattern.minutes.includes(fields.minutes)) unit = pattern.hours.includes(fields.hours) ? SECONDS_PER_DAY : 3600;
  const end = (Math.floor((second + span.offset) / unit) + 1) * unit - span.offset;
  return Math.min(end, span.end) * SECOND - 1;
}
