// Storing many jobs in batches, so that a call which is refused stores none of them.
import { invalid, isRecord } from '../errors/checks.js';
import { DuplicateJobError, TickwrightError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import {
  checkData,
  CREATE_NAMES,
  type Creation,
  type CreationParts,
  makeJob,
  readCreation,
  refusalOf,
} from './creation.js';
import { batchesOf, type Committer } from './engine/committer.js';
import type { Pacer } from './engine/pacer.js';
import type { CreateOptions } from './job-options.js';
import { compareText } from './memory/sorted-list.js';
import type { Change } from './model/change.js';
import { remove } from './model/declare.js';
import { exists, newToken } from './model/job.js';
import { duplicate } from './registry.js';
import { jobBatches } from './store/read-all.js';
import type { Store, Transaction } from './store/store.js';
import { readTransaction, type TransactionOptions } from './transactions.js';

export interface CreateManyParts extends CreationParts {
  readonly store: Pick<Store, 'clock' | 'checkTransaction' | 'read'>;
  readonly edits: Pick<Committer, 'applyAll' | 'insertAll'>;
  readonly pacer: Pacer;
}

/** A creation, with its place in the list that was given. */
interface Entry extends Creation {
  readonly index: number;
  declaredBy: string | null;
}

const ENTRY_NAMES = [...CREATE_NAMES, 'name'];

function inEntry(error: unknown, index: number): unknown {
  if (!(error instanceof TickwrightError)) return error;
  error.message = `Entry ${index} of createMany: ${error.message}`;
  error.path = [index, ...(error.path ?? [])];
  return error;
}

function readEntries(parts: CreateManyParts, jobs: readonly (CreateOptions & { name: string })[]): Entry[] {
  const now = parts.store.clock.now();
  const entries = new Map<string, Entry>();
  for (const [index, given] of jobs.entries()) {
    try {
      if (!isRecord(given)) throw invalid('A job', 'an object with a name, a handler and a policy', given);
      const creation = readCreation(parts, given.name, given, ENTRY_NAMES, now);
      const earlier = entries.get(creation.name);
      if (earlier)
        throw new DuplicateJobError(`Its name, ${show(creation.name)}, is also that of entry ${earlier.index}.`);
      entries.set(creation.name, Object.assign(creation, { index }));
    } catch (error) {
      throw inEntry(error, index);
    }
  }
  return [...entries.values()];
}

export async function createMany(
  parts: CreateManyParts,
  jobs: readonly (CreateOptions & { name: string })[],
  options: TransactionOptions,
): Promise<void> {
  const transaction = readTransaction(parts.store, 'createMany', options);
  if (transaction) await parts.store.checkTransaction?.(transaction);
  const given: unknown = jobs;
  if (!Array.isArray(given)) throw invalid('The argument of createMany', 'an array', jobs);
  if (!parts.connection.knowsTime) await parts.connection.open();
  const entries = readEntries(parts, jobs);
  for (const { definition, index } of entries) {
    const checking = checkData(parts, definition)?.catch((error: unknown) => {
      throw inEntry(error, index);
    });
    if (checking) await checking;
  }
  await parts.connection.flush();

  // A name can be taken at any moment, so the entries that need a free one are stored first. They can be taken back.
  const removed = await checkEntries(parts, entries, transaction);
  const isFresh = ({ mayReplace, name }: Entry): boolean => !mayReplace && !removed.has(name);
  await insertAllOrNone(parts, entries.filter(isFresh), transaction);
  const rest = entries.filter((entry) => !isFresh(entry));
  const makeEach = (change: Change, place: number): void => {
    const entry = rest[place] as Entry;
    try {
      makeJob(change, entry);
    } catch (error) {
      throw inEntry(error, entry.index);
    }
  };
  await parts.edits.applyAll(namesOf(rest), makeEach, {
    expected: null,
    sizes: rest.map(({ size }) => size),
    transaction,
  });
}

const namesOf = (entries: readonly Entry[]): string[] => entries.map(({ name }) => name);

/** Throws for the first entry that would be refused. It gives the names of removed jobs whose last runs are still going. */
async function checkEntries(parts: CreateManyParts, entries: Entry[], transaction?: Transaction): Promise<Set<string>> {
  const mayBeRefused = entries.filter(({ mayReplace, isExhausted }) => !mayReplace || isExhausted);
  const removed = new Set<string>();
  let place = 0;
  for await (const jobs of jobBatches(parts.store, namesOf(mayBeRefused), transaction)) {
    for (const job of jobs) {
      const entry = mayBeRefused[place++] as Entry;
      const refusal = refusalOf(entry, job);
      if (refusal) throw inEntry(refusal, entry.index);
      if (job !== null && !exists(job)) removed.add(entry.name);
    }
    await parts.pacer.pause();
  }
  return removed;
}

/** Each batch is stored whole or not at all. If one meets a name that has just been taken, the others are removed. */
async function insertAllOrNone(
  { edits, pacer }: CreateManyParts,
  entries: Entry[],
  transaction?: Transaction,
): Promise<void> {
  const isLarge = batchesOf(entries).length > 1;
  // Two calls with the same names then meet in their first batch, and only one of them gives way.
  const [first = [], ...rest] = batchesOf(isLarge ? entries.toSorted((a, b) => compareText(a.name, b.name)) : entries);
  // Another call's `replace` clears this mark, and the job is then that call's to keep.
  const mark = isLarge ? String(newToken()) : null;
  for (const entry of entries) entry.declaredBy = mark;
  const stored: Entry[][] = [];
  const failures: unknown[] = [];
  let taken: Entry | undefined;

  async function insert(batches: Iterable<Entry[]>): Promise<void> {
    for (const batch of batches) {
      if (taken || failures.length > 0 || batch.length === 0) return;
      const makeEach = (change: Change, place: number): void => makeJob(change, batch[place] as Entry);
      const name = await edits.insertAll(namesOf(batch), makeEach, transaction);
      if (name === undefined) stored.push(batch);
      else taken ??= batch.find((entry) => entry.name === name);
      await pacer.pause();
    }
  }

  await insert([first]);
  // A server writes one batch while this process prepares the next.
  const shared = rest.values();
  const lanes = transaction ? [insert(shared)] : [insert(shared), insert(shared)];
  await Promise.all(lanes.map((lane) => lane.catch((error: unknown) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  if (taken === undefined) return;
  const removeIfOwn = (change: Change): void => {
    if (change.job.spec.declaredBy === mark) remove(change);
  };
  await edits.applyAll(namesOf(stored.flat()), removeIfOwn, { transaction });
  throw inEntry(duplicate(taken.name), taken.index);
}
