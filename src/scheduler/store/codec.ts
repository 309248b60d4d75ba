// Jobs and history as JSON, for the stores that outlive a process. Fields have names, and one that has its default
// value is left out. So a new field needs no migration, but a new name or default for an old one does.
import { copyOf } from '../../errors/json.js';
import { newPosition, type Position } from '../../runs/position.js';
import { type ErrorData, fromErrorData, toErrorData } from '../model/error-data.js';
import type { StoredEntry } from '../model/history.js';
import {
  type Job,
  newProgress,
  type OpenRun,
  type Progress,
  type Request,
  type RunNowRequest,
  type SlotsRequest,
} from '../model/job.js';
import { NO_OPTIONS, rulesFor, type StoredOptions } from '../model/options.js';
import { PolicyRef, type StoredPolicy } from '../model/policy-ref.js';
import { absentFor, type Definition, isAbsent, type PolicyPeriod, type Spec } from '../model/spec.js';

interface EncodedSpec extends Partial<Omit<Definition, 'policy'>> {
  added: number;
  by?: string;
  policy?: StoredPolicy;
  /** What is in force, where that is not what was declared. */
  edited?: { policy?: StoredPolicy | null; options?: StoredOptions; data?: [unknown?] };
  paused?: true;
  hostZone?: string;
  since?: number;
  past?: (Omit<PolicyPeriod, 'policy'> & { policy: StoredPolicy | null })[];
}

type EncodedRequest = RunNowRequest | (Omit<SlotsRequest, 'policy'> & { policy?: StoredPolicy });

const DEFAULT_POSITION = newPosition();
const DEFAULT_PROGRESS = newProgress();
const DEFAULT_RUN: Omit<OpenRun, 'slot'> = {
  trigger: 'schedule',
  request: 0,
  missedCount: 0,
  state: 'queued',
  worker: null,
  token: 0,
  attempts: 0,
  startTime: null,
};
const DEFAULT_ENTRY: Omit<StoredEntry, 'outcome' | 'scheduledTime'> = {
  trigger: 'schedule',
  startTime: null,
  endTime: null,
  attempts: 1,
  error: null,
  request: 0,
};

function withoutDefaults<Value extends object>(value: Value, defaults: Partial<Value>): Partial<Value> {
  const kept: Partial<Value> = {};
  for (const name in value) {
    const field = value[name];
    const isEmptyList = Array.isArray(field) && field.length === 0;
    if (field !== defaults[name] && !isEmptyList) kept[name] = field;
  }
  return kept;
}

function withDefaults<Value extends object>(defaults: Partial<Value>, encoded: Partial<Value> | undefined): Value {
  return Object.assign({ ...defaults }, encoded) as Value;
}

function unlessDefault<Value>(value: Value, fallback: Value): Value | undefined {
  return value === fallback ? undefined : value;
}

function refTo(stored: StoredPolicy | null | undefined): PolicyRef | null {
  return stored === undefined || stored === null ? null : PolicyRef.fromStored(stored);
}

function editsIn({ declared, policy, options, data }: Spec): object | undefined {
  if (policy === declared.policy && options === declared.options && data === declared.data) return undefined;
  // In a list, "edited to nothing" differs from "not edited".
  const editedData = data === undefined ? [] : [data];
  return {
    policy: unlessDefault(policy, declared.policy),
    options: unlessDefault(options, declared.options),
    data: data === declared.data ? undefined : editedData,
  };
}

export function encodeSpec(spec: Spec): string {
  if (isAbsent(spec)) return JSON.stringify({ removed: spec.options });
  const { declared } = spec;
  return JSON.stringify({
    added: spec.addedAt,
    by: spec.declaredBy ?? undefined,
    kind: unlessDefault(declared.kind, 'job'),
    group: declared.group ?? undefined,
    members: declared.members.length > 0 ? declared.members : undefined,
    handler: declared.handler ?? undefined,
    file: declared.file,
    revision: unlessDefault(declared.revision, 0),
    policy: declared.policy?.toJSON(),
    options: unlessDefault(declared.options, NO_OPTIONS),
    data: declared.data,
    edited: editsIn(spec),
    paused: unlessDefault(spec.paused, false),
    hostZone: spec.hostZone ?? undefined,
    since: unlessDefault(spec.since, spec.addedAt),
    past: spec.past.length > 0 ? spec.past : undefined,
  });
}

