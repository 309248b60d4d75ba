import { checkFunction, checkOptions, hasMethod, invalid } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { breathe, type Clock, STILL_WAITING, systemClock } from '../time/clock.js';
import { type Duration, toDelay } from '../time/duration.js';
import { type Instant, isTime, toTime } from '../time/instant.js';
import { Heap, type HeapEntry } from '../time/heap.js';

/** A clock that moves only when told to. Like a real one, it has a wall time and, apart from that, timers. */
export class VirtualClock implements Clock {
  readonly #timers = new Heap<() => unknown>();
  #elapsed = 0;
  #wallAtStart: number;
  #isAdvancing = false;

  /** @param start - Default: the real time now. */
  constructor(start?: Instant) {
    this.#wallAtStart = start === undefined ? systemClock.now() : toTime('start', start);
  }

  /** How many timers have been set and have neither fired nor been cleared. */
  get pendingTimers(): number {
    return this.#timers.size;
  }

  now(): number {
    return this.#wallAtStart + this.#elapsed;
  }

  setTimeout(callback: () => unknown, delay: number): unknown {
    checkFunction('The callback', callback);
    return this.#timers.add(this.#elapsed + (delay > 0 ? delay : 0), callback);
  }

  clearTimeout(handle: unknown): void {
    if (handle) this.#timers.remove(handle as HeapEntry<() => unknown>);
  }

  /**
   * Lets time pass. Timers fire in order, and promises settle between one and the next.
   *
   * @param options - `waitFor` is a scheduler or task whose runs do real I/O. Time stands still until it is idle.
   */
  async advance(duration: Duration, options: { waitFor?: { idle(): PromiseLike<unknown> } } = {}): Promise<void> {
    checkOptions('advance', options, ['waitFor']);
    const { waitFor } = options;
    if (waitFor !== undefined && !hasMethod(waitFor, 'idle'))
      throw invalid('waitFor', 'a scheduler or a task', waitFor);
    const settle = waitFor ? () => breathe().then(() => waitFor.idle()) : breathe;
    const target = this.#elapsed + toDelay('advance', duration);
    if (this.#isAdvancing) {
      throw new InvalidArgumentError(
        'The clock is already advancing. Await that call; inside a callback use clock.sleep().',
      );
    }
    this.#isAdvancing = true;
    try {
      await settle();
      for (let timer = this.#timers.first; timer && timer.time <= target; timer = this.#timers.first) {
        this.#timers.remove(timer);
        this.#elapsed = timer.time;
        if (timer.value() !== STILL_WAITING) await settle();
      }
      this.#elapsed = target;
    } finally {
      this.#isAdvancing = false;
    }
  }

  /** Moves the wall time alone, either way, as a clock correction or a machine's sleep does. No timer fires. */
  jump(milliseconds: number): void {
    if (!isTime(milliseconds))
      throw invalid('The jump', 'a number of milliseconds, positive or negative', milliseconds);
    this.#wallAtStart += milliseconds;
  }

  /** Resolves when the clock has advanced this far. It lets a callback take virtual time. */
  sleep(duration: Duration): Promise<void> {
    const delay = toDelay('sleep', duration);
    return new Promise((resolve) => this.setTimeout(resolve, delay));
  }
}
