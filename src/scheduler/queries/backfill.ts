import { InvalidArgumentError } from '../../errors/errors.js';
import { askSchedule, isSchedule } from '../../policies/ask.js';
import type { Policy } from '../../policies/interfaces.js';
import { latestSlot } from '../../policies/latest-slot.js';
import type { Period } from '../../time/instant.js';
import type { StoredEntry } from '../records/history.js';
import { slotsLeft } from '../records/progress.js';
import { rulesOf } from '../records/spec.js';
import type { Subject } from './job-info.js';

const MAX_SLOTS = 10_000;

/** The slots in the period, less those on record as succeeded and those that are going to run in any case. */
export function slotsToBackfill(
  subject: Subject,
  policy: Policy | null,
  history: readonly StoredEntry[],
  { from, until }: Period,
  now: number,
): number[] {
  if (policy === null || !isSchedule(policy)) {
    throw new InvalidArgumentError('Only a job on a schedule has past slots to backfill. For a timer, use runNow.');
  }
  const { spec, timedBy, progress } = subject;
  const catchesUp = rulesOf(timedBy).missed === 'all';
  const due = progress.run?.trigger === 'schedule' ? askSchedule(policy, progress.run.slot) : progress.position.next;
  const last = Math.min(until, now, catchesUp && due !== null ? due - 1 : Infinity);
  const asked = timedBy.requests.filter(
    ({ trigger, member }) => trigger === 'backfill' && (member ?? spec.name) === spec.name,
  );
  const done = new Set([
    progress.run?.slot,
    ...(due !== null && due <= now && !catchesUp ? [latestSlot(policy, due, now)] : []),
    ...history
      .filter(({ outcome, trigger }) => outcome === 'succeeded' && trigger !== 'runNow')
      .map(({ scheduledTime }) => scheduledTime),
    ...asked.flatMap((request) => request.slots.slice(request.slots.length - slotsLeft(request, progress))),
  ]);
  const slots: number[] = [];
  for (let slot = askSchedule(policy, from - 1); slot !== null && slot <= last; slot = askSchedule(policy, slot)) {
    if (!done.has(slot) && slots.push(slot) > MAX_SLOTS) {
      throw new InvalidArgumentError('That period has more than 10,000 slots to backfill. Ask for it in parts.');
    }
  }
  return slots;
}
