import { checkFactor, checkInteger, checkOptions, invalid, isRecord } from '../errors/checks.js';
import { type Duration, toDelay } from '../time/duration.js';
import { DAY, SECOND } from '../time/units.js';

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

// Keeps a wait that doubles without end within the range of a date.
const LONGEST_WAIT = 365_250 * DAY;

export function readRetry(options: RetryOptions): RetryRules {
  if (!isRecord(options as unknown)) throw invalid('retry', 'an object such as { attempts: 3 }', options);
  checkOptions('retry', options, ['attempts', 'delay', 'factor', 'maxDelay']);
  const { attempts, delay = SECOND, factor = 2, maxDelay = LONGEST_WAIT } = options;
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
  return rules.delay === 0 ? 0 : Math.min(Math.round(rules.delay * rules.factor ** (attempt - 1)), rules.maxDelay);
}
