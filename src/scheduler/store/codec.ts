// Jobs and history as text, for the stores that outlive a process. Changing what this writes changes their formats.
// What every run writes is an array, and what is seldom there is left out, since text is most of the cost of a run.
import { copyOf } from '../../errors/json.js';
import { appended } from '../model/change.js';
import { type ErrorData, fromErrorData, toErrorData } from '../model/error-data.js';
import type { LateReason, Outcome, RunTrigger, StoredEntry } from '../model/history.js';
import type { Job, OpenRun, Progress, Request, RunState } from '../model/job.js';
import { NO_OPTIONS, rulesFor, type StoredOptions } from '../model/options.js';
import { PolicyRef, type StoredPolicy } from '../model/policy-ref.js';
import { absentUnder, type Definition, isAbsent, NOTHING, type Period, type Spec } from '../model/spec.js';
import { arrayText } from './array-text.js';

type Time = number | null;

interface EncodedSpec extends Partial<Omit<Definition, 'policy'>> {
  added: number;
  policy?: StoredPolicy;
  /** What is in force, where that is not what was declared. */
  edited?: { policy?: StoredPolicy | null; options?: StoredOptions; data?: [unknown?] };
  paused?: true;
  hostZone?: string;
  since?: number;
  past?: (Omit<Period, 'policy'> & { policy: StoredPolicy | null })[];
}

// Every run of a backlog is late. So a run or entry that has nothing else that is seldom there ends in the reason alone.
// prettier-ignore
type EncodedRun = [
  slot: number, RunTrigger, request: number, missedCount: number, RunState, worker: string | null, token: number,
  attempts: number, startTime: Time, seldom?: Partial<OpenRun> | LateReason,
];

type Seldom = Partial<
  Pick<Progress, 'requestCount' | 'question' | 'startSlot' | 'downUntil' | 'backfilled' | 'groupRun' | 'heldMembers'>
> & {
  lastError?: ErrorData;
  repeats?: number;
  seenBy?: string;
  requests?: (Request & { policy?: StoredPolicy })[];
};

// prettier-ignore
type EncodedProgress = [
  next: Time, cursor: Time, catchUps: number, missedCount: number,
  triggerCount: number, policyTriggerCount: number, consecutiveFailures: number,
  lastSlot: Time, lastSuccessfulSlot: Time, lastTriggerTime: Time, lastSuccessTime: Time, lastEndTime: Time,
  recorded: number, lastOutcome: Outcome | null, lastTrigger: RunTrigger | null, updatedAt: number,
  endTime: Time, endReason: NonNullable<Progress['end']>['reason'] | null, runs: readonly EncodedRun[], seldom?: Seldom,
];

// prettier-ignore
type EncodedEntry = [
  Outcome, RunTrigger, scheduledTime: number, startTime: Time, endTime: Time, attempts: number, request: number,
  seldom?: Partial<Pick<StoredEntry, 'error' | 'late' | 'waitingSince' | 'reason' | 'until' | 'count'>> | LateReason,
];

const refTo = (stored: StoredPolicy | null | undefined): PolicyRef | null =>
  stored === undefined || stored === null ? null : PolicyRef.fromStored(stored);

const unless = <Value>(value: Value, usual: Value): Value | undefined => (value === usual ? undefined : value);

// Most times are written as offsets from one other, since a small number is shorter and several times faster to write.
const minus = <Given extends Time>(time: Given, base: number): Given =>
  time === null ? time : ((time - base) as Given);
const plus = <Given extends Time>(offset: Given, base: number): Given => minus(offset, -base);

