// What a clock that is set back means for a job.
import { planSetBack } from '../../runs/planner.js';
import { isFromWrongClock } from '../../runs/position.js';
import { CORRECTION } from '../../time/clock.js';
import type { Change } from './change.js';
import { countFrom, followPlan, isTimed } from './planning.js';
import { resetCancelTimes } from './revise.js';
import { holdOn, isAbsent } from './spec.js';

/** @param observed - How far the clock went back, if this process saw that. Otherwise the job's own record tells. */
export function followClockBack(change: Change, observed: number | null): void {
  const { job, now, policy } = change;
  const { progress, spec } = job;
  const { position, question, end } = progress;
  const step = observed ?? (isFromWrongClock(progress.updatedAt, now) ? progress.updatedAt - now : 0);
  if (step === 0 || isAbsent(spec)) return;
  const isCorrection = step > CORRECTION;
  const { next } = position;

  for (const run of progress.runs) {
    change.isDirty = true;
    if (run.resumeAt !== undefined) run.resumeAt -= step;
  }
  if (isCorrection) {
    change.isDirty = true;
    const past = spec.past.filter(({ from }) => from < now);
    if (spec.since > now) job.spec = { ...spec, addedAt: Math.min(spec.addedAt, now), since: now, past };
    if (!policy?.relative && (position.cursor ?? now) > now) position.cursor = null;
    resetCancelTimes(change);
  }
  if (!isTimed(job) || holdOn(spec) !== null) return;
  if (question !== null) {
    change.isDirty = true;
    if (isCorrection || question.notBefore !== undefined)
      countFrom(job, Math.min(question.since, now), question.isFirst);
  } else if (isCorrection && end?.reason === 'policy' && end.time > now && position.policyTriggerCount === 0) {
    // It seemed to have no time left only because the clock was ahead.
    countFrom(job, now);
  } else if (next === null || next <= now) return;
  else if (policy && (policy.relative || position.repeats > 0 || spec.policy?.isSchedule)) {
    followPlan(change, () => planSetBack(policy, position, next, step, now));
    change.isDirty ||= position.next !== next;
  } else if (isCorrection) countFrom(job, now);
}
