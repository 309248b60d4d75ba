import { type Duration, toDelay, toInterval } from '../time/duration.js';
import type { ITriggerPolicy, TriggerContext } from './interfaces.js';

/** Waits a fixed time after each run ends. */
export class TimerTriggerPolicy implements ITriggerPolicy {
  readonly #firstDelay: number;
  readonly #interval: number;

  constructor(interval: Duration);
  constructor(firstDelay: Duration, interval: Duration);
  constructor(first: Duration, second?: Duration) {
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
}
