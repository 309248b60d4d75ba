// A stored job may not run as its file alone says: it keeps the zone that it was first stored in, and an operator's edit.
import { StorageError } from '../errors/errors.js';
import type { Policy } from '../policies/interfaces.js';
import { policyOnceDeclared } from '../scheduler/model/declare.js';
import { exists } from '../scheduler/model/job.js';
import { PolicyRef } from '../scheduler/model/policy-ref.js';
import { eachJob } from '../scheduler/store/read-all.js';
import type { Backend, Store } from '../scheduler/store/store.js';
import { systemClock, within } from '../time/clock.js';
import { SECOND } from '../time/units.js';

const ANSWER_WITHIN = 3 * SECOND;

async function readDiffering(store: Store, declared: ReadonlyMap<string, Policy>): Promise<Map<string, Policy>> {
  const differing = new Map<string, Policy>();
  await store.open();
  for await (const job of eachJob(store, [...declared.keys()])) {
    const own = PolicyRef.of(declared.get(job.name) as Policy);
    const inForce = exists(job) ? policyOnceDeclared(job, own) : own;
    if (inForce?.policy && !inForce.equals(own)) differing.set(job.name, inForce.policy);
  }
  return differing;
}

/** The policies that the store would put in place of these. It does not make, migrate or change the store. */
export async function storedPolicies(
  backend: Backend,
  declared: ReadonlyMap<string, Policy>,
): Promise<Map<string, Policy>> {
  const ignore = (): undefined => undefined;
  const store = backend.connect({
    clock: systemClock,
    retention: Infinity,
    mayMigrate: false,
    isUnref: () => false,
    storeEmptied: ignore,
    report: ignore,
  });
  const reading = readDiffering(store, declared);
  try {
    if (await within(ANSWER_WITHIN, reading)) return await reading;
    throw new StorageError('It did not answer within 3 seconds.');
  } finally {
    await store.close();
  }
}
