import { checkLimit } from '../errors/checks.js';
import type { Duration } from '../time/duration.js';
import { MINUTE } from '../time/units.js';
import { isFailure, type RunOutcome } from './attempt.js';
import { choice, count, delay, flag, interval, type Option, readOptions, type ValuesOf } from './option-table.js';
import { OVERLAP_OPTION } from './overlap.js';
import type { Position } from './position.js';
import { RETRY_OPTION, type RetryOptions } from './retry.js';

/** After a late wake: run the latest due slot `'once'`, `'skip'` it if it is past its grace, or run `'all'`. */
export type MissedMode = 'once' | 'skip' | 'all';

/** How runs are started, limited, caught up, retried and timed out. */
export interface RunOptions {
  /** Ends after this many runs. Default: no limit. */
  maxCount?: number;
  /** Aborts `run.signal` and fails the attempt after this long. Default: none. */
  timeout?: Duration;
  /** Default: one attempt. */
  retry?: RetryOptions;
  /** Default: `'once'`. */
  missed?: MissedMode;
  /** How late a slot may still run under `missed: 'skip'`. Default: 1 minute. */
  grace?: Duration;
  /** The most late slots run in a row under `missed: 'all'`, and where counts of missed slots stop. Default: 1,000. */
  catchUpLimit?: number;
  /** Stops after a failed run. Default: false. */
  stopOnError?: boolean;
  /** If true, starting gives one slot at that instant, and then the policy goes on. Default: false. */
  runOnStart?: boolean;
  /** When a slot comes during a run: `'skip'` the slot (the default), or `'cancel'` the run. */
  overlap?: 'skip' | 'cancel';
}

export const MISSED_MODES = ['once', 'skip', 'all'] as const;

export const RUN_OPTIONS = {
  maxCount: { ...count(Infinity), read: checkLimit },
  timeout: interval(),
  retry: RETRY_OPTION,
  missed: choice(MISSED_MODES, 'once'),
  grace: delay(MINUTE),
  catchUpLimit: count(1000),
  stopOnError: flag(false),
  runOnStart: flag(false),
  overlap: OVERLAP_OPTION,
} satisfies Record<keyof RunOptions, Option<unknown>>;

export type RunRules = ValuesOf<typeof RUN_OPTIONS>;

export const RUN_OPTION_NAMES = Object.keys(RUN_OPTIONS) as (keyof RunOptions)[];
export const DEFAULT_RULES = readOptions(RUN_OPTIONS, {});

export function readRules(options: Partial<Record<keyof RunOptions, unknown>>): RunRules {
  const isAllDefault = RUN_OPTION_NAMES.every((name) => options[name] === undefined);
  return isAllDefault ? DEFAULT_RULES : readOptions(RUN_OPTIONS, options);
}

export function hasReachedMaxCount(position: Position, rules: RunRules): boolean {
  return position.triggerCount >= rules.maxCount;
}

/** Whether a run with this outcome shuts its task down, or pauses its job. */
export function stopsAfter(outcome: RunOutcome, rules: RunRules): boolean {
  return rules.stopOnError && isFailure(outcome);
}
