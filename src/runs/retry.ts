import { PermanentError, TickwrightError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { type Duration, formatDuration, grownDelay, MAX_DURATION, toDelay } from '../time/duration.js';
import { DAY, SECOND } from '../time/units.js';
import { type AttemptResult, isFailure } from './attempt.js';
import { count, delay, factor, nested } from './option-table.js';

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

export type RetryRules = Readonly<Record<keyof RetryOptions, number>>;

export const RETRY_OPTION = nested(
  { attempts: count(), delay: delay(SECOND), factor: factor(2), maxDelay: delay(MAX_DURATION) },
  '{ attempts: 3 }',
);

function causeIn(options: { cause?: unknown } | undefined): string {
  return options?.cause === undefined ? '.' : `: ${messageOf(options.cause)}`;
}

/** Throw it from a callback to set the wait before the next attempt. It adds no attempts. */
export class RetryAfterError extends TickwrightError {
  protected static override className = 'RetryAfterError';
  readonly code = 'ERR_RETRY_AFTER';
  /** The wait, in milliseconds. */
  readonly delay: number;

  constructor(delay: Duration, options?: { cause?: unknown }) {
    const wait = toDelay('The delay of a RetryAfterError', delay);
    super(`The attempt failed, and asked to be retried after ${formatDuration(wait)}${causeIn(options)}`, options);
    this.delay = wait;
  }
}

/** Throw it from a callback when a provider says to slow down. The run waits, and tries again with no attempt used. */
export class RateLimitError extends TickwrightError {
  protected static override className = 'RateLimitError';
  readonly code = 'ERR_RATE_LIMIT';
  /** The wait, in milliseconds. */
  readonly delay: number;

  constructor(delay: Duration, options?: { cause?: unknown }) {
    const wait = toDelay('The delay of a RateLimitError', delay);
    super(`The attempt met a rate limit, and asked to wait for ${formatDuration(wait)}${causeIn(options)}`, options);
    // A provider's answer may be 0, or a date that is read as a delay. Neither must flood it, or stop its jobs for years.
    this.delay = Math.min(Math.max(wait, 100), DAY);
  }
}

export function isRateLimited(result: AttemptResult): result is AttemptResult & { error: RateLimitError } {
  return result.outcome === 'failed' && result.error instanceof RateLimitError;
}

/** How long to wait before the attempt after this one, or null if the run ends here. */
export function retryDelay(rules: RetryRules | null, attempt: number, result: AttemptResult): number | null {
  if (isRateLimited(result)) return result.error.delay;
  const { outcome, error } = result;
  if (rules === null || !isFailure(outcome) || attempt >= rules.attempts || error instanceof PermanentError)
    return null;
  if (error instanceof RetryAfterError) return error.delay;
  return grownDelay(rules.delay, rules.factor, attempt - 1, rules.maxDelay);
}
