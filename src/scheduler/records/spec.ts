// What a job is meant to be. Only edits write it, and only the process running the job writes its `Progress`,
// so neither can overwrite the other.
import { readRules, type RunOptions, type RunRules } from '../../runs/rules.js';
import type { PolicyRef } from './policy-ref.js';

/** A job has a timer, a group has one for its members, and a member has none. */
export type JobKind = 'job' | 'group' | 'member';

/** The options that are stored with a job. */
export interface StoredOptions extends RunOptions {
  /** If false, the job is listed but its slots do not run. Default: true. */
  enabled?: boolean;
  /** Whether a run that was cut off is run once more. Default: true. */
  rerunInterrupted?: boolean;
  /** Labels, shown by `get` and `list`. */
  properties?: Record<string, unknown>;
}

/** A job as code declares it. */
export interface Definition {
  readonly kind: JobKind;
  readonly group: string | null;
  readonly members: readonly string[];
  /** The name given to `define`, for a job made with `create`. */
  readonly handler: string | null;
  readonly revision: number;
  readonly policy: PolicyRef | null;
  readonly options: StoredOptions;
  readonly data: unknown;
}

export type Hold = 'paused' | 'disabled' | null;

/** A past stretch of time under one policy and hold, kept for `explain`. */
export interface Era {
  readonly from: number;
  readonly policy: PolicyRef | null;
  readonly hold: Hold;
}

/** Runs asked for by `runNow` or `backfill`. */
export interface Request {
  /** The version of the spec that took it in. */
  readonly number: number;
  readonly trigger: 'runNow' | 'backfill';
  /** For a group: the one member to run, or null for all. */
  readonly member: string | null;
  readonly slots: readonly number[];
}

export interface Spec {
  readonly name: string;
  /** Tells a job from an earlier one of the same name. */
  readonly id: string;
  readonly version: number;
  readonly addedAt: number;
  readonly changedAt: number;
  /** Kept beside what is in force, so that a `reschedule` or `update` lasts until the code itself changes. */
  readonly declared: Definition;
  readonly policy: PolicyRef | null;
  readonly options: StoredOptions;
  readonly data: unknown;
  readonly paused: boolean;
  /** When the present era began, which is what the policy counts from. */
  readonly since: number;
  /** The versions at which the present era and the present policy began. */
  readonly era: number;
  readonly policyEra: number;
  readonly past: readonly Era[];
  readonly requests: readonly Request[];
}

export const NOTHING: readonly never[] = Object.freeze([]);

export function holdOn({ paused, options }: Spec): Hold {
  if (paused) return 'paused';
  return options.enabled === false ? 'disabled' : null;
}

const rulesByOptions = new WeakMap<StoredOptions, RunRules>();

export function rulesOf({ options }: Spec): RunRules {
  let rules = rulesByOptions.get(options);
  if (rules === undefined) rulesByOptions.set(options, (rules = readRules(options)));
  return rules;
}
