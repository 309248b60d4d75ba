import { type Clock, monotonicNow, realClock } from '../time/clock.js';

/** The server's time, kept between its answers by a clock that cannot be set. Until the first, it is the system's. */
export class ServerClock implements Clock {
  private offset: number | null = null;

  now(): number {
    return this.offset === null ? realClock.now() : Math.floor(monotonicNow() + this.offset);
  }

  setTimeout(callback: () => unknown, delay: number): unknown {
    return realClock.setTimeout(callback, delay);
  }

  clearTimeout(handle: unknown): void {
    realClock.clearTimeout(handle);
  }

  /**
   * The server read its clock at some moment between the request and now. This one moves only as far as it must to fit
   * that, so it errs on the side of being behind, and a slow answer does not disturb it.
   */
  observe(serverTime: number, askedAt: number): void {
    this.offset = Math.min(Math.max(this.offset ?? -Infinity, serverTime - monotonicNow()), serverTime - askedAt);
  }
}
