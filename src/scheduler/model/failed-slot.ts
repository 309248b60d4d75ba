// The slot that `retry` runs again. It is kept with the job, so that retrying many jobs reads no history.
import { slotBeforeJitter } from '../../policies/combinators/jitter.js';
import type { Policy } from '../../policies/interfaces.js';
import type { StoredEntry } from './history.js';
import type { FailedSlot, Job } from './job.js';
import { isOneOff } from './spec.js';

/** What the job's latest failed slot is, once this entry has been added to its history. */
export function failedSlotAfter(job: Job, entry: StoredEntry, policyOf: () => Policy | null): FailedSlot | null {
  const { outcome, trigger, scheduledTime, request, reason, until, count } = entry;
  const before = job.progress.failedSlot;
  // A slot that an edit has dropped was not wanted any more.
  if (outcome === 'cancelled' || reason === 'change') return before;
  if (outcome === 'succeeded') return before && mends(job, entry, before, policyOf()) ? null : before;
  if (trigger !== 'runNow') return { slot: (count ?? 1) > 1 ? (until ?? scheduledTime) : scheduledTime };
  // A member takes one turn for each `runNow`, so that cannot be made again under its id.
  const canBeRetried = job.spec.declared.kind === 'job';
  const wouldHideSlot = before !== null && before.runNow === undefined;
  return canBeRetried && !wouldHideSlot ? { slot: scheduledTime, runNow: request } : before;
}

function mends({ spec }: Job, success: StoredEntry, failed: FailedSlot, policy: Policy | null): boolean {
  // A one-off stands for one piece of work, whichever run has done it.
  if (isOneOff(spec)) return true;
  if (success.trigger === 'runNow') return success.request === failed.runNow;
  // A backfill runs a slot without its jitter.
  const slots = [failed.slot, policy && slotBeforeJitter(policy, failed.slot)];
  return failed.runNow === undefined && slots.includes(success.scheduledTime);
}
