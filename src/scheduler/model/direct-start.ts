// Most claims do nothing but start the slot that a job is waiting for. A store that is told beforehand when that is so
// can make such a claim itself, by noting who made it and when. Whoever then reads the job applies that note.
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { peek } from '../../runs/planner.js';
import { openPlannedSlot, wokenAtFor } from './advance.js';
import { Change, type Process } from './change.js';
import type { Job } from './job.js';
import { startAttempt } from './open-runs.js';
import { plan } from './planning.js';
import { NEVER } from './policy-ref.js';

/** All that a store notes. Stores keep it, so what it does to a job is part of their formats. */
export interface DirectStart {
  readonly worker: string;
  readonly time: number;
  /** As in `Claim`. */
  readonly fullSince: number | null;
}

/** The time before which a claim of this job would only start its next slot. Null if it may have more to do. */
export function directStartBefore({ spec, progress }: Job): number | null {
  const { next, cursor } = progress.position;
  const { rules } = spec;
  const isIdle = progress.runs.length + progress.requests.length === 0 && !progress.startSlot?.isOwed;
  // A job that is paused, has ended or has still to ask its policy has no next slot.
  if (next === null || !isIdle) return null;
  // Under a limit a run may have to wait. Under another overlap, or behind the cursor, a start consults the policy.
  if (rules.limit !== null || rules.overlap !== 'skip' || (cursor ?? next) > next) return null;
  // A worker that lacks one of a group's members leaves the group to others for a while.
  if (spec.declared.kind !== 'job') return null;
  const policy = spec.policy?.policy;
  const schedule = policy && scheduleOf(policy);
  const following = schedule ? peek(schedule, next) : undefined;
  if (following === undefined) return null;
  // From either time on, `missed` has a say.
  return Math.min(following ?? Infinity, rules.missed === 'skip' ? next + rules.grace : Infinity);
}

/** It needs no policy, so every process reads the job alike, whatever code it has. The job's version is the token. */
export function applyDirectStart(job: Job, start: DirectStart): void {
  const { worker, time } = start;
  const process: Process = { id: '', worker, retention: 0, policyOf: noPolicy, canRun: cannotRun };
  const change = new Change(job.name, job, time, process);
  const slot = job.progress.position.next as number;
  const judgedAt = Math.max(slot, wokenAtFor(time, start));
  startAttempt(change, openPlannedSlot(change, NEVER, slot, judgedAt), job.version);
  // This run may be the last under `maxCount`.
  plan(change);
  job.progress.updatedAt = time;
}

const noPolicy = (): null => null;
const cannotRun = (): boolean => false;
