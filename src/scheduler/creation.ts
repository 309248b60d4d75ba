// Jobs that are made from data: `create` and `createMany`.
import { checkOptions, hasMethod, invalid, isRecord } from '../errors/checks.js';
import { DuplicateJobError, InvalidArgumentError, NoHandlerError, TickwrightError } from '../errors/errors.js';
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
import type { Engine } from './engine/engine.js';
import {
  checkOptionNames,
  type CreateOptions,
  DECLARE_NAMES,
  readRevision,
  toStoredData,
  toStoredOptions,
  type TransactionOptions,
} from './job-options.js';
import { type Declaration, hasPolicyOf, replace } from './model/declare.js';
import { noteStart } from './model/edits.js';
import { exists, type Job } from './model/job.js';
import { checkJobName, rulesFor } from './model/options.js';
import { PolicyRef } from './model/policy-ref.js';
import { NOTHING } from './model/spec.js';
import { duplicate } from './registry.js';

interface Creation extends Declaration {
  readonly name: string;
  readonly mayReplace: boolean;
  /** Whether its policy has no time left, so that it may only replace a job that already has that policy. */
  readonly isExhausted: boolean;
}

const CREATE_NAMES = [...DECLARE_NAMES, 'handler', 'policy'];
const ENTRY_NAMES = [...CREATE_NAMES, 'name'];
const CHECKED_AT_ONCE = 5000;

export function readTransaction({ store }: Engine, call: string, options: TransactionOptions): object | undefined {
  if (hasMethod(options, 'query'))
    throw new InvalidArgumentError(`Give ${call} the client as { transaction: client }.`);
  checkOptions(call, options, ['transaction']);
  const { transaction } = options;
  if (transaction === undefined) return undefined;
  if (!store.joinsTransactions)
    throw new InvalidArgumentError('Only the postgres() store can take part in a transaction.');
  if (!hasMethod(transaction, 'query')) throw invalid('transaction', 'a pg client', transaction);
  if ('totalCount' in transaction)
    throw new InvalidArgumentError('transaction must be the client on which you ran BEGIN, and not its pool.');
  return transaction;
}

/** An argument that was silently ignored would let a change outlive the caller's rollback. */
export function refuseTransaction(call: string, extra: unknown): void {
  if (isRecord(extra) && extra.transaction !== undefined)
    throw new InvalidArgumentError(`${call} cannot join a transaction. Only create, createMany and remove can.`);
}

export function readPolicy({ isDurable }: Engine, name: string, given: Policy | PolicyData): Policy {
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

function readCreation(engine: Engine, name: string, given: CreateOptions, allowed: string[], now: number): Creation {
  const { registry, isDurable } = engine;
  checkJobName('The name', name);
  checkOptionNames('job', given, allowed);
  const { handlers } = registry;
  const handler = handlers.has(given.handler) ? given.handler : checkJobName('handler', given.handler);
  // With a store, the handler may be in another process.
  if (!isDurable && !handlers.has(handler)) {
    const advice = handlers.size > 0 ? suggest(handler, [...handlers.keys()]) : 'Call define() first.';
    throw new NoHandlerError(`No handler is named ${show(handler)}. ${advice}`);
  }
  if (registry.jobs.has(name)) throw duplicate(name);
  const policy = given.policy === null ? null : readPolicy(engine, name, given.policy);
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
      members: NOTHING,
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
    mayReplace: given.replace ?? false,
  };
}

function refusalOf(creation: Creation, job: Job | null | undefined): Error | null {
  if (exists(job) && !creation.mayReplace) return duplicate(creation.name);
  return creation.isExhausted && !(exists(job) && hasPolicyOf(job, creation)) ? noTimeAtAll(creation.since) : null;
}

function store(
  engine: Engine,
  creations: readonly Creation[],
  transaction: unknown,
  onRefusal: (error: Error, index: number) => Error,
): Promise<void> {
  return engine.edits.applyAll(
    creations.map(({ name }) => name),
    (change, index) => {
      const creation = creations[index] as Creation;
      const isNew = !exists(change.job);
      const refusal = refusalOf(creation, change.job);
      if (refusal) throw onRefusal(refusal, index);
      replace(change, creation);
      if (isNew && engine.store.worker !== null) noteStart(change, engine.isDurable);
    },
    { expected: null, transaction },
  );
}

export async function create(
  engine: Engine,
  name: string,
  given: CreateOptions,
  options: TransactionOptions,
): Promise<void> {
  const transaction = readTransaction(engine, 'create', options);
  if (!engine.declarer.knowsTime) await engine.declarer.open();
  const creation = readCreation(engine, name, given, CREATE_NAMES, engine.now());
  await engine.declarer.flush();
  await store(engine, [creation], transaction, (error) => error);
}

function inEntry(error: unknown, index: number): Error {
  if (!(error instanceof TickwrightError)) return error as Error;
  error.message = `Entry ${index} of createMany: ${error.message}`;
  error.path = [index, ...(error.path ?? [])];
  return error;
}

export async function createMany(
  engine: Engine,
  jobs: readonly (CreateOptions & { name: string })[],
  options: TransactionOptions,
): Promise<void> {
  const transaction = readTransaction(engine, 'createMany', options);
  const given: unknown = jobs;
  if (!Array.isArray(given)) throw invalid('The argument of createMany', 'an array', jobs);
  if (!engine.declarer.knowsTime) await engine.declarer.open();
  const now = engine.now();
  const indexes = new Map<string, number>();
  const creations = Array.from(jobs, (given, index) => {
    try {
      if (!isRecord(given)) throw invalid('A job', 'an object with a name, a handler and a policy', given);
      const creation = readCreation(engine, given.name, given, ENTRY_NAMES, now);
      const earlier = indexes.get(creation.name);
      if (earlier !== undefined)
        throw new DuplicateJobError(`Its name, ${show(creation.name)}, is also that of entry ${earlier}.`);
      indexes.set(creation.name, index);
      return creation;
    } catch (error) {
      throw inEntry(error, index);
    }
  });
  await engine.declarer.flush();
  const inDoubt = creations.filter(({ mayReplace, isExhausted }) => !mayReplace || isExhausted);
  for (let start = 0; start < inDoubt.length; start += CHECKED_AT_ONCE) {
    const batch = inDoubt.slice(start, start + CHECKED_AT_ONCE);
    const names = batch.map(({ name }) => name);
    const stored = await engine.store.read(names, transaction);
    for (const [index, creation] of batch.entries()) {
      const refusal = refusalOf(creation, stored[index]);
      if (refusal) throw inEntry(refusal, indexes.get(creation.name) ?? 0);
    }
    await engine.pacer.pause();
  }
  await store(engine, creations, transaction, inEntry);
}
