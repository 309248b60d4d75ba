// Every change to a spec is plain data, applied by one pure function, so that each backend need only make it atomic.
import type { PolicyRef } from './policy-ref.js';
import { progressOf, slotsLeft, type Stored } from './progress.js';
import { type Definition, holdOn, NOTHING, type Request, type Spec, type StoredOptions } from './spec.js';

export type Change =
  | {
      readonly type: 'declare';
      readonly definition: Definition;
      readonly mustBeNew?: boolean;
      readonly restart?: boolean;
    }
  /** A null option goes back to its default. */
  | { readonly type: 'update'; readonly options: Record<string, unknown>; readonly data?: unknown }
  | { readonly type: 'reschedule'; readonly policy: PolicyRef }
  | { readonly type: 'pause'; readonly paused: boolean }
  | { readonly type: 'request'; readonly request: Omit<Request, 'number'> }
  /** Changes nothing, but brings a turn. */
  | { readonly type: 'touch' }
  | { readonly type: 'remove'; readonly ifVersion?: number };

export interface Edit {
  readonly name: string;
  readonly change: Change;
  /** The `id` that the job must still have. */
  readonly ifId?: string;
}

/** Edits that are made together. */
export interface Batch {
  readonly id: string;
  readonly time: number;
  readonly edits: readonly Edit[];
}

export type Refusal = 'missing' | 'duplicate';

/** The job's version afterwards, which is 0 once it is removed. */
export type EditResult = number | Refusal;

const ERAS_KEPT = 20;

function isSame(a: unknown, b: unknown): boolean {
  return a === b || process.getBuiltinModule('node:util').isDeepStrictEqual(a, b);
}

function merged(options: StoredOptions, changes: Record<string, unknown>): StoredOptions {
  return Object.fromEntries(
    Object.entries<unknown>({ ...options, ...changes }).filter(([, value]) => (value ?? null) !== null),
  );
}

function newSpec(name: string, declared: Definition, { id, time }: Batch, paused: boolean): Spec {
  const { policy, options, data } = declared;
  return {
    name,
    id,
    version: 1,
    addedAt: time,
    changedAt: time,
    declared,
    policy,
    options,
    data,
    paused,
    since: time,
    era: 1,
    policyEra: 1,
    past: NOTHING,
    requests: NOTHING,
  };
}

/** A new policy or hold begins an era: it counts from now, so nothing is owed for the time before. */
function revised(spec: Spec, changes: Partial<Spec>, time: number): Spec {
  const version = spec.version + 1;
  const next = { ...spec, ...changes, version, changedAt: time };
  const isNewPolicy = next.policy !== spec.policy;
  if (!isNewPolicy && holdOn(next) === holdOn(spec)) return next;
  const past = [...spec.past.slice(1 - ERAS_KEPT), { from: spec.since, policy: spec.policy, hold: holdOn(spec) }];
  return { ...next, past, since: time, era: version, policyEra: isNewPolicy ? version : spec.policyEra };
}

function isSamePolicy(a: PolicyRef | null, b: PolicyRef | null): boolean {
  return a === null || b === null ? a === b : a.equals(b);
}

/** Only what the code has changed since it last spoke is taken from it. */
function redeclared(spec: Spec, declared: Definition, restart: boolean, isLive: boolean, time: number): Spec {
  const before = spec.declared;
  if (declared.revision < before.revision) return spec;
  const [oldOptions, newOptions] = [before.options, declared.options] as Record<string, unknown>[];
  const changedOptions = Object.keys({ ...oldOptions, ...newOptions }).filter(
    (key) => !isSame(oldOptions?.[key], newOptions?.[key]),
  );
  const isNewPolicy = restart || !isSamePolicy(before.policy, declared.policy);
  const isNewData =
    isLive && spec.data === before.data ? before.data !== declared.data : !isSame(before.data, declared.data);
  const isOtherwiseSame = isSame(
    [before.members, before.handler, before.revision],
    [declared.members, declared.handler, declared.revision],
  );
  if (!isNewPolicy && !isNewData && changedOptions.length === 0 && isOtherwiseSame) return spec;

  const keepsPolicy = !isNewPolicy || (!restart && isSamePolicy(spec.policy, declared.policy));
  const options = merged(spec.options, Object.fromEntries(changedOptions.map((key) => [key, newOptions?.[key]])));
  return revised(
    spec,
    {
      declared,
      options,
      policy: keepsPolicy ? spec.policy : declared.policy,
      data: isNewData ? declared.data : spec.data,
    },
    time,
  );
}

/**
 * The spec afterwards: the same object if nothing changed, or null if the job is removed.
 *
 * @param isLive - Whether data is held as it was given, so that an object which only looks the same is another.
 */
export function applyEdit(
  stored: Stored | null,
  { name, change, ifId }: Edit,
  batch: Batch,
  isLive = false,
): Spec | null | Refusal {
  if (stored === null) return change.type === 'declare' ? newSpec(name, change.definition, batch, false) : 'missing';
  const { spec } = stored;
  if ((ifId ?? spec.id) !== spec.id) return 'missing';
  switch (change.type) {
    case 'declare': {
      const { definition } = change;
      if (change.mustBeNew) return 'duplicate';
      const isSameKind = definition.kind === spec.declared.kind && definition.group === spec.declared.group;
      if (isSameKind || definition.revision < spec.declared.revision)
        return redeclared(spec, definition, change.restart ?? false, isLive, batch.time);
      return newSpec(name, definition, batch, spec.paused);
    }
    case 'update':
      return revised(
        spec,
        { options: merged(spec.options, change.options), ...('data' in change && { data: change.data }) },
        batch.time,
      );
    case 'reschedule':
      return isSamePolicy(spec.policy, change.policy) && change.policy.data
        ? spec
        : revised(spec, { policy: change.policy }, batch.time);
    case 'pause':
      return spec.paused === change.paused ? spec : revised(spec, { paused: change.paused }, batch.time);
    case 'request': {
      const progress = progressOf(stored);
      const waiting = spec.requests.filter((request) => slotsLeft(request, progress) > 0);
      return revised(spec, { requests: [...waiting, { ...change.request, number: spec.version + 1 }] }, batch.time);
    }
    case 'touch':
      return revised(spec, {}, batch.time);
    case 'remove':
      return (change.ifVersion ?? spec.version) === spec.version ? null : spec;
  }
}

export function resultOf(outcome: Spec | null | Refusal): EditResult {
  return typeof outcome === 'string' ? outcome : (outcome?.version ?? 0);
}
