import { isSchedule } from '../../policies/ask.js';
import { capitalised } from '../../policies/describe.js';
import type { PolicyData } from '../../policies/json/plain-data.js';
import { planFrom } from '../../runs/planner.js';
import { toDate } from '../../time/instant.js';
import { catchUpWithSpec } from '../engine/planning.js';
import type { ErrorData } from '../records/history.js';
import { memberStanding, type Progress, progressOf, type Standing, type Stored } from '../records/progress.js';
import { holdOn, type JobKind, rulesOf, type Spec, type StoredOptions } from '../records/spec.js';

export const JOB_STATES = ['scheduled', 'running', 'paused', 'disabled', 'finished', 'faulted'] as const;

/** `finished`: its policy ended or it reached `maxCount`. `faulted`: its policy is at fault. */
export type JobState = 'scheduled' | 'running' | 'paused' | 'disabled' | 'finished' | 'faulted';

/** A job, group or member as it stands. The counts and times mean what they do on `Task`. */
export interface JobInfo {
  name: string;
  kind: JobKind;
  /** A member's group. */
  group: string | null;
  /** A group's members, in order. */
  members: string[];
  /** For a job made with `create`, the name given to `define`. */
  handler: string | null;
  /** Whether this process has the code to run it. */
  hasHandler: boolean;
  state: JobState;
  /** Whether a run is open, even if the job has been paused since. */
  running: boolean;
  /** Null for a policy that exists only in code. A member has its group's. */
  policy: PolicyData | null;
  /** The policy in English. */
  description: string;
  options: StoredOptions;
  data: unknown;
  revision: number;
  triggerCount: number;
  currentPolicyTriggerCount: number;
  consecutiveFailures: number;
  nextTriggerTime: Date | null;
  lastTriggerTime: Date | null;
  lastSuccessTime: Date | null;
  lastEndTime: Date | null;
  lastError: ErrorData | null;
}

/** The progress as it will be after the job's next turn, as far as that can be told without asking code of the user's. */
function foreseenProgress(stored: Stored, now: number): Progress {
  const { spec } = stored;
  const saved = progressOf(stored);
  if (saved.run !== null && saved.era === spec.era) return saved;
  const progress = { ...saved, position: { ...saved.position } };
  catchUpWithSpec(spec, progress, spec.policy?.policy ?? null, now);
  const policy = progress.question && spec.policy?.policy;
  if (!progress.question || !policy || !(isSchedule(policy) || (spec.policy.data && policy.relative))) return progress;
  try {
    const { slot } = planFrom(policy, progress.position, progress.question.since);
    if (slot === null) progress.end = { time: now, reason: 'policy' };
    else if (typeof slot === 'number') progress.position.next = slot;
  } catch {
    progress.end = { time: now, reason: 'fault' };
  }
  return progress;
}

/** A job with what times it: itself, or for a member its group. */
export interface Subject {
  readonly spec: Spec;
  readonly standing: Standing;
  readonly timedBy: Spec;
  readonly progress: Progress;
}

export function subjectOf(stored: Stored, group: Stored | null, now: number): Subject {
  const progress = foreseenProgress(group ?? stored, now);
  const { spec } = stored;
  return {
    spec,
    progress,
    timedBy: (group ?? stored).spec,
    standing: group ? memberStanding(progress, spec) : progress,
  };
}

export function stateOf({ spec, standing, timedBy, progress }: Subject): JobState {
  const hold = holdOn(spec) ?? holdOn(timedBy);
  if (hold !== null) return hold;
  if (standing.run !== null) return 'running';
  if (progress.end?.reason === 'fault') return 'faulted';
  return progress.end !== null || standing.position.triggerCount >= rulesOf(spec).maxCount ? 'finished' : 'scheduled';
}

export function toJobInfo(subject: Subject, hasHandler: boolean): JobInfo {
  const { spec, standing, timedBy, progress } = subject;
  const { position } = standing;
  const { kind, group, members, handler, revision } = spec.declared;
  const state = stateOf(subject);
  const hasLeftGroup = timedBy !== spec && !timedBy.declared.members.includes(spec.name);
  const isComing = (state === 'scheduled' || state === 'running') && !hasLeftGroup;
  return {
    name: spec.name,
    kind,
    group,
    members: [...members],
    handler,
    hasHandler,
    state,
    running: standing.run !== null,
    policy: structuredClone(timedBy.policy?.data ?? null),
    description: capitalised(timedBy.policy?.phrase ?? 'never'),
    options: structuredClone(spec.options),
    data: spec.data,
    revision,
    triggerCount: position.triggerCount,
    currentPolicyTriggerCount: position.policyTriggerCount,
    consecutiveFailures: position.consecutiveFailures,
    nextTriggerTime: isComing ? toDate(progress.position.next) : null,
    lastTriggerTime: toDate(position.lastTriggerTime),
    lastSuccessTime: toDate(position.lastSuccessTime),
    lastEndTime: toDate(position.lastEndTime),
    lastError: position.lastError === null ? null : { ...(position.lastError as ErrorData) },
  };
}
