import { copyOf } from '../../errors/json.js';
import { capitalised } from '../../policies/describe.js';
import type { PolicyData } from '../../policies/json/plain-data.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import { toDate } from '../../time/instant.js';
import { causeOfError } from '../model/cause.js';
import { type ErrorData, toErrorData } from '../model/error-data.js';
import { exists, type Job } from '../model/job.js';
import { isRunning, retryingRun } from '../model/open-runs.js';
import type { StoredOptions } from '../model/options.js';
import { holdOn, isOneOff, type JobKind } from '../model/spec.js';
import { isFailing, type JobState, stateOf } from '../model/state.js';
import { readAll } from '../store/read-all.js';
import type { Store } from '../store/store.js';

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
  /** Its option `tenant`, or null. */
  tenant: string | null;
  /** Whether this process has the code to run it. */
  hasHandler: boolean;
  /** The text of its command, if this process has a handler from `command` for it. */
  command: string | null;
  state: JobState;
  /** Whether a run is open, even if the job has been paused since. */
  running: boolean;
  /** Whether it has an open run and no attempt in flight, as when it waits for its `limit` or to retry. */
  waiting: boolean;
  /** The next attempt of a run that is waiting to retry, and what the last one threw. */
  retry: { attempt: number; time: Date; error: ErrorData } | null;
  /** Null for a policy that exists only in code, and for a job that has none. A member has its group's. */
  policy: PolicyData | null;
  /** Whether the policy is a schedule, which has past slots that can be backfilled. */
  isSchedule: boolean;
  /** Whether it runs only once, at a single instant or under `maxCount: 1`. */
  isOneOff: boolean;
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
  /** Why it is failing, in one line with no ids or addresses, so that jobs which fail alike share it. Null if it is not failing. */
  cause: string | null;
  /** When it was first stored. */
  addedTime: Date;
}

/** A job with what times it: itself or, for a member, its group. */
export interface Subject {
  readonly job: Job;
  readonly timedBy: Job;
}

/** Those of the jobs that exist. */
export async function withGroups(store: Pick<Store, 'read'>, found: readonly (Job | null)[]): Promise<Subject[]> {
  const jobs = found.filter(exists);
  const names = [...new Set(jobs.flatMap(({ spec }) => spec.declared.group ?? []))];
  const groups = (await readAll(store, names)).filter(exists);
  return jobs.map((job) => ({ job, timedBy: groups.find(({ name }) => name === job.spec.declared.group) ?? job }));
}

export function stateOfSubject({ job, timedBy }: Subject): JobState {
  const [own, { end }] = [stateOf(job), timedBy.progress];
  if (timedBy === job || holdOn(job.spec) !== null) return own;
  const hold = holdOn(timedBy.spec);
  if (hold !== null || own === 'running') return hold ?? own;
  if (end?.reason === 'fault') return 'faulted';
  const isOver = end !== null && timedBy.progress.runs.length === 0;
  return isOver || hasReachedMaxCount(job.progress.position, job.spec.rules) ? 'finished' : 'scheduled';
}

export function causeOf(subject: Subject): string | null {
  const { job, timedBy } = subject;
  const isFaulted = stateOfSubject(subject) === 'faulted';
  if (!isFaulted && !isFailing(job)) return null;
  const { lastError } = (isFaulted ? timedBy : job).progress.position;
  if (lastError !== null) return causeOfError(toErrorData(lastError), job.name);
  return job.progress.lastOutcome === 'missed' ? 'Its last slot was missed.' : 'Its last run did not succeed.';
}

export function toJobInfo(subject: Subject, hasHandler: boolean, command: string | null): JobInfo {
  const { job, timedBy } = subject;
  const { spec, progress } = job;
  const { position } = progress;
  const { kind, group, members, handler, revision } = spec.declared;
  const state = stateOfSubject(subject);
  const hasLeftGroup = timedBy !== job && !timedBy.spec.declared.members.includes(job.name);
  const isComing = (state === 'scheduled' || state === 'running') && !hasLeftGroup;
  const lastError = position.lastError === null ? null : toErrorData(position.lastError);
  const retrying = retryingRun(job);
  const openRuns = progress.runs.filter(({ isDetached }) => !isDetached);
  return {
    name: job.name,
    kind,
    group,
    members: [...members],
    handler,
    tenant: spec.options.tenant ?? null,
    hasHandler,
    command,
    state,
    running: openRuns.length > 0,
    waiting: openRuns.length > 0 && !openRuns.some(isRunning),
    retry: retrying
      ? {
          attempt: retrying.attempts + 1,
          time: new Date(retrying.resumeAt ?? progress.updatedAt),
          error: lastError ?? toErrorData(null),
        }
      : null,
    policy: copyOf(timedBy.spec.policy?.data ?? null),
    isSchedule: timedBy.spec.policy?.isSchedule ?? false,
    isOneOff: isOneOff(spec) || isOneOff(timedBy.spec),
    description: capitalised(timedBy.spec.policy?.phrase ?? (kind === 'member' ? 'never' : 'only when asked to')),
    options: copyOf(spec.options),
    data: spec.data,
    revision,
    triggerCount: position.triggerCount,
    currentPolicyTriggerCount: position.policyTriggerCount,
    consecutiveFailures: position.consecutiveFailures,
    nextTriggerTime: isComing ? toDate(timedBy.progress.position.next) : null,
    lastTriggerTime: toDate(position.lastTriggerTime),
    lastSuccessTime: toDate(position.lastSuccessTime),
    lastEndTime: toDate(position.lastEndTime),
    lastError,
    cause: causeOf(subject),
    addedTime: new Date(spec.addedAt),
  };
}
