import type { Attempt } from './attempt.js';

/** What a callback is told about the attempt that it is making. */
export interface Run<Data = unknown> {
  /** The slot that this run is for. */
  readonly scheduledTime: Date;
  /** 1 for the first attempt. */
  readonly attempt: number;
  /** How many slots were dropped since the previous run, up to `catchUpLimit`. */
  readonly missedCount: number;
  /** Aborted when the attempt times out or the task is disposed. */
  readonly signal: AbortSignal;
  readonly data: Data;
}

export class RunView implements Run {
  readonly scheduledTime: Date;
  readonly #source: Attempt;

  constructor(
    slot: number,
    readonly attempt: number,
    readonly missedCount: number,
    readonly data: unknown,
    source: Attempt,
  ) {
    this.scheduledTime = new Date(slot);
    this.#source = source;
  }

  get signal(): AbortSignal {
    return this.#source.signal;
  }
}
