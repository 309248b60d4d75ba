import { toDate } from '../time/instant.js';
import type { Attempt } from './attempt.js';

/** What a callback is told about the attempt that it is making. */
export interface Run<Data = unknown> {
  /** The slot that this run is for. */
  readonly scheduledTime: Date;
  /** 1 for the first attempt. */
  readonly attempt: number;
  /** How many slots were dropped since the previous run, up to `catchUpLimit`. */
  readonly missedCount: number;
  /** The latest slot whose run succeeded, or null if none has. */
  readonly lastSuccessfulSlot: Date | null;
  /** Aborted when the attempt times out, the run is cancelled or the task is disposed. */
  readonly signal: AbortSignal;
  readonly data: Data;
}

/** What a task or job keeps of a run that has not ended. */
export interface RunFacts {
  readonly slot: number;
  /** The attempts begun so far. */
  readonly attempts: number;
  readonly missedCount: number;
}

export class RunView implements Run {
  readonly scheduledTime: Date;
  readonly attempt: number;
  readonly missedCount: number;
  readonly lastSuccessfulSlot: Date | null;
  readonly data: unknown;
  readonly #source: Attempt;

  constructor(run: RunFacts, lastSuccessfulSlot: number | null, data: unknown, source: Attempt) {
    this.scheduledTime = new Date(run.slot);
    this.attempt = run.attempts;
    this.missedCount = run.missedCount;
    this.lastSuccessfulSlot = toDate(lastSuccessfulSlot);
    this.data = data;
    this.#source = source;
  }

  get signal(): AbortSignal {
    return this.#source.signal;
  }
}
