import { InvalidArgumentError } from '../../errors/errors.js';
import { askSchedule, isSchedule } from '../../policies/ask.js';
import type { Policy } from '../../policies/interfaces.js';
import type { Period } from '../../time/instant.js';
import { hasSucceeded, type StoredEntry } from '../records/history.js';
import { slotsLeft } from '../records/progress.js';
import type { Subject } from './job-info.js';

const MAX_SLOTS = 10_000;

/** The slots in the period, less those on record as succeeded and those already asked for. */
export function slotsToBackfill(
  subject: Subject,
  policy: Policy | null,
  history: readonly StoredEntry[],
  { from, until }: Period,
): number[] {
  if (policy === null || !isSchedule(policy)) {
    throw new InvalidArgumentError('Only a job on a schedule has past slots to backfill. For a timer, use runNow.');
  }
  const { spec, timedBy, progress } = subject;
  const asked = timedBy.requests.filter(
    ({ trigger, member }) => trigger === 'backfill' && (member ?? spec.name) === spec.name,
  );
  const done = new Set([
    ...history.filter(hasSucceeded).map(({ scheduledTime }) => scheduledTime),
    ...asked.flatMap((request) => request.slots.slice(request.slots.length - slotsLeft(request, progress))),
  ]);
  const slots: number[] = [];
  for (let slot = askSchedule(policy, from - 1); slot !== null && slot <= until; slot = askSchedule(policy, slot)) {
    if (!done.has(slot) && slots.push(slot) > MAX_SLOTS) {
      throw new InvalidArgumentError('That period has more than 10,000 slots to backfill. Ask for it in parts.');
    }
  }
  return slots;
}
