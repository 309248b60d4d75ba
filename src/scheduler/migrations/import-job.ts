// What the readers of all old formats share. Each fills in a change, which a store then commits as it would any other.
import { Change, type Process } from '../model/change.js';
import { failedSlotAfter } from '../model/failed-slot.js';
import { type StoredEntry, timeOfEntry } from '../model/history.js';
import { toWrite, type Write } from '../model/write.js';

/** The worker that a run in flight is left with. No store lists it, so the run is found interrupted. */
export const EARLIER_RELEASE = 'earlier-release';

/** A change to a job that is not yet stored, made with none of the application's code. */
export function beginImport(name: string, now: number, retention: number): Change {
  const process: Process = {
    id: '',
    worker: null,
    isWorker: false,
    announces: false,
    retention,
    // The process that happens to migrate may have a lower limit than the application.
    historyLimit: Infinity,
    policyOf: (job) => job.spec.policy?.policy ?? null,
    rulesOf: () => ({ retry: null, timeout: null, limit: null }),
    canRun: () => false,
  };
  return new Change(name, null, now, process);
}

/**
 * @param entries - Oldest first.
 * @param everRecorded - How many entries the job has ever had.
 */
export function importHistory(change: Change, entries: readonly StoredEntry[], everRecorded: number): void {
  const [oldest] = entries;
  const { progress } = change.job;
  change.entries = [...entries];
  for (const entry of entries) progress.failedSlot = failedSlotAfter(change.job, entry, () => change.policy);
  if (everRecorded > entries.length) progress.forgottenUntil = oldest ? timeOfEntry(oldest) : change.now;
}

/** A store commits it with `commitOf`, which makes the record of any line that the job waits in. */
export function finishImport(change: Change): Write {
  change.isDirty = true;
  return toWrite(change) as Write;
}
