import { checkFactor, checkOptions } from '../../errors/checks.js';
import { InvalidDurationError } from '../../errors/errors.js';
import { type Duration, formatDuration, grownDelay, MAX_DURATION, toInterval } from '../../time/duration.js';
import { BuiltInPolicy } from '../built-in.js';
import type { TriggerContext } from '../interfaces.js';
import type { PolicyData } from '../json/plain-data.js';

export interface BackoffOptions {
  /** The wait before the first run, and after a success. */
  initial: Duration;
  /** Each consecutive failure multiplies the wait by this. Default: 2. */
  factor?: number;
  /** The longest wait. Default: no limit. */
  max?: Duration;
}

class Backoff extends BuiltInPolicy {
  readonly #initial: number;
  readonly #factor: number;
  readonly #max: number;

  constructor(initial: number, factor: number, max: number) {
    super();
    this.#initial = initial;
    this.#factor = factor;
    this.#max = max;
  }

  get relative(): true {
    return true;
  }

  calcNextTime(_triggerCount: number, lastTime: Date, context?: TriggerContext): Date {
    return new Date(
      lastTime.getTime() + grownDelay(this.#initial, this.#factor, context?.consecutiveFailures ?? 0, this.#max),
    );
  }

  describe(): string {
    if (this.#factor === 1) return `${formatDuration(this.#initial, 'long')} after each run`;
    const limit = this.#max === MAX_DURATION ? '' : `, up to ${formatDuration(this.#max, 'long')}`;
    return `${formatDuration(this.#initial, 'long')} after each run, and ${this.#factor} times as long after each failure in a row${limit}`;
  }

  toJSON(): PolicyData {
    const max = this.#max !== MAX_DURATION && { max: formatDuration(this.#max) };
    return { backoff: { initial: formatDuration(this.#initial), factor: this.#factor, ...max } };
  }
}

/** A timer that waits longer after each consecutive failure. */
export function backoff(options: BackoffOptions): BuiltInPolicy {
  checkOptions('backoff', options, ['initial', 'factor', 'max']);
  const { factor = 2 } = options;
  const initial = toInterval('initial', options.initial);
  const max = options.max === undefined ? MAX_DURATION : toInterval('max', options.max);
  if (max < initial)
    throw new InvalidDurationError(
      `max, ${formatDuration(max)}, must not be shorter than initial, ${formatDuration(initial)}.`,
    );
  return new Backoff(initial, checkFactor('factor', factor), max);
}
