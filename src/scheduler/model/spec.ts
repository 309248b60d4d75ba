// What a job is meant to be. Only edits change it.
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { Instants } from '../../policies/schedules/at.js';
import { type JobRules, NO_OPTIONS, rulesFor, type StoredOptions } from './options.js';
import type { PolicyRef } from './policy-ref.js';

/** A job has a policy, a group has one for its members, and a member has none. */
export type JobKind = 'job' | 'group' | 'member';

/** A job as code declares it. */
export interface Definition {
  readonly kind: JobKind;
  readonly group: string | null;
  readonly members: readonly string[];
  /** The name given to `define`, for a job made with `create`. */
  readonly handler: string | null;
  /** The name of the settings file that it is in, if any. */
  readonly file?: string | undefined;
  readonly revision: number;
  /** Null for a member, and for a job that runs only when it is asked to. */
  readonly policy: PolicyRef | null;
  readonly options: StoredOptions;
  readonly data: unknown;
}

/** What keeps a job's slots from running. */
export type Hold = 'paused' | 'disabled' | null;

/** A past stretch of time under one policy and hold, kept for `explain`. */
export interface PolicyPeriod {
  readonly from: number;
  readonly policy: PolicyRef | null;
  readonly hold: Hold | 'finished';
}

export interface Spec {
  readonly addedAt: number;
  /** Kept beside what is in force, so that a `reschedule` or `update` lasts until the code itself changes. */
  readonly declared: Definition;
  /** For a job from `add`, the worker that last declared it. For one from a large `createMany`, that call's mark. */
  readonly declaredBy: string | null;
  readonly policy: PolicyRef | null;
  readonly options: StoredOptions;
  /** The options, with defaults filled in. */
  readonly rules: JobRules;
  readonly data: unknown;
  readonly paused: boolean;
  /** The host's zone when the job was first stored with a policy that names none. */
  readonly hostZone: string | null;
  /** When the present policy or hold began. */
  readonly since: number;
  readonly past: readonly PolicyPeriod[];
}

type Origin = Pick<Spec, 'declaredBy' | 'paused' | 'hostZone'>;

export function newSpec(declared: Definition, now: number, { declaredBy, paused, hostZone }: Origin): Spec {
  const { policy, options, data } = declared;
  return {
    addedAt: now,
    declared,
    declaredBy,
    policy,
    options,
    rules: rulesFor(options),
    data,
    paused,
    hostZone,
    since: now,
    past: [],
  };
}

/** The spec of a job that does not exist: one never added, or one removed whose last run is still going. */
export const ABSENT = newSpec(
  {
    kind: 'job',
    group: null,
    members: [],
    handler: null,
    revision: 0,
    policy: null,
    options: NO_OPTIONS,
    data: null,
  },
  0,
  { declaredBy: null, paused: false, hostZone: null },
);

export function isAbsent({ declared }: Spec): boolean {
  return declared === ABSENT.declared;
}

/** A run that outlives its job still counts toward its tenant's share of a limit. */
export function absentFor(tenant: string | undefined): Spec {
  return tenant === undefined ? ABSENT : { ...ABSENT, options: { tenant } };
}

export function holdOn({ paused, rules }: Spec): Hold {
  if (paused) return 'paused';
  return rules.enabled ? null : 'disabled';
}

/** A one-off stands for one piece of work, so a new time replaces the old. A recurring job's slots each stand alone. */
export function isOneOff({ policy, rules }: Spec): boolean {
  const schedule = policy?.policy && scheduleOf(policy.policy);
  return rules.maxCount === 1 || (schedule instanceof Instants && schedule.only !== null);
}
