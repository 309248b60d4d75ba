// The slots that were due when a recurring job's policy was changed. They still run, as `missed` says.
import { askSchedule } from '../../policies/ask.js';
import { scheduleOf, slotBeforeJitter } from '../../policies/combinators/jitter.js';
import type { ISchedule } from '../../policies/interfaces.js';
import { latestSlot } from '../../policies/latest-slot.js';
import { dropSlots, type MissedReason } from '../../runs/missed.js';
import { isPolicyFault } from '../../runs/planner.js';
import type { Change } from './change.js';
import type { SlotsRequest } from './job.js';
import type { JobRules } from './options.js';
import { isTimed, recordMissed, uncountSlots } from './planning.js';
import type { PolicyRef } from './policy-ref.js';

/** Null for a timer, and for a schedule whose code is in another process. */
function scheduleIn(ref: PolicyRef | undefined): ISchedule | null {
  return ref?.policy ? scheduleOf(ref.policy) : null;
}

/** Asks for runs of the slots that are due under the old policy, and moves the job past them. Any others are left. */
export function oweDueSlots(change: Change, rules: JobRules): void {
  const { spec, progress } = change.job;
  const runsLeft = rules.maxCount - progress.position.triggerCount;
  if (spec.policy === null || !isTimed(change.job) || progress.end !== null || runsLeft <= 0) return;
  try {
    const first = firstDueSlot(change, spec.policy, rules);
    if (first === null) return;
    const schedule = scheduleIn(spec.policy);
    if (schedule === null) oweOnlyKnownSlot(change, spec.policy, first);
    else if (rules.missed === 'all')
      oweInOrder(change, spec.policy, schedule, first, Math.min(runsLeft, rules.catchUpLimit));
    else oweLatest(change, spec.policy, schedule, first);
  } catch (error) {
    // The fault is reported when the rest of the slots are dropped.
    if (!isPolicyFault(error)) throw error;
  }
}

function firstDueSlot({ job, now }: Change, ref: PolicyRef, rules: JobRules): number | null {
  const { position, question } = job.progress;
  const { next, cursor } = position;
  // A run that is to be made again has had its slot.
  if (position.repeats > 0) return null;
  if (next !== null) {
    // A slot that has come, and is only waiting out its jitter, is due too.
    const slot = next > now && ref.policy ? slotBeforeJitter(ref.policy, next) : next;
    return slot <= now ? slot : null;
  }
  // A slot that has come during a run is dropped as an overlap, unless the job catches up.
  const isDuringRun = job.progress.runs.length > 0;
  const schedule = scheduleIn(ref);
  const after = Math.max(cursor ?? -Infinity, question?.since ?? -Infinity);
  if (schedule === null || after === -Infinity || (isDuringRun && rules.missed !== 'all')) return null;
  const slot = askSchedule(schedule, after);
  return slot !== null && slot <= now ? slot : null;
}

function oweOnlyKnownSlot(change: Change, ref: PolicyRef, slot: number): void {
  owe(change, ref, slot, slot, 1);
  // The old code is gone, so its later slots cannot be named. They are recorded as one stretch, if it may have had any.
  if (change.now - slot >= ref.sampledGap)
    recordMissed(change, { from: slot + 1, until: change.now, count: 1, reason: 'change' });
  change.job.progress.position.cursor = change.now;
}

function oweInOrder(change: Change, ref: PolicyRef, schedule: ISchedule, first: number, most: number): void {
  let last = first;
  let count = 1;
  for (; count < most; count++) {
    const slot = askSchedule(schedule, last);
    if (slot === null || slot > change.now) break;
    last = slot;
  }
  owe(change, ref, first, last, count);
}

function oweLatest(change: Change, ref: PolicyRef, schedule: ISchedule, first: number): void {
  const hasLater = (askSchedule(schedule, first) ?? Infinity) <= change.now;
  const latest = hasLater ? latestSlot(schedule, first, change.now) : first;
  if (hasLater)
    recordMissed(change, dropSlots(schedule, first, latest - 1, change.job.spec.rules.catchUpLimit, 'change'));
  owe(change, ref, latest, latest, 1);
}

/** The runs count toward `maxCount` from now, so that the new policy cannot take the job past it. */
function owe({ job }: Change, policy: PolicyRef, from: number, until: number, count: number): void {
  const { progress } = job;
  progress.requests = [...progress.requests, { trigger: 'schedule', number: 0, policy, ranges: [[from, until]] }];
  progress.position.triggerCount += count;
  progress.position.next = null;
  progress.position.cursor = until;
}

/** Records the slots that are owed as missed, because of a later edit. */
export function dropOwedSlots(change: Change, reason: MissedReason): void {
  const { progress, spec } = change.job;
  const owed = progress.requests.filter((request): request is SlotsRequest => request.trigger === 'schedule');
  progress.requests = progress.requests.filter(({ trigger }) => trigger !== 'schedule');
  for (const { policy, ranges } of owed) {
    for (const [from, until] of ranges) {
      const dropped = dropSlots(scheduleIn(policy), from, until, spec.rules.catchUpLimit, reason);
      uncountSlots(change.job, dropped.count);
      recordMissed(change, dropped);
    }
  }
}
