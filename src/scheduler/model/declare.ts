// Adding a job, and adding it again: from code at each start, or by `create`.
import type { Change } from './change.js';
import { type Job, newProgress } from './job.js';
import { removeRun, supersedeRuns } from './open-runs.js';
import type { StoredOptions } from './options.js';
import { dropOwedSlots } from './owed-slots.js';
import { countFrom, dropSlotsForEdit, isTimed } from './planning.js';
import type { PolicyRef } from './policy-ref.js';
import { reconsiderMembers, revise } from './revise.js';
import { absentFor, type Definition, isAbsent, newSpec } from './spec.js';

export interface Declaration {
  readonly definition: Definition;
  /** What its policy counts from. */
  readonly since: number;
  /** Whether its policy is new, though it may look like the old one. */
  readonly isNewPolicy: boolean;
  /** Whether what is stored outlives the process, and so must mean the same on every host. */
  readonly isDurable: boolean;
  /** The worker whose code it comes from, or the call of `createMany` that may still take it back. */
  readonly declaredBy: string | null;
}

function isSame(a: unknown, b: unknown): boolean {
  return a === b || process.getBuiltinModule('node:util').isDeepStrictEqual(a, b);
}

export function isSamePolicy(a: PolicyRef | null, b: PolicyRef | null): boolean {
  return a === null || b === null ? a === b : a.equals(b);
}

/** A null or undefined option goes back to its default. */
export function mergeOptions(options: StoredOptions, changes: object): StoredOptions {
  return Object.fromEntries(
    Object.entries<unknown>({ ...options, ...changes }).filter(([, value]) => (value ?? null) !== null),
  );
}

/** A policy that names no zone stays in the one that the job was first stored with. */
function withHostZone(
  { job }: Pick<Change, 'job'>,
  { definition, isDurable }: Declaration,
): [Definition, string | null] {
  if (!isDurable || definition.policy === null) return [definition, job.spec.hostZone];
  const [policy, hostZone] = definition.policy.inHostZone(job.spec.hostZone);
  return [policy === definition.policy ? definition : { ...definition, policy }, hostZone];
}

/** Whether the declaration is dealt with: the job is new, has become another kind of job, or has a higher revision. */
function startsAfresh(
  change: Change,
  definition: Definition,
  hostZone: string | null,
  { since, declaredBy }: Declaration,
): boolean {
  const { job } = change;
  const { spec, progress } = job;
  if (definition.revision < spec.declared.revision) return true;
  if (!isAbsent(spec) && definition.kind === spec.declared.kind && definition.group === spec.declared.group)
    return false;
  change.isDirty = true;
  if (!isAbsent(spec)) {
    dropOwedSlots(change, 'change');
    if (isTimed(job)) dropSlotsForEdit(change, 'change');
    detachRuns(change);
    job.progress = {
      ...newProgress(),
      runs: progress.runs,
      successEntries: progress.successEntries,
      otherEntries: progress.otherEntries,
      forgottenUntil: progress.forgottenUntil,
      requestCount: progress.requestCount,
    };
  }
  job.spec = newSpec(definition, since, { declaredBy, paused: spec.paused, hostZone });
  if (isTimed(job)) countFrom(job, since, true);
  return true;
}

/** Only what the code has changed since it last spoke is taken from it, so an operator's edits last. */
export function declare(change: Change, declaration: Declaration): void {
  const [declared, hostZone] = withHostZone(change, declaration);
  if (startsAfresh(change, declared, hostZone, declaration)) return;
  const { spec } = change.job;
  const before = spec.declared;
  const [oldOptions, newOptions] = [before.options, declared.options] as Record<string, unknown>[];
  const changedOptions = Object.keys({ ...oldOptions, ...newOptions }).filter(
    (key) => !isSame(oldOptions?.[key], newOptions?.[key]),
  );
  const isNewPolicy = declaration.isNewPolicy || !isSamePolicy(before.policy, declared.policy);
  // In memory, data is held as it was given, so an object that only looks the same is another.
  const isHeldAsGiven = !declaration.isDurable && spec.data === before.data;
  const isNewData = isHeldAsGiven ? before.data !== declared.data : !isSame(before.data, declared.data);
  if (!isNewPolicy && !isNewData && changedOptions.length === 0 && isOtherwiseSame(before, declared)) return;

  const keepsPolicy = !isNewPolicy || (!declaration.isNewPolicy && isSamePolicy(spec.policy, declared.policy));
  const changes = {
    declared,
    declaredBy: declaration.declaredBy,
    hostZone,
    options: mergeOptions(spec.options, Object.fromEntries(changedOptions.map((key) => [key, newOptions?.[key]]))),
    policy: keepsPolicy ? spec.policy : declared.policy,
    data: isNewData ? declared.data : spec.data,
  };
  revise(change, changes, declaration.since);
}

