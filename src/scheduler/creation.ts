// Jobs that are made from data: `create` and `createMany`.
import { hasMethod, invalid, isRecord } from '../errors/checks.js';
import { DuplicateJobError, InvalidArgumentError, NoHandlerError, TickwrightError } from '../errors/errors.js';
import { sizeOfData } from '../errors/json.js';
import { show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import { askSchedule, checkPolicy } from '../policies/ask.js';
import { scheduleOf } from '../policies/combinators/jitter.js';
import type { Policy } from '../policies/interfaces.js';
import { policyFromJSON } from '../policies/json/from-json.js';
import { type PolicyData, toPolicyData } from '../policies/json/plain-data.js';
import { latestSlot } from '../policies/latest-slot.js';
import { Instants } from '../policies/schedules/at.js';
import { noTimeAtAll } from '../runs/planner.js';
import { toDefinition } from './define-handler.js';
import { batchesOf, type Committer } from './engine/committer.js';
import type { Connection } from './engine/connection.js';
import type { Pacer } from './engine/pacer.js';
import {
  checkOptionNames,
  type CreateOptions,
  DECLARE_NAMES,
  readRevision,
  toStoredData,
  toStoredOptions,
} from './job-options.js';
import { compareText } from './memory/sorted-list.js';
import type { Change } from './model/change.js';
import { type Declaration, hasPolicyOf, remove, replace } from './model/declare.js';
import { noteStart } from './model/edits.js';
import { exists, type Job, newToken } from './model/job.js';
import { checkJobName } from './model/names.js';
import { rulesFor } from './model/options.js';
import { PolicyRef } from './model/policy-ref.js';
import type { Definition } from './model/spec.js';
import { duplicate, type Registry } from './registry.js';
import { applySchema, checkSchema } from './schema.js';
import { jobBatches } from './store/read-all.js';
import type { Store, Transaction } from './store/store.js';
import { readTransaction, type TransactionOptions } from './transactions.js';

export interface CreationParts {
  readonly store: Pick<Store, 'clock' | 'checkTransaction' | 'read'>;
  readonly registry: Pick<Registry, 'handlers' | 'jobs' | 'givenSchemas' | 'schemaOf'>;
  readonly connection: Pick<Connection, 'knowsTime' | 'open' | 'flush'>;
  readonly edits: Pick<Committer, 'applyAll' | 'insertAll'>;
  readonly pacer: Pacer;
  readonly isDurable: boolean;
}

interface Creation extends Declaration {
  readonly name: string;
  /** About how many bytes of data it stores. */
  readonly size: number;
  readonly mayReplace: boolean;
  /** Whether its policy has no time left, so that it may only replace a job that already has that policy. */
  readonly isExhausted: boolean;
}

const CREATE_NAMES = [...DECLARE_NAMES, 'handler', 'policy'];
const ENTRY_NAMES = [...CREATE_NAMES, 'name'];

export function readPolicy({ isDurable }: CreationParts, name: string, given: Policy | PolicyData): Policy {
  const isData = isRecord(given) && !hasMethod(given, 'calcNextTime') && !hasMethod(given, 'nextAfter');
  if (isData) return policyFromJSON(given, { key: name });
  const policy = given as Policy;
  checkPolicy('The policy', policy);
  // What cannot be read back is refused now, and not after a restart.
  if (isDurable && !(policy instanceof Instants)) policyFromJSON(toPolicyData(policy));
  return policy;
}

/** What a policy is to count from: now or, if its last slot is at most `grace` in the past, just before that. */
export function countingFrom(policy: Policy | null, now: number, grace: number): number | null {
  const schedule = policy && scheduleOf(policy);
  if (schedule === null || askSchedule(schedule, now) !== null) return now;
  const recent = askSchedule(schedule, now - grace - 1);
  return recent === null ? null : latestSlot(schedule, recent, now) - 1;
}

function readCreation(
  parts: CreationParts,
  name: string,
  given: CreateOptions,
  allowed: string[],
  now: number,
): Creation {
  const { registry, isDurable } = parts;
  checkJobName('The name', name);
  checkOptionNames('job', given, allowed);
  const { handlers } = registry;
  const { name: handler, options: handlerOptions } = toDefinition('handler', given.handler);
  const schema = checkSchema(handlerOptions.schema);
  if (schema) registry.givenSchemas.set(handler, schema);
  // With a store, the handler may be in another process.
  if (!isDurable && !handlers.has(handler)) {
    const advice = handlers.size > 0 ? suggest(handler, [...handlers.keys()]) : 'Call define() first.';
    throw new NoHandlerError(`No handler is named ${show(handler)}. ${advice}`);
  }
  if (registry.jobs.has(name)) throw duplicate(name);
  const policy = given.policy === null ? null : readPolicy(parts, name, given.policy);
  const options = toStoredOptions(given, policy);
  const { grace, runOnStart } = rulesFor(options);
  const ref = policy && PolicyRef.of(policy);
  const data = toStoredData(given.data, isDurable);
  const since = countingFrom(policy, now, runOnStart ? 0 : grace);
  if (since === null && !given.replace) throw noTimeAtAll(now);
  return {
    name,
    definition: {
      kind: 'job',
      group: null,
      members: [],
      handler,
      revision: readRevision(given),
      policy: ref,
      options,
      data,
    },
    since: since ?? now,
    isExhausted: since === null,
    isNewPolicy: given.replace === true && ref?.isOnlyInCode === true,
    isDurable,
    declaredBy: null,
    size: isDurable ? sizeOfData(data) : 0,
    mayReplace: given.replace ?? false,
  };
}

/** Refuses data that does not fit its handler's schema. It gives a promise only if this process knows of one. */
export function checkData(
  { registry }: Pick<CreationParts, 'registry'>,
  { handler, data }: Pick<Definition, 'handler' | 'data'>,
): Promise<unknown> | null {
  if (handler === null) return null;
  const schema = registry.schemaOf(handler);
  return schema && applySchema(schema, handler, data, InvalidArgumentError);
}

function refusalOf(creation: Creation, job: Job | null | undefined): Error | null {
  if (exists(job) && !creation.mayReplace) return duplicate(creation.name);
  return creation.isExhausted && !(exists(job) && hasPolicyOf(job, creation)) ? noTimeAtAll(creation.since) : null;
}

function make(change: Change, creation: Creation): void {
  const isNew = !exists(change.job);
  const refusal = refusalOf(creation, change.job);
  if (refusal) throw refusal;
  replace(change, creation);
  if (isNew && change.process.isWorker) noteStart(change, creation.isDurable);
}

export async function create(
  parts: CreationParts,
  name: string,
  given: CreateOptions,
  options: TransactionOptions,
): Promise<void> {
  const { store, connection, edits } = parts;
  const transaction = readTransaction(store, 'create', options);
  if (transaction) await store.checkTransaction?.(transaction);
  if (!connection.knowsTime) await connection.open();
  const creation = readCreation(parts, name, given, CREATE_NAMES, store.clock.now());
  const checking = checkData(parts, creation.definition);
  if (checking) await checking;
  await connection.flush();
  await edits.applyAll([name], (change) => make(change, creation), {
    expected: null,
    sizes: [creation.size],
    transaction,
  });
}

function inEntry(error: unknown, index: number): unknown {
  if (!(error instanceof TickwrightError)) return error;
  error.message = `Entry ${index} of createMany: ${error.message}`;
  error.path = [index, ...(error.path ?? [])];
  return error;
}

/** A creation, with its place in the list that was given. */
interface Entry extends Creation {
  readonly index: number;
  declaredBy: string | null;
}

function readEntries(parts: CreationParts, jobs: readonly (CreateOptions & { name: string })[]): Entry[] {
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
  parts: CreationParts,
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
      make(change, entry);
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
async function checkEntries(parts: CreationParts, entries: Entry[], transaction?: Transaction): Promise<Set<string>> {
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
  { edits, pacer }: CreationParts,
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
      const makeEach = (change: Change, place: number): void => make(change, batch[place] as Entry);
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
