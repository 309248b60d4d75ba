import { PermanentError, TickwrightError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { type Duration, formatDuration, grownDelay, MAX_DURATION, toDelay } from '../time/duration.js';
import { SECOND } from '../time/units.js';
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

/** Throw it from a callback to set the wait before the next attempt. It adds no attempts. */
export class RetryAfterError extends TickwrightError {
  protected static override className = 'RetryAfterError';
  readonly code = 'ERR_RETRY_AFTER';
  /** The wait, in milliseconds. */
  readonly delay: number;

  constructor(delay: Duration, options?: { cause?: unknown }) {
    const wait = toDelay('The delay of a RetryAfterError', delay);
    const reason = options?.cause === undefined ? '.' : `: ${messageOf(options.cause)}`;
    super(`The attempt failed, and asked to be retried after ${formatDuration(wait)}${reason}`, options);
    this.delay = wait;
  }
}

/** How long to wait before the attempt after this one, or null if the run ends here. */
export function retryDelay(
  rules: RetryRules | null,
  attempt: number,
  { outcome, error }: AttemptResult,
): number | null {
  if (rules === null || !isFailure(outcome) || attempt >= rules.attempts || error instanceof PermanentError)
    return null;
  if (error instanceof RetryAfterError) return error.delay;
  return grownDelay(rules.delay, rules.factor, attempt - 1, rules.maxDelay);
}
