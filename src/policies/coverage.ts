// How far one schedule is known to contain another's slots, so that an exclusion can leap where it would step.
import { matchesAllUntil, type TimeFields } from '../calendar/cover.js';
import { HOURS, MINUTES, SECONDS } from '../calendar/field-kinds.js';
import { ValueSet } from '../calendar/value-set.js';
import { SECOND } from '../time/units.js';
import type { Zone } from '../time/zone.js';
import { Grid } from './every.js';
import type { ISchedule } from './interfaces.js';
import { PatternSchedule } from './pattern-schedule.js';
import { askMember } from './search-budget.js';
import { Union } from './union.js';

let anyTime: TimeFields | undefined;

function fieldsOf(schedule: ISchedule, zone: Zone): TimeFields | null {
  anyTime ??= {
    seconds: new ValueSet(SECONDS, '*'),
    minutes: new ValueSet(MINUTES, '*'),
    hours: new ValueSet(HOURS, '*'),
  };
  if (schedule instanceof PatternSchedule) return schedule.zone.id === zone.id ? schedule.pattern : anyTime;
  if (schedule instanceof Grid)
    return schedule.slotAt(0) % SECOND === 0 && schedule.slotAt(1) % SECOND === 0 ? anyTime : null;
  return null;
}

/** Null if `excluded` lacks this slot of `schedule`. Otherwise an instant up to which it has them all. */
export function coveredUntil(excluded: ISchedule, schedule: ISchedule, slot: number): number | null {
  if (excluded instanceof Union) {
    const ends = excluded.members.flatMap((member) => coveredUntil(member, schedule, slot) ?? []);
    return ends.length === 0 ? null : Math.max(...ends);
  }
  if (askMember(excluded, slot - 1) !== slot) return null;
  if (!(excluded instanceof PatternSchedule)) return slot;
  const fields = fieldsOf(schedule, excluded.zone);
  return fields === null ? slot : matchesAllUntil(excluded.pattern, excluded.zone, fields, slot);
}
