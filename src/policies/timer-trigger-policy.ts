import { type Duration, toDelay, toInterval } from '../time/duration.js';
import type { ITriggerPolicy } from './interfaces.js';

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

  calcNextTime(triggerCount: number, lastTime: Date): Date {
    return new Date(lastTime.getTime() + (triggerCount === 0 ? this.#firstDelay : this.#interval));
  }
}
