// Reads that may take the store several calls.
import type { Job } from '../model/job.js';
import { BATCH_SIZE, type IndexFilter, type Store, type Transaction } from './store.js';

/** The named jobs in turn, or null for each that is not stored, in batches that the store has bounded. */
export async function* jobBatches(
  store: Pick<Store, 'read'>,
  names: readonly string[],
  transaction?: Transaction,
): AsyncIterable<(Job | null)[]> {
  for (let start = 0; start < names.length;) {
    const jobs = await store.read(names.slice(start, start + BATCH_SIZE), transaction);
    start += jobs.length;
    yield jobs;
  }
}

export async function readAll(store: Pick<Store, 'read'>, names: readonly string[]): Promise<(Job | null)[]> {
  const all: (Job | null)[] = [];
  for await (const jobs of jobBatches(store, names)) all.push(...jobs);
  return all;
}

/** Gives each of the named jobs that is stored. Unlike `readAll`, it keeps few in memory at once. */
export async function* eachJob(store: Pick<Store, 'read'>, names: readonly string[]): AsyncIterable<Job> {
  for await (const jobs of jobBatches(store, names)) for (const job of jobs) if (job !== null) yield job;
}

export async function* namePages(
  store: Pick<Store, 'names'>,
  filter: IndexFilter,
  { after = '', size = BATCH_SIZE }: { after?: string; size?: number } = {},
): AsyncIterable<string[]> {
  for (let last: string | undefined = after; last !== undefined;) {
    const names: string[] = await store.names(filter, last, size);
    last = names.length < size ? undefined : names.at(-1);
    if (names.length > 0) yield names;
  }
}
