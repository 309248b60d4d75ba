import { checkFactor, checkInteger, checkOptions, invalid } from '../errors/checks.js';
import { type Duration, grownDelay, MAX_DURATION, toDelay } from '../time/duration.js';
import { SECOND } from '../time/units.js';

export interface RetryOptions {
  /** How many attempts a run gets, the first included. */
  attempts: number;
  /** The wait before the second attempt. Default: 1 second. */
  delay?: Duration;
  /** Each wait is this many times the one before. Default: 2. */
  factor?: number;
  /** The longest wait. Default: no limit. */
  maxDelay?: Duration;
}

export interface RetryRules {
  readonly attempts: number;
  readonly delay: number;
  readonly factor: number;
  readonly maxDelay: number;
}

export function readRetry(options: RetryOptions): RetryRules {
  if (typeof options !== 'object') throw invalid('retry', 'an object such as { attempts: 3 }', options);
  checkOptions('retry', options, ['attempts', 'delay', 'factor', 'maxDelay']);
  const { attempts, delay = SECOND, factor = 2, maxDelay = MAX_DURATION } = options;
  return {
    attempts: checkInteger('retry.attempts', attempts),
    delay: toDelay('retry.delay', delay),
    factor: checkFactor('retry.factor', factor),
    maxDelay: toDelay('retry.maxDelay', maxDelay),
  };
}

/** How long to wait after this attempt failed, or null if it was the last. */
export function retryDelay(rules: RetryRules | null, attempt: number): number | null {
  if (rules === null || attempt >= rules.attempts) return null;
  return grownDelay(rules.delay, rules.factor, attempt - 1, rules.maxDelay);
}