/** The policy that would be in force in a store, once code had declared this one. */
export function policyOnceDeclared({ spec }: Job, given: PolicyRef): PolicyRef | null {
  const [policy] = given.inHostZone(spec.hostZone);
  return isSamePolicy(spec.declared.policy, policy) ? spec.policy : policy;
}

/** Disables a job that has left its file, as if the file had said so. Declaring it again therefore enables it. */
export function retire(change: Change, file: string): boolean {
  const { declared, options } = change.job.spec;
  if (declared.file !== file || (declared.options.enabled === false && options.enabled === false)) return false;
  const disabled = (others: StoredOptions): StoredOptions => ({ ...others, enabled: false });
  revise(
    change,
    { declared: { ...declared, options: disabled(declared.options) }, options: disabled(options) },
    change.now,
  );
  return true;
}

export function hasPolicyOf(job: Job, declaration: Declaration): boolean {
  const [{ policy }] = withHostZone({ job }, declaration);
  return !declaration.isNewPolicy && isSamePolicy(job.spec.policy, policy);
}

/** Afterwards the job is what was passed, whatever edits came before. A different policy starts its counts again. */
export function replace(change: Change, declaration: Declaration): void {
  const [declared, hostZone] = withHostZone(change, declaration);
  if (startsAfresh(change, declared, hostZone, declaration)) return;
  const { spec } = change.job;
  const { options, data } = declared;
  const keepsPolicy = hasPolicyOf(change.job, declaration);
  const isSameData = declaration.isDurable ? isSame(spec.data, data) : spec.data === data;
  if (keepsPolicy && isSameData && isSame(spec.options, options) && isOtherwiseSame(spec.declared, declared)) {
    // A `createMany` that is still under way must not take this job back.
    change.isDirty ||= spec.declaredBy !== null;
    if (spec.declaredBy !== null) change.job.spec = { ...spec, declaredBy: null };
    return;
  }
  const policy = keepsPolicy ? spec.policy : declared.policy;
  revise(change, { declared, declaredBy: null, hostZone, options, data, policy }, declaration.since, !keepsPolicy);
  if (keepsPolicy && !isSameData && hasHadLastAttempt(change.job)) startAgain(change);
}

/** Whether new data would never reach a handler. */
function hasHadLastAttempt({ progress: { end, runs } }: Job): boolean {
  return end !== null && end.reason !== 'fault' && runs.every(({ state }) => state === 'running');
}

/** If its policy has no time left, the job finishes again at once. */
function startAgain({ job, now }: Change): void {
  const { position } = job.progress;
  position.triggerCount = 0;
  position.policyTriggerCount = 0;
  position.consecutiveFailures = 0;
  if (!job.spec.policy?.isSchedule) position.cursor = null;
  supersedeRuns(job);
  countFrom(job, now);
}

function isOtherwiseSame(a: Definition, b: Definition): boolean {
  return a.handler === b.handler && a.file === b.file && a.revision === b.revision && isSame(a.members, b.members);
}

/** A run in flight goes on, and a new job of the same name waits for it. */
function detachRuns({ job }: Change): void {
  for (const run of job.progress.runs) {
    if (run.state === 'running') Object.assign(run, { isDetached: true, cancelAt: undefined, spansOutage: undefined });
    else removeRun(job, run);
  }
}

export function remove(change: Change): void {
  const { job } = change;
  change.isDirty = true;
  change.clearsHistory = true;
  change.entries = [];
  detachRuns(change);
  job.spec = absentFor(job.spec.options.tenant);
  job.progress = { ...newProgress(), runs: job.progress.runs };
}

/** Takes a member that has been removed out of its group. */
export function dropMember(change: Change, member: string): void {
  const { declared } = change.job.spec;
  if (!declared.members.includes(member)) return;
  for (const run of change.job.progress.runs)
    if (run.startTime !== null) run.removedMembers = [...(run.removedMembers ?? []), member];
  revise(
    change,
    { declared: { ...declared, members: declared.members.filter((name) => name !== member) } },
    change.now,
  );
  reconsiderMembers(change);
}
