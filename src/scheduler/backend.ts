// A backend owns storage, waking and exclusion. What to do on waking is the scheduler's, and the same for all.
import type { Clock } from '../time/clock.js';
import type { Batch, EditResult } from './records/edits.js';
import type { StoredEntry } from './records/history.js';
import type { Progress, Stored } from './records/progress.js';
import type { Spec } from './records/spec.js';

export type Eventually<Value> = Value | Promise<Value>;

/** What a turn writes, all at once. */
export interface Update {
  readonly spec: Spec;
  readonly progress: Progress;
  readonly entries: readonly (readonly [owner: Spec, entry: StoredEntry])[];
  /** When the job next needs a turn, or null if only an edit can give it work. */
  readonly wakeAt: number | null;
}

/** The sole right to advance one job or group, for one turn. */
export interface Seat {
  readonly name: string;
  /** Whether the right has passed to another process. */
  readonly isLost: boolean;
  /** Whether another process would take the turn if this one declined it. */
  readonly canHandBack: boolean;
  /** How far the clock was set back during the wait for this turn. */
  readonly setBack: number;
  /** When the job fell due, if it has waited since then for this process to have room. */
  readonly queuedSince: number | null;
  load(): Eventually<Stored | null>;
  specOf(name: string): Eventually<Spec | null>;
  /** It does not throw: a failure is a rejection. */
  save(update: Update): Promise<void> | undefined;
}

/** When to give the next turn: at a time, at once, after an edit (null), or when a handler has appeared. */
export type Wake = number | 'again' | null | 'gone' | 'unhandled';

/** What a scheduler offers its backend. */
export interface Host {
  readonly clock: Clock;
  readonly concurrency: number;
  readonly historyLimit: number;
  /** Throws or rejects if storage fails before a run starts. The turn can then simply be taken again. */
  takeTurn(seat: Seat): Eventually<Wake>;
  /** An edit has arrived during a turn, or its seat is lost. */
  interrupt(seat: Seat): void;
  /** Whether the turn is waiting for an async policy. */
  isAsking(seat: Seat): boolean;
  hasHandler(name: string, handler: string | null): boolean;
  isUnref(name: string): boolean;
  report(error: unknown, name: string | null): void;
  /** As `report`, but a fault that lasts is not repeated for every job that meets it. */
  reportStorage(error: unknown): void;
  /** Declares this process's jobs afresh, after the store has lost them. */
  redeclare(): void;
}

/** Where jobs are kept, and how they are woken. Get one from `sqlite()` or `bullmq()`. Its members are not public. */
export interface Backend {
  /** Whether jobs outlive the process, so that they must be plain data. */
  readonly isDurable: boolean;
  /**
   * Called once. It throws if the scheduler has an option that the backend cannot honour.
   *
   * @internal
   */
  bind(host: Host): void;
  /** @internal */
  open(): Eventually<void>;
  /** @internal */
  edit(batch: Batch): Promise<EditResult[]>;
  /** @internal */
  read(name: string): Eventually<Stored | null>;
  /**
   * Jobs in order of name, starting after `after`.
   *
   * @internal
   */
  scan(prefix: string, after: string, limit: number): Eventually<Stored[]>;
  /**
   * Newest first.
   *
   * @internal
   */
  history(name: string, limit: number): Eventually<StoredEntry[]>;
  /** @internal */
  handlersChanged(): void;
  /**
   * Begins giving turns.
   *
   * @internal
   */
  start(): Promise<void>;
  /**
   * Gives no more turns.
   *
   * @internal
   */
  halt(): void;
  /**
   * Called when every turn has ended. It may be opened again.
   *
   * @internal
   */
  close(): Eventually<void>;
}
