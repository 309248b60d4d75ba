import { hasMethod, invalid } from '../errors/checks.js';
import { HOUR } from './units.js';

/** The only source of time and timers. Pass your own to test without waiting. */
export interface Clock {
  /** The wall-clock time in epoch milliseconds. */
  now(): number;
  /** Calls `callback` once, after about `delay` milliseconds, and returns a handle for `clearTimeout`. */
  setTimeout(callback: () => unknown, delay: number): unknown;
  clearTimeout(handle: unknown): void;
}

/** A timer's callback returns this when it only re-armed itself, so a virtual clock has nothing to wait for. */
export const STILL_WAITING = Symbol('still waiting');

/** A clock set back by more than this was wrong before, so the slots it showed do not count as past. */
export const CORRECTION = 3 * HOUR;

/** Looks the globals up on each call, so fake timers installed later are obeyed. */
export const systemClock: Clock = {
  now: () => Date.now(),
  setTimeout: (callback, delay) => setTimeout(callback, delay),
  clearTimeout: (handle) => clearTimeout(handle as NodeJS.Timeout),
};

export function checkClock(clock: unknown): Clock {
  if (clock === undefined) return systemClock;
  if (hasMethod(clock, 'now') && hasMethod(clock, 'setTimeout') && hasMethod(clock, 'clearTimeout')) {
    return clock as Clock;
  }
  throw invalid('clock', 'an object with now, setTimeout and clearTimeout methods', clock);
}

/** A wait in real time, for storage and other processes, which no virtual clock governs. */
export function sleep(delay: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, delay));
}

/** Whether the work ended within this much real time. It rejects if the work does, and leaves no timer. */
export function within(limit: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, limit, false);
    void work.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}

// Held from the start, so that fake timers installed later cannot stall it.
const { setImmediate: afterThisTurn } = globalThis;

/** Lets the event loop go round once. */
export function breathe(): Promise<void> {
  return new Promise((resolve) => afterThisTurn(resolve));
}
