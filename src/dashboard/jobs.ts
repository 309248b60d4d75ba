// What the dashboard works out about a job, beyond what the scheduler says of it.
import { scheduleOf, slotBeforeJitter } from '../policies/combinators/jitter.js';
import type { Policy } from '../policies/interfaces.js';
import { policyFromJSON } from '../policies/json/from-json.js';
import { isSlot } from '../policies/past-times.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';

/** Null if only some code has it. */
function policyOf({ policy }: JobInfo): Policy | null {
  try {
    return policy && policyFromJSON(policy);
  } catch {
    return null;
  }
}

/** The slot of the job's present schedule that history shows at this time, without its jitter. Null if there is none. */
export function slotOnSchedule(job: JobInfo, time: number): number | null {
  const policy = policyOf(job);
  if (!policy) return job.isSchedule ? time : null;
  const [schedule, slot] = [scheduleOf(policy), slotBeforeJitter(policy, time)];
  return schedule && isSlot(schedule, slot) ? slot : null;
}
