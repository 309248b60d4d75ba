// The records of workers. Each started scheduler is one, and has a lease that says until when it counts as alive.
import type { Transaction } from './transaction.js';

/** It is read at one moment. */
export interface Roster {
  /** The workers whose leases hold. */
  readonly alive: readonly string[];
  /** Whether any worker that is still listed has a lease that has run out. */
  readonly hasLapsed: boolean;
  /** It changes whenever a worker leaves or is removed. */
  readonly departures: number;
}

export interface WorkerStore {
  /** How long a lease lasts. It is `Infinity` where the store sees for itself that a process has ended. */
  readonly leaseDuration: number;
  /** How often a worker is to read the roster. It is `Infinity` where there can be no other process. */
  readonly rosterInterval: number;

  /** Lists a new worker, with a lease from now, and gives its name. That has no space in it. */
  join(): Promise<string>;
  /**
   * Sets the lease to end `duration` from now, even if it has run out. It gives false if the worker is no longer listed.
   * The request is sent before the event loop next turns, and waits for no other, since handlers may be blocking the loop.
   */
  renew(worker: string, duration: number): Promise<boolean>;
  /** Takes the worker off the list, for good. */
  leave(worker: string): Promise<void>;
  /** Takes off the list the workers whose leases have run out. */
  removeLapsed(): Promise<void>;
  roster(transaction?: Transaction): Promise<Roster>;
  /** The workers that hold something of a job and are not listed. Whether one is listed is looked at last. */
  departedHolders(): Promise<string[]>;

  /** Keeps a text that says what code the worker has, for as long as the worker is listed. */
  advertise(worker: string, code: string): Promise<void>;
  /** What each of these workers last advertised. */
  codeOf(workers: readonly string[]): Promise<(string | null)[]>;
}
