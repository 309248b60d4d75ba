import { withCure } from '../../errors/cure.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { askSchedule } from '../../policies/ask.js';
import { scheduleOf, slotBeforeJitter } from '../../policies/combinators/jitter.js';
import type { Policy } from '../../policies/interfaces.js';
import { formatInstant, type Period } from '../../time/instant.js';
import { type StoredEntry, timeOfEntry } from '../model/history.js';
import type { Job, SlotRange } from '../model/job.js';
import { holdOn } from '../model/spec.js';
import type { Subject } from './job-info.js';

export const MAX_BACKFILL_SLOTS = 10_000;

/** The time up to which a job may have had entries, of one series, that its history has since dropped. */
function seriesForgottenUntil({ progress }: Job, history: readonly StoredEntry[], isSuccess: boolean): number {
  const kept = history.filter(({ outcome }) => (outcome === 'succeeded') === isSuccess);
  const oldest = kept.at(-1);
  const everWritten = isSuccess ? progress.successEntries : progress.otherEntries;
  const dropped = everWritten <= kept.length ? -Infinity : oldest ? timeOfEntry(oldest) : progress.updatedAt;
  return Math.max(dropped, progress.forgottenUntil ?? -Infinity);
}

export function successesForgottenUntil(job: Job, history: readonly StoredEntry[]): number {
  return seriesForgottenUntil(job, history, true);
}

/** The time up to which a job may have had entries that its history has since dropped. */
export function forgottenUntil(job: Job, history: readonly StoredEntry[]): number {
  return Math.max(seriesForgottenUntil(job, history, true), seriesForgottenUntil(job, history, false));
}

/** Whether any of these times is among those that have been backfilled, which may be from before the job was added. */
export function isInPastBackfill({ progress: { backfilled } }: Job, from: number, until = from): boolean {
  return backfilled !== null && backfilled[0] <= until && from <= backfilled[1];
}

/** The slots in the period, less those on record as succeeded and those that are going to run in any case. */
export function rangesToBackfill(
  { job, timedBy }: Subject,
  policy: Policy | null,
  history: readonly StoredEntry[],
  { from, until }: Period,
  force: boolean,
): { ranges: SlotRange[]; count: number } {
  const schedule = policy && timedBy.spec.policy && scheduleOf(policy);
  if (!policy || !schedule)
    throw withCure(
      new InvalidArgumentError('Only a job on a schedule has past slots to backfill. For any other, use runNow.'),
      'runNow',
      'use runNow',
    );
  const { position, runs, requests, question, end } = timedBy.progress;
  const slotOf = (time: number): number => slotBeforeJitter(policy, time);
  const isMine = ({ member }: { member?: string }): boolean => (member ?? job.name) === job.name;

  // From here on, the slots are still the schedule's to run or drop.
  const isGoing = end === null && holdOn(timedBy.spec) === null;
  const undecided =
    position.next === null
      ? Math.max(position.cursor ?? -Infinity, question?.since ?? -Infinity) + 1
      : slotOf(position.next);
  const last = isGoing ? Math.min(until, undecided - 1) : until;
  const ran = history.filter(({ outcome, trigger }) => outcome !== 'missed' && trigger !== 'runNow');
  const taken = new Set([
    ...ran.filter(({ outcome }) => outcome === 'succeeded').map(({ scheduledTime }) => slotOf(scheduledTime)),
    ...runs.filter((run) => run.trigger !== 'runNow' && isMine(run)).map(({ slot }) => slotOf(slot)),
  ]);
  const asked = requests.flatMap((request) => (request.trigger !== 'runNow' && isMine(request) ? request.ranges : []));
  const horizon = force ? -Infinity : successesForgottenUntil(job, history);
  // An old entry is not the last word on its slot if a rerun or a backfill may have succeeded since, and been dropped.
  const lastWords = history.filter(
    (entry) =>
      entry.trigger !== 'runNow' &&
      (timeOfEntry(entry) >= horizon ||
        (entry.outcome !== 'interrupted' && !isInPastBackfill(timedBy, entry.scheduledTime, entry.until))),
  );
  const onRecord = new Set(lastWords.map(({ scheduledTime }) => slotOf(scheduledTime)));
  const isOnRecord = (slot: number): boolean =>
    onRecord.has(slot) ||
    lastWords.some(({ scheduledTime, until = -Infinity }) => scheduledTime <= slot && slot <= until);

  const ranges: [number, number][] = [];
  let count = 0;
  let range: [number, number] | undefined;
  for (let slot = askSchedule(schedule, from - 1); slot !== null && slot <= last; slot = askSchedule(schedule, slot)) {
    const current = slot;
    if (taken.has(slot) || asked.some(([first, final]) => first <= current && current <= final)) {
      range = undefined;
      continue;
    }
    const mayHaveRun = slot > job.spec.addedAt || isInPastBackfill(timedBy, slot);
    if (mayHaveRun && slot <= horizon && !isOnRecord(slot)) {
      const error = new InvalidArgumentError(
        `History no longer shows whether the slot at ${formatInstant(slot)} succeeded, because entries up to ` +
          `${formatInstant(horizon)} have been dropped. Backfill from then, or pass force: true to run such slots whatever became of them.`,
      );
      throw withCure(error, 'force', 'pass force: true');
    }
    if (++count > MAX_BACKFILL_SLOTS)
      throw new InvalidArgumentError('That period has more than 10,000 slots to backfill. Ask for it in parts.');
    if (range) range[1] = slot;
    else {
      range = [slot, slot];
      ranges.push(range);
    }
  }
  return { ranges, count };
}
