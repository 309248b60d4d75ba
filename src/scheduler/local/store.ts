import type { Update } from '../backend.js';
import type { Batch, EditResult } from '../records/edits.js';
import type { StoredEntry } from '../records/history.js';
import type { Stored } from '../records/progress.js';
import type { Spec } from '../records/spec.js';

/** Storage for a backend whose timers are in this process. */
export interface Store {
  read(name: string): Stored | null;
  specOf(name: string): Spec | null;
  scan(prefix: string, after: string, limit: number): Stored[];
  history(name: string, limit: number): StoredEntry[];
  /** @param touched - Told of each job that now needs a turn. */
  edit(batch: Batch, touched: (name: string) => void): EditResult[] | Promise<EditResult[]>;
  save(update: Update): Promise<void> | undefined;
  /** Notes that the process giving turns has no code for the job. */
  markUnhandled(name: string): void;
  /** Each job that needs a turn, and when. Null is at once. */
  wakes(): Iterable<readonly [name: string, wakeAt: number | null]>;
}
