import { hasMethod, invalid } from '../errors/checks.js';
import { node } from '../runtime/node.js';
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

/** The fake timers of Jest, Vitest and Sinon each point at their clock, which keeps the function that they replaced. */
function genuine<Holder, Name extends keyof Holder & string>(holder: Holder, name: Name): Holder[Name] {
  const { clock } = holder[name] as { clock?: Partial<Record<string, Holder[Name]>> };
  return clock?.[`_${name}`] ?? holder[name];
}

interface Timers {
  setTimeout(callback: () => unknown, delay: number): unknown;
  clearTimeout(handle: NodeJS.Timeout): void;
  setImmediate(callback: () => void): unknown;
  nextTick(callback: () => void): void;
}

function nodeTimers(process: NodeJS.Process): Timers {
  const timers = process.getBuiltinModule('node:timers');
  return {
    setTimeout: genuine(timers, 'setTimeout'),
    clearTimeout: genuine(timers, 'clearTimeout'),
    setImmediate: genuine(timers, 'setImmediate'),
    nextTick: genuine(process, 'nextTick'),
  };
}

function webTimers(): Timers {
  // A browser refuses to run its timer functions as methods of another object.
  const set = genuine(globalThis, 'setTimeout').bind(globalThis);
  return {
    setTimeout: set,
    clearTimeout: genuine(globalThis, 'clearTimeout').bind(globalThis),
    setImmediate: (callback) => set(callback, 0),
    nextTick: soon,
  };
}

function genuineTimers(): Timers {
  return node ? nodeTimers(node) : webTimers();
}

// Held from the start, out of the reach of fakes installed later. Marked pure, so that the dashboard's page leaves it out.
const real = /* @__PURE__ */ genuineTimers();
let realDate: DateConstructor | undefined;

/** Real time and real timers, whatever has been faked. It is for polls and retries of storage. It needs Node.js. */
export const realClock: Clock = {
  // A new realm has a `Date` that nothing has replaced.
  now: () => (realDate ??= process.getBuiltinModule('node:vm').runInNewContext('Date') as DateConstructor).now(),
  setTimeout: (callback, delay) => real.setTimeout(callback, delay),
  clearTimeout: (handle) => real.clearTimeout(handle as NodeJS.Timeout),
};

/** Whether time passes by itself on this clock, and not only when a test moves it. */
export function isRealTime(clock: Clock): boolean {
  return clock === systemClock && !('clock' in setTimeout);
}

export function checkClock(clock: unknown): Clock {
  if (clock === undefined) return systemClock;
  if (hasMethod(clock, 'now') && hasMethod(clock, 'setTimeout') && hasMethod(clock, 'clearTimeout')) {
    return clock as Clock;
  }
  throw invalid('clock', 'an object with now, setTimeout and clearTimeout methods', clock);
}

/** A wait in real time, for storage and other processes, which neither a virtual clock nor fake timers govern. */
export function sleep(delay: number): Promise<void> {
  return new Promise((resolve) => real.setTimeout(resolve, delay));
}

/** Whether the work ended within this much real time. It rejects if the work does, and leaves no timer. */
export function within(limit: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = real.setTimeout(() => resolve(false), limit) as NodeJS.Timeout;
    void work.then(() => resolve(true), reject).finally(() => real.clearTimeout(timer));
  });
}

/** Lets the event loop go round once. */
export function breathe(): Promise<void> {
  return new Promise(afterThisTurn);
}

/** As `setImmediate`, which fake timers may have replaced. */
export function afterThisTurn(callback: () => void): void {
  real.setImmediate(callback);
}

/** As `process.nextTick`, which fake timers may have replaced. */
export function nextTick(callback: () => void): void {
  real.nextTick(callback);
}

/** As `queueMicrotask`, which fake timers may have replaced. */
export function soon(callback: () => void): void {
  void Promise.resolve().then(callback);
}
