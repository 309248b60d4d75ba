import { scheduleOf } from '../../policies/combinators/jitter.js';
import type { Policy } from '../../policies/interfaces.js';
import { runsAllowed } from '../../runs/overlap.js';
import { peek } from '../../runs/planner.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import type { Job, OpenRun } from './job.js';
import { isTimed } from './planning.js';

/** When a run that is still going has begun to cost its job slots. Null if it never will. */
export function overrunTime(job: Job, run: OpenRun, policy: Policy | null): number | null {
  const schedule = policy && isTimed(job) && scheduleOf(policy);
  if (!schedule || run.startTime === null || hasReachedMaxCount(job.progress.position, job.spec.rules)) return null;
  const { overlap } = job.spec.rules;
  let time = peek(schedule, run.startTime) ?? null;
  const beganLate = time !== null && time - run.startTime < run.startTime - run.slot;
  // Meeting one slot is no fault in a run that makes way for it, or that may have begun just before it.
  const isExcused = overlap === 'cancel' || run.trigger !== 'schedule' || beganLate;
  for (let slots = runsAllowed(overlap) - 1 + Number(isExcused); slots > 0 && time !== null; slots--)
    time = peek(schedule, time) ?? null;
  return time;
}
