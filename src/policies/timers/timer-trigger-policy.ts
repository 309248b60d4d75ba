import { type Duration, formatDuration, toDelay, toInterval } from '../../time/duration.js';
import { BuiltInPolicy } from '../built-in.js';
import type { TriggerContext } from '../interfaces.js';
import type { PolicyData } from '../json/plain-data.js';

/** Waits a fixed time after each run ends. */
export class TimerTriggerPolicy extends BuiltInPolicy {
  readonly #firstDelay: number;
  readonly #interval: number;

  constructor(interval: Duration);
  constructor(firstDelay: Duration, interval: Duration);
  constructor(first: Duration, second?: Duration) {
    super();
    this.#interval = toInterval('interval', second === undefined ? first : second);
    this.#firstDelay = second === undefined ? this.#interval : toDelay('firstDelay', first);
  }

  get relative(): true {
    return true;
  }

  /** The wait before the first run, in milliseconds. */
  get firstDelay(): number {
    return this.#firstDelay;
  }

  /** The wait after each run, in milliseconds. */
  get interval(): number {
    return this.#interval;
  }

  calcNextTime(triggerCount: number, lastTime: Date, context?: TriggerContext): Date {
    const isFirst = triggerCount === 0 && !context?.previousSlot;
    return new Date(lastTime.getTime() + (isFirst ? this.#firstDelay : this.#interval));
  }

  describe(): string {
    const later = `${formatDuration(this.#interval, 'long')} after each run ends`;
    if (this.#firstDelay === this.#interval) return later;
    return `${this.#firstDelay === 0 ? 'at once' : `after ${formatDuration(this.#firstDelay, 'long')}`}, then ${later}`;
  }

  toJSON(): PolicyData {
    return { timer: { firstDelay: formatDuration(this.#firstDelay), interval: formatDuration(this.#interval) } };
  }
}
