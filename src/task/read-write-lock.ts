import { Mutex } from 'async-mutex';
import { systemClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { closeReading, inside, openReading, seesEveryNestedRead } from './readings.js';

/** Readers that arrive with no writer between them take one turn at the mutex together. */
interface Turn {
  readonly acquired: Promise<() => void>;
  /** Null until the turn has come. */
  release: (() => void) | null;
  readers: number;
  /** How many of those have joined it out of turn. */
  guests: number;
}

// How long a read that may be nested waits for its own turn.
const PATIENCE = SECOND;

/** A first-come, first-served lock with async readers and synchronous writers. */
export class ReadWriteLock {
  private readonly mutex = new Mutex();
  private readonly writers = new Set<() => void>();
  private openTurn: Turn | null = null;
  private heldTurn: Turn | null = null;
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
    const reading = openReading(this);
    let turn = (this.openTurn ??= { acquired: this.mutex.acquire(), release: null, readers: 0, guests: 0 });
    turn.readers++;
    this.readers++;
    const mayWaitForItself = this.heldTurn !== null && this.heldTurn !== turn && !seesEveryNestedRead();
    const own = turn;
    if (mayWaitForItself) turn = await this.ownOrHeldTurn(own);
    turn.release = await turn.acquired;
    this.heldTurn = turn;
    try {
      return await inside(reading, reader);
    } finally {
      closeReading(reading);
      this.readers--;
      if (turn !== own) turn.guests--;
      this.leave(turn);
    }
  }

  /**
   * With no async context, a read that follows an `await` may be nested in one that holds the lock, and then its turn
   * would never come. So after a while it joins the readers that are there.
   */
  private ownOrHeldTurn(own: Turn): Promise<Turn> {
    return new Promise((resolve) => {
      const timer = systemClock.setTimeout(() => {
        const held = this.heldTurn;
        // A turn that only guests still hold takes no more, or a stream of them would shut the writers out.
        if (held === null || held.readers === held.guests) return;
        held.readers++;
        held.guests++;
        this.leave(own);
        resolve(held);
      }, PATIENCE);
      void own.acquired.then(() => {
        systemClock.clearTimeout(timer);
        resolve(own);
      });
    });
  }

  private leave(turn: Turn): void {
    turn.readers--;
    if (turn.readers > 0) return;
    if (this.openTurn === turn) this.openTurn = null;
    if (this.heldTurn === turn) this.heldTurn = null;
    if (turn.release) turn.release();
    else void turn.acquired.then((release) => release());
  }
}