const LARGE_POLICY = 10_000;
const LARGE_SPECS_KEPT = 16;
/** A policy such as an `at` with many instants would cost more to read than all the rest of each run. */
const largeSpecs = new Map<string, Spec>();

export function decodeSpec(text: string): Spec {
  if (text.length < LARGE_POLICY) return parseSpec(text);
  let spec = largeSpecs.get(text);
  if (spec === undefined) {
    spec = parseSpec(text);
    if (JSON.stringify([spec.policy, spec.declared.policy, spec.past]).length < LARGE_POLICY) return spec;
    if (largeSpecs.size === LARGE_SPECS_KEPT) largeSpecs.clear();
    largeSpecs.set(text, spec);
  }
  // A handler is free to change the data that it is given.
  const [declaredData, data] = [spec.declared.data, spec.data].map((each) => each && copyOf(each));
  const declared = { ...spec.declared, data: declaredData };
  return { ...spec, declared, data: spec.data === spec.declared.data ? declaredData : data };
}

function parseSpec(text: string): Spec {
  const encoded = JSON.parse(text) as EncodedSpec | { removed: StoredOptions };
  if ('removed' in encoded) return absentFor(encoded.removed.tenant);
  const { added, edited } = encoded;
  const declared: Definition = {
    kind: encoded.kind ?? 'job',
    group: encoded.group ?? null,
    members: encoded.members ?? [],
    handler: encoded.handler ?? null,
    file: encoded.file,
    revision: encoded.revision ?? 0,
    policy: refTo(encoded.policy),
    options: encoded.options ?? NO_OPTIONS,
    data: encoded.data,
  };
  const options = edited?.options ?? declared.options;
  return {
    addedAt: added,
    declared,
    declaredBy: encoded.by ?? null,
    policy: edited?.policy === undefined ? declared.policy : refTo(edited.policy),
    options,
    rules: rulesFor(options),
    data: edited?.data ? edited.data[0] : declared.data,
    paused: encoded.paused ?? false,
    hostZone: encoded.hostZone ?? null,
    since: encoded.since ?? added,
    past: encoded.past?.map((period) => ({ ...period, policy: refTo(period.policy) })) ?? [],
  };
}

export function encodeProgress(progress: Progress): string {
  const position = withoutDefaults(progress.position, DEFAULT_POSITION);
  if ('lastError' in position) position.lastError = toErrorData(position.lastError);
  const encoded = withoutDefaults(progress, DEFAULT_PROGRESS);
  encoded.position = position as Position;
  encoded.runs &&= encoded.runs.map((run) => withoutDefaults(run, DEFAULT_RUN) as OpenRun);
  return JSON.stringify(encoded);
}

export function decodeRequest(request: EncodedRequest): Request {
  return request.trigger === 'runNow' ? request : { ...request, policy: refTo(request.policy) ?? undefined };
}

function decodeProgress(text: string): Progress {
  const encoded = JSON.parse(text) as Partial<Progress>;
  const progress = withDefaults(DEFAULT_PROGRESS, encoded);
  const position = withDefaults(DEFAULT_POSITION, encoded.position);
  if (position.lastError !== null) position.lastError = fromErrorData(position.lastError as ErrorData);
  progress.position = position;
  if (encoded.runs) progress.runs = encoded.runs.map((run) => withDefaults<OpenRun>(DEFAULT_RUN, run));
  if (encoded.requests) progress.requests = (encoded.requests as unknown as EncodedRequest[]).map(decodeRequest);
  return progress;
}

export function decodeJob(name: string, version: number, spec: string, progress: string): Job {
  return { name, version, spec: decodeSpec(spec), progress: decodeProgress(progress) };
}

export function encodeEntry(entry: StoredEntry): string {
  return JSON.stringify(withoutDefaults(entry, DEFAULT_ENTRY));
}

export function decodeEntry(text: string): StoredEntry {
  return withDefaults<StoredEntry>(DEFAULT_ENTRY, JSON.parse(text) as Partial<StoredEntry>);
}
