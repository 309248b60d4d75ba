import { checkBoolean, checkChoice, checkInteger, checkLimit } from '../errors/checks.js';
import { type Duration, toDelay, toInterval } from '../time/duration.js';
import { MINUTE } from '../time/units.js';
import { readRetry, type RetryOptions, type RetryRules } from './retry.js';

/** After a late wake: run the latest due slot `'once'`, `'skip'` it if it is past its grace, or run `'all'`. */
export type MissedMode = 'once' | 'skip' | 'all';

/** How runs are limited, caught up, retried and timed out. */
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
}

/** `RunOptions`, checked, with defaults filled in and durations in milliseconds. */
export interface RunRules {
  readonly maxCount: number;
  readonly timeout: number | null;
  readonly retry: RetryRules | null;
  readonly missed: MissedMode;
  readonly grace: number;
  readonly catchUpLimit: number;
  readonly stopOnError: boolean;
}

export const RUN_OPTION_NAMES = [
  'maxCount',
  'timeout',
  'retry',
  'missed',
  'grace',
  'catchUpLimit',
  'stopOnError',
] as const;
export const MISSED_MODES = ['once', 'skip', 'all'] as const;

export const DEFAULT_RULES: RunRules = {
  maxCount: Infinity,
  timeout: null,
  retry: null,
  missed: 'once',
  grace: MINUTE,
  catchUpLimit: 1000,
  stopOnError: false,
};

export function readRules(options: RunOptions): RunRules {
  if (RUN_OPTION_NAMES.every((name) => options[name] === undefined)) return DEFAULT_RULES;
  const { timeout, retry, grace, missed = DEFAULT_RULES.missed, catchUpLimit = DEFAULT_RULES.catchUpLimit } = options;
  return {
    maxCount: checkLimit('maxCount', options.maxCount),
    timeout: timeout === undefined ? null : toInterval('timeout', timeout),
    retry: retry === undefined ? null : readRetry(retry),
    missed: checkChoice('missed', missed, MISSED_MODES),
    grace: grace === undefined ? DEFAULT_RULES.grace : toDelay('grace', grace),
    catchUpLimit: checkInteger('catchUpLimit', catchUpLimit),
    stopOnError: options.stopOnError !== undefined && checkBoolean('stopOnError', options.stopOnError),
  };
}