export function encodeSpec(spec: Spec): string {
  if (isAbsent(spec)) return JSON.stringify({ removed: spec.options });
  const { declared, policy, options, data } = spec;
  const isEdited = policy !== declared.policy || options !== declared.options || data !== declared.data;
  return JSON.stringify({
    added: spec.addedAt,
    kind: unless(declared.kind, 'job'),
    group: declared.group ?? undefined,
    members: declared.members.length > 0 ? declared.members : undefined,
    handler: declared.handler ?? undefined,
    revision: unless(declared.revision, 0),
    policy: declared.policy?.toJSON(),
    options: unless(declared.options, NO_OPTIONS),
    data: declared.data,
    edited: isEdited
      ? {
          policy: unless(policy, declared.policy),
          options: unless(options, declared.options),
          data: data === declared.data ? undefined : data === undefined ? [] : [data],
        }
      : undefined,
    paused: unless(spec.paused, false),
    hostZone: spec.hostZone ?? undefined,
    since: unless(spec.since, spec.addedAt),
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
  if ('removed' in encoded) return absentUnder(encoded.removed.limit);
  const { added, edited } = encoded;
  const declared: Definition = {
    kind: encoded.kind ?? 'job',
    group: encoded.group ?? null,
    members: encoded.members ?? NOTHING,
    handler: encoded.handler ?? null,
    revision: encoded.revision ?? 0,
    policy: refTo(encoded.policy),
    options: encoded.options ?? NO_OPTIONS,
    data: encoded.data,
  };
  const options = edited?.options ?? declared.options;
  return {
    addedAt: added,
    declared,
    policy: edited?.policy === undefined ? declared.policy : refTo(edited.policy),
    options,
    rules: rulesFor(options),
    data: edited?.data ? edited.data[0] : declared.data,
    paused: encoded.paused ?? false,
    hostZone: encoded.hostZone ?? null,
    since: encoded.since ?? added,
    past: encoded.past?.map((period) => ({ ...period, policy: refTo(period.policy) })) ?? NOTHING,
  };
}

// The keys that every run has are its first, and `late` is the last of them.
const USUAL_RUN_KEYS = 10;

function encodeRun(run: OpenRun, base: number): EncodedRun {
  const { slot, trigger, request, missedCount, state, worker, token, attempts, startTime } = run;
  // prettier-ignore
  const encoded: EncodedRun = [
    minus(slot, base), trigger, request, missedCount, state, worker, token, attempts, minus(startTime, base),
  ];
  if (Object.keys(run).length > USUAL_RUN_KEYS)
    encoded.push(Object.fromEntries(Object.entries(run).slice(USUAL_RUN_KEYS - 1)));
  else if (run.late) encoded.push(run.late);
  return encoded;
}

function decodeRun(encoded: EncodedRun, base: number): OpenRun {
  const [due, trigger, request, missedCount, state, worker, token, attempts, started, seldom] = encoded;
  const [slot, startTime] = [plus(due, base), plus(started, base)];
  const late = typeof seldom === 'string' ? seldom : undefined;
  const run = { slot, trigger, request, missedCount, state, worker, token, attempts, startTime, late };
  return typeof seldom === 'object' ? Object.assign(run, seldom) : run;
}

export function encodeProgress(progress: Progress): string {
  const { position: at, end, requests, requestCount, question, startSlot, downUntil, groupRun, heldMembers } = progress;
  const base = Math.floor(progress.updatedAt);
  let runs: readonly EncodedRun[] = NOTHING;
  for (const run of progress.runs) runs = appended(runs, encodeRun(run, base));
  // prettier-ignore
  const encoded: EncodedProgress = [
    minus(at.next, base), minus(at.cursor, base), at.catchUps, at.missedCount,
    at.triggerCount, at.policyTriggerCount, at.consecutiveFailures,
    minus(at.lastSlot, base), minus(at.lastSuccessfulSlot, base),
    minus(at.lastTriggerTime, base), minus(at.lastSuccessTime, base), minus(at.lastEndTime, base),
    progress.recorded, progress.lastOutcome, progress.lastTrigger, progress.updatedAt,
    minus(end?.time ?? null, base), end?.reason ?? null, runs,
  ];
  if (at.lastError !== null || requestCount > 0 || (question ?? startSlot ?? downUntil ?? groupRun) !== null) {
    encoded[19] = {
      lastError: at.lastError === null ? undefined : toErrorData(at.lastError),
      repeats: unless(at.repeats, 0),
      seenBy: end?.seenBy,
      requests: requests.length > 0 ? (requests as Seldom['requests']) : undefined,
      requestCount: unless(requestCount, 0),
      question: question ?? undefined,
      startSlot: startSlot ?? undefined,
      downUntil: downUntil ?? undefined,
      backfilled: progress.backfilled ?? undefined,
      groupRun: groupRun ?? undefined,
      heldMembers: heldMembers.length > 0 ? heldMembers : undefined,
    };
  }
  return arrayText(encoded);
}

export function decodeProgress(text: string): Progress {
  // Read by index, since destructuring an array goes through an iterator, which is slow until it has been optimised.
  // prettier-ignore
  const {
    0: next, 1: cursor, 2: catchUps, 3: missedCount,
    4: triggerCount, 5: policyTriggerCount, 6: consecutiveFailures,
    7: lastSlot, 8: lastSuccessfulSlot, 9: lastTriggerTime, 10: lastSuccessTime, 11: lastEndTime,
    12: recorded, 13: lastOutcome, 14: lastTrigger, 15: updatedAt,
    16: endTime, 17: endReason, 18: runs, 19: seldom,
  } = JSON.parse(text) as EncodedProgress;
  const base = Math.floor(updatedAt);
  const lastError = seldom?.lastError ? fromErrorData(seldom.lastError) : null;
  return {
    // prettier-ignore
    position: {
      next: plus(next, base), cursor: plus(cursor, base), catchUps, repeats: seldom?.repeats ?? 0, missedCount,
      triggerCount, policyTriggerCount, consecutiveFailures,
      lastSlot: plus(lastSlot, base), lastSuccessfulSlot: plus(lastSuccessfulSlot, base),
      lastTriggerTime: plus(lastTriggerTime, base), lastSuccessTime: plus(lastSuccessTime, base),
      lastEndTime: plus(lastEndTime, base), lastError,
    },
    runs: runs.length > 0 ? runs.map((run) => decodeRun(run, base)) : NOTHING,
    requests:
      seldom?.requests?.map((request) =>
        request.policy === undefined ? request : { ...request, policy: PolicyRef.fromStored(request.policy) },
      ) ?? NOTHING,
    requestCount: seldom?.requestCount ?? 0,
    question: seldom?.question ?? null,
    end:
      endTime === null || endReason === null
        ? null
        : { time: endTime + base, reason: endReason, seenBy: seldom?.seenBy },
    recorded,
    lastOutcome,
    lastTrigger,
    startSlot: seldom?.startSlot ?? null,
    downUntil: seldom?.downUntil ?? null,
    backfilled: seldom?.backfilled ?? null,
    groupRun: seldom?.groupRun ?? null,
    heldMembers: seldom?.heldMembers ?? NOTHING,
    updatedAt,
  };
}

export function decodeJob(
  name: string,
  version: number,
  permits: number,
  queuedAt: Time,
  spec: string,
  progress: string,
): Job {
  return { name, version, permits, queuedAt, spec: decodeSpec(spec), progress: decodeProgress(progress) };
}

export function encodeEntry(entry: StoredEntry): string {
  const { scheduledTime: slot, error, late, waitingSince, reason, until, count } = entry;
  // prettier-ignore
  const encoded: EncodedEntry = [
    entry.outcome, entry.trigger, slot, minus(entry.startTime, slot), minus(entry.endTime, slot), entry.attempts, entry.request,
  ];
  if ((error ?? waitingSince ?? reason) !== undefined)
    encoded.push({ error: error ?? undefined, late, waitingSince, reason, until, count });
  else if (late) encoded.push(late);
  return arrayText(encoded);
}

export function decodeEntry(text: string): StoredEntry {
  const [outcome, trigger, scheduledTime, started, ended, attempts, request, seldom] = JSON.parse(text) as EncodedEntry;
  const [startTime, endTime] = [plus(started, scheduledTime), plus(ended, scheduledTime)];
  const rest = typeof seldom === 'string' ? { late: seldom } : seldom;
  return { outcome, trigger, scheduledTime, startTime, endTime, attempts, request, error: null, ...rest };
}
