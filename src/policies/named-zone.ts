import type { Zone } from '../time/zone.js';
import { scheduleOf } from './combinators/jitter.js';
import { zonesIn } from './combinators/members.js';
import type { Policy } from './interfaces.js';

/** The zone in which local text beside a policy is read: the one that all its parts were given, if there is one. */
export function namedZoneOf(policy: Policy): Zone | undefined {
  const zones = zonesIn(scheduleOf(policy) ?? policy);
  return zones.every(({ id, isHost }) => !isHost && id === zones[0]?.id) ? zones[0] : undefined;
}
