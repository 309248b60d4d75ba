import { AsyncLocalStorage } from 'node:async_hooks';
import { Mutex } from 'async-mutex';
import { NestedReadError } from '../errors/errors.js';

/** Readers that arrive with no writer between them take one turn at the mutex together. */
interface Turn {
  readonly acquired: Promise<() => void>;
  readers: number;
}

interface Reading {
  lock: ReadWriteLock | null;
  readonly outer: Reading | undefined;
}

// A nested read behind a waiting writer would never end, so it is detected and refused.
const readings = new AsyncLocalStorage<Reading | undefined>();
let openReadings = 0;

/** A task may be started inside a read, but its callback is no part of that read. */
export function outsideReads<Result>(work: () => Result): Result {
  return openReadings === 0 ? work() : readings.run(undefined, work);
}

/** A first-come, first-served lock with async readers and synchronous writers. */
export class ReadWriteLock {
  private readonly mutex = new Mutex();
  private readonly writers = new Set<() => void>();
  private openTurn: Turn | null = null;
  private readers = 0;

  /** If so, a writer may simply go ahead: nothing can come between the steps of synchronous code. */
  get isFree(): boolean {
    return this.readers === 0 && this.writers.size === 0;
  }

  get hasWriters(): boolean {
    return this.writers.size > 0;
  }

  /** Runs `write` after everything that came before it. */
  enqueue(write: () => void): void {
    this.writers.add(write);
    this.openTurn = null;
    void this.mutex.runExclusive(() => this.admit(write));
  }

  /** Lets every waiting writer in now, readers or not. */
  flush(): void {
    for (const write of this.writers) this.admit(write);
  }

  private admit(write: () => void): void {
    if (this.writers.delete(write)) write();
  }

  async read<Result>(reader: () => Result | PromiseLike<Result>): Promise<Result> {
    const reading: Reading = { lock: this, outer: readings.getStore() };
    for (let outer = reading.outer; outer; outer = outer.outer) {
      if (outer.lock === this)
        throw new NestedReadError('Reads of a task do not nest. Use the snapshot of the outer read.');
    }
    const turn = (this.openTurn ??= { acquired: this.mutex.acquire(), readers: 0 });
    turn.readers++;
    this.readers++;
    openReadings++;
    const release = await turn.acquired;
    try {
      return await readings.run(reading, reader);
    } finally {
      reading.lock = null;
      // Tracking async context slows every promise in the process.
      if (--openReadings === 0) readings.disable();
      this.readers--;
      if (--turn.readers === 0) {
        if (this.openTurn === turn) this.openTurn = null;
        release();
      }
    }
  }
}
