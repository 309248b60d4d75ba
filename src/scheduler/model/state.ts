import { isGood } from './advance.js';
import type { Job } from './job.js';
import { retryingRun } from './open-runs.js';
import { holdOn } from './spec.js';

export const JOB_STATES = ['scheduled', 'running', 'paused', 'disabled', 'finished', 'faulted'] as const;

/** `finished`: its policy ended or it reached `maxCount`. `faulted`: its policy is at fault. */
export type JobState = 'scheduled' | 'running' | 'paused' | 'disabled' | 'finished' | 'faulted';

export function stateOf({ spec, progress }: Job): JobState {
  const hold = holdOn(spec);
  if (hold !== null) return hold;
  if (progress.runs.some((run) => !run.isDetached)) return 'running';
  if (progress.end === null || progress.requests.some(({ trigger }) => trigger === 'schedule')) return 'scheduled';
  return progress.end.reason === 'fault' ? 'faulted' : 'finished';
}

export function isFailing(job: Job): boolean {
  const { position, end, runs, lastOutcome } = job.progress;
  if (position.consecutiveFailures > 0 || retryingRun(job) !== undefined) return true;
  return end !== null && (end.reason === 'fault' || (runs.length === 0 && !isGood(lastOutcome)));
}
