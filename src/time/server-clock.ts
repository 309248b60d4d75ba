import { type Clock, systemClock } from './clock.js';

let realPerformance: { now(): number } | undefined;
// When the estimate has to go back, an answer that was slow to be read must not take it back much too far.
const LONGEST_OUTWARD_TRIP = 100;

/** Milliseconds on a clock that nobody sets. */
export function monotonic(): number {
  // Fake timers replace only the global one.
  realPerformance ??= process.getBuiltinModule('node:perf_hooks').performance;
  return realPerformance.now();
}

/** The server's clock, as well as it is known here. It errs on the early side, so what is due by it is due there. */
export class ServerClock implements Clock {
  private offset: number | null = null;
  private sampledAt = -Infinity;

  /** How long ago the server last told the time. */
  get age(): number {
    return monotonic() - this.sampledAt;
  }

  now(): number {
    return this.offset === null ? systemClock.now() : Math.floor(monotonic() + this.offset);
  }

  setTimeout(callback: () => unknown, delay: number): unknown {
    return systemClock.setTimeout(callback, delay);
  }

  clearTimeout(handle: unknown): void {
    systemClock.clearTimeout(handle);
  }

  /** Takes in a time that the server read, and rounded down, at some moment between `askedAt` and now. */
  sample(serverTime: number, askedAt: number): void {
    this.sampledAt = monotonic();
    const [least, most] = [serverTime - this.sampledAt, serverTime + 1 - askedAt];
    if (this.offset === null || this.offset < least) this.offset = least;
    else if (this.offset > most) this.offset = Math.max(least, most - LONGEST_OUTWARD_TRIP);
  }
}
