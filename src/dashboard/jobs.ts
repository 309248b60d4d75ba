// What the dashboard works out about a job, beyond what the scheduler says of it.
import { scheduleOf, slotBeforeJitter } from '../policies/combinators/jitter.js';
import type { Policy } from '../policies/interfaces.js';
import { policyFromJSON } from '../policies/json/from-json.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { StartedWorkers } from '../scheduler/queries/workers.js';

/** With no scheduler started, nothing is known about code. */
export function lacksCode(job: JobInfo, workers: StartedWorkers): boolean {
  return workers.count > 0 && !workers.canRun(job);
}

/** Null if only some code has it. */
function policyOf({ policy }: JobInfo): Policy | null {
  try {
    return policy && policyFromJSON(policy);
  } catch {
    return null;
  }
}

/** Whether the job may be on a schedule, and so can be backfilled. */
export function hasPastSlots(job: JobInfo): boolean {
  const policy = policyOf(job);
  return policy ? scheduleOf(policy) !== null : job.triggerCount > 0 || job.nextTriggerTime !== null;
}

/** History shows a slot with its jitter, and a backfill takes it without. */
export function plainSlot(job: JobInfo, time: number): number {
  const policy = policyOf(job);
  return policy ? slotBeforeJitter(policy, time) : time;
}
