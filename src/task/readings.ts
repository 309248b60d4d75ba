// Knows which reads the running code is inside. A nested read behind a waiting writer would never end, so it is refused.
import type { AsyncLocalStorage } from 'node:async_hooks';
import { NestedReadError } from '../errors/errors.js';
import { findStorageClass } from '../runtime/async-storage.js';
import { node } from '../runtime/node.js';

export interface Reading {
  /** Null once the read has ended. */
  lock: object | null;
  readonly outer: Reading | undefined;
}

function newStorage(): AsyncLocalStorage<Reading | undefined> | null {
  const Storage = findStorageClass();
  return Storage && new Storage();
}

const storage = /* @__PURE__ */ newStorage();
/** Stands in for the storage where there is none. It follows a reader only as far as its first `await`. */
let current: Reading | undefined;
let openReadings = 0;

export function seesEveryNestedRead(): boolean {
  return storage !== null;
}

/** Throws if the running code is already inside a read of this lock. */
export function openReading(lock: object): Reading {
  const reading: Reading = { lock, outer: storage ? storage.getStore() : current };
  for (let outer = reading.outer; outer; outer = outer.outer) {
    if (outer.lock === lock)
      throw new NestedReadError('Reads of a task do not nest. Use the snapshot of the outer read.');
  }
  openReadings++;
  return reading;
}

export function closeReading(reading: Reading): void {
  reading.lock = null;
  openReadings--;
  // In Node.js, tracking async context slows every promise in the process. Edge runtimes have no `disable`.
  if (openReadings === 0 && node) storage?.disable();
}

export function inside<Result>(reading: Reading | undefined, work: () => Result): Result {
  if (storage) return storage.run(reading, work);
  const before = current;
  current = reading;
  try {
    return work();
  } finally {
    current = before;
  }
}

/** A task may be started inside a read, but its callback is no part of that read. */
export function outsideReads<Result>(work: () => Result): Result {
  return openReadings === 0 ? work() : inside(undefined, work);
}
