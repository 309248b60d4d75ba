import { checkInteger } from '../errors/checks.js';
import { systemClock } from '../time/clock.js';
import { type Instant, toDate } from '../time/instant.js';
import { toTimeIn } from '../time/local-time.js';
import { type Answer, askSchedule, askSyncPolicy, checkPolicy, isSchedule } from './ask.js';
import type { Policy } from './interfaces.js';
import { namedZoneOf } from './named-zone.js';

export const MAX_PREVIEWED = 1_000_000;

/**
 * Previews up to `count` times after `from` (default: now), as if every run succeeded at once.
 * A policy with state of its own is advanced by the preview, and an async one is refused.
 */
export function nextTimes(policy: Policy, count: number, from?: Instant): Date[] {
  checkPolicy('The first argument of nextTimes', policy);
  checkInteger('count', count, 0, MAX_PREVIEWED);
  let lastTime = from === undefined ? systemClock.now() : toTimeIn('from', from, () => namedZoneOf(policy));
  let slot: Answer = null;
  const times: Date[] = [];
  while (times.length < count) {
    slot = isSchedule(policy)
      ? askSchedule(policy, lastTime)
      : askSyncPolicy('nextTimes', policy, {
          triggerCount: times.length,
          lastTime,
          context: { lastSlot: toDate(slot), previousSlot: toDate(slot), lastError: null, consecutiveFailures: 0 },
        });
    if (slot === null) break;
    times.push(new Date(slot));
    lastTime = Math.max(lastTime, slot);
  }
  return times;
}
