// Reading and storing one job that is made from data.
import { hasMethod, isRecord } from '../errors/checks.js';
import { InvalidArgumentError, NoHandlerError } from '../errors/errors.js';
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
import type { Committer } from './engine/committer.js';
import type { Connection } from './engine/connection.js';
import {
  checkOptionNames,
  type CreateOptions,
  DECLARE_NAMES,
  readRevision,
  toStoredData,
  toStoredOptions,
} from './job-options.js';
import type { Change } from './model/change.js';
import { type Declaration, hasPolicyOf, replace } from './model/declare.js';
import { noteStart } from './model/edits.js';
import { exists, type Job } from './model/job.js';
import { checkJobName } from './model/names.js';
import { rulesFor } from './model/options.js';
import { PolicyRef } from './model/policy-ref.js';
import type { Definition } from './model/spec.js';
import { duplicate, type Registry } from './registry.js';
import { applySchema, checkSchema } from './schema.js';
import type { Store } from './store/store.js';
import { readTransaction, type TransactionOptions } from './transactions.js';

export interface CreationParts {
  readonly store: Pick<Store, 'clock' | 'checkTransaction'>;
  readonly registry: Pick<Registry, 'handlers' | 'jobs' | 'givenSchemas' | 'schemaOf'>;
  readonly connection: Pick<Connection, 'knowsTime' | 'open' | 'flush'>;
  readonly edits: Pick<Committer, 'applyAll'>;
  readonly isDurable: boolean;
}

export interface Creation extends Declaration {
  readonly name: string;
  /** About how many bytes of data it stores. */
  readonly size: number;
  readonly mayReplace: boolean;
  /** Whether its policy has no time left, so that it may only replace a job that already has that policy. */
  readonly isExhausted: boolean;
}

export const CREATE_NAMES = [...DECLARE_NAMES, 'handler', 'policy'];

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

export function readCreation(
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

export function refusalOf(creation: Creation, job: Job | null | undefined): Error | null {
  if (exists(job) && !creation.mayReplace) return duplicate(creation.name);
  return creation.isExhausted && !(exists(job) && hasPolicyOf(job, creation)) ? noTimeAtAll(creation.since) : null;
}

export function makeJob(change: Change, creation: Creation): void {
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
  await edits.applyAll([name], (change) => makeJob(change, creation), {
    expected: null,
    sizes: [creation.size],
    transaction,
  });
}
