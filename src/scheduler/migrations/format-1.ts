// Reads what format 1 of each store held, for their migrations. There, a job's progress could lag behind its spec, and
// a member's progress was kept inside its group's.
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { policyFromJSON } from '../../policies/json/from-json.js';
import { withStoredDayRules } from '../../policies/json/stored-day-rules.js';
import { Instants } from '../../policies/schedules/at.js';
import { peek } from '../../runs/planner.js';
import { isFromWrongClock, type Position } from '../../runs/position.js';
import type { Change } from '../model/change.js';
import { type ErrorData, fromErrorData } from '../model/error-data.js';
import type { HistoryEntry, RunTrigger, StoredEntry } from '../model/history.js';
import { type End, newToken, type Request, type SlotsRequest } from '../model/job.js';
import { groupRunKey } from '../model/members.js';
import { endRetries, openRun } from '../model/open-runs.js';
import { rulesFor, type StoredOptions } from '../model/options.js';
import { countFrom } from '../model/planning.js';
import { PolicyRef, type StoredPolicy } from '../model/policy-ref.js';
import { followClockBack } from '../model/set-back.js';
import { type Definition, holdOn, type PolicyPeriod, type Spec } from '../model/spec.js';
import type { Write } from '../model/write.js';
import { beginImport, EARLIER_RELEASE, finishImport, importHistory } from './import-job.js';

/** The id of the BullMQ job that held a job, on Redis or PostgreSQL. */
export const bullMqIdOf = (name: string): string => `job-${Buffer.from(name).toString('base64url')}`;

type OldPolicy = Exclude<StoredPolicy, number> | null;

interface OldSpec {
  name: string;
  id: string;
  version: number;
  addedAt: number;
  changedAt: number;
  declared: Omit<Definition, 'policy'> & { policy: OldPolicy };
  policy?: OldPolicy;
  options?: StoredOptions;
  data?: unknown;
  paused: boolean;
  since: number;
  era: number;
  policyEra: number;
  past: (Omit<PolicyPeriod, 'policy'> & { policy: OldPolicy })[];
  requests: { number: number; trigger: 'runNow' | 'backfill'; member: string | null; slots: number[] }[];
}

interface OldRun {
  slot: number;
  trigger: RunTrigger;
  key: string;
  missedCount: number;
  startTime: number;
  attempts: number;
  resumeAt: number | null;
  failure: 'failed' | 'timedOut' | null;
  isRerun: boolean;
  waiting?: string[];
  isForOneMember?: boolean;
}

interface OldCounts {
  id: string;
  position: Omit<Position, 'lastSuccessfulSlot' | 'repeats'>;
  run: OldRun | null;
  recorded: number;
}

interface OldProgress extends OldCounts {
  era: number;
  policyEra: number;
  question: { since: number; occasion: string; notBefore?: number } | null;
  end: End | null;
  request: number;
  requestSlots: number;
  lastTrigger: RunTrigger | null;
  members: [string, OldCounts][] | null;
}

/** The texts that format 1 held for one job. */
export interface Format1Job {
  readonly spec: string;
  readonly progress: string | null;
  /** For a member, the progress of the group that `groupInFormat1` names. */
  readonly groupProgress: string | null;
  /** Oldest first. */
  readonly history: readonly string[];
}

export function groupInFormat1(spec: string): string | null {
  return (JSON.parse(spec) as OldSpec).declared.group;
}

function refTo(policy: OldPolicy): PolicyRef | null {
  if (policy === null) return null;
  return 'at' in policy ? PolicyRef.of(policyFromJSON(policy)) : PolicyRef.fromStored(withStoredDayRules(policy));
}

function specFrom(old: OldSpec): Spec {
  const declared = { ...old.declared, policy: refTo(old.declared.policy) };
  const { addedAt, options = declared.options, data = declared.data, paused, since } = old;
  // Format 1 did not say whether a zone was given or was the host's. Either way it is the one that the job has.
  // Of several, any may be the host's, so that is left for the next declaration to settle.
  const zones = new Set(JSON.stringify(old.declared.policy).match(/(?<="timeZone":")[^"]+/g));
  const hostZone = zones.size === 1 ? [...zones].join() : null;
  const policy = old.policy ? refTo(old.policy) : declared.policy;
  const past = old.past.map((period) => ({ ...period, policy: refTo(period.policy) }));
  return {
    addedAt,
    declared,
    declaredBy: null,
    policy,
    options,
    rules: rulesFor(options),
    data,
    paused,
    hostZone,
    since,
    past,
  };
}

const numberIn = (id: string | null): number => Number(/Z#(\d+)$/.exec(id ?? '')?.[1] ?? 0);

function entryFrom(text: string): StoredEntry {
  const { id, ...entry } = JSON.parse(text) as HistoryEntry<number>;
  return { ...entry, request: numberIn(id) };
}

/** Format 1 listed every slot. Those of the job's own policy become ranges, which keeps its record small. */
function backfillOf(slots: readonly number[], policy: PolicyRef | null): Pick<SlotsRequest, 'policy' | 'ranges'> {
  const schedule = policy?.policy && scheduleOf(policy.policy);
  if (!policy || !schedule)
    return { policy: PolicyRef.of(new Instants(slots)), ranges: [[Math.min(...slots), Math.max(...slots)]] };
  const ranges: [number, number][] = [];
  for (const slot of slots) {
    const last = ranges.at(-1);
    if (last && peek(schedule, last[1]) === slot) last[1] = slot;
    else ranges.push([slot, slot]);
  }
  return { policy, ranges };
}

function requestsFrom(old: OldSpec, progress: OldProgress | null, policy: PolicyRef | null): Request[] {
  return old.requests.flatMap(({ number, trigger, member, slots }): Request | [] => {
    const left =
      number < (progress?.request ?? 0) ? [] : slots.slice(number === progress?.request ? progress.requestSlots : 0);
    const [first] = left;
    if (first === undefined) return [];
    const common = { number, member: member ?? undefined };
    if (trigger === 'runNow') return { ...common, trigger, slot: first, count: 1 };
    return { ...common, trigger, ...backfillOf(left, policy) };
  });
}

function restoreRun({ job, now }: Change, old: OldRun, request: number): void {
  const run = openRun(job, old.slot, old.trigger, old.trigger === 'schedule' ? 0 : request, old.missedCount);
  Object.assign(run, { attempts: old.attempts, startTime: old.startTime, spansOutage: true });
  if (old.isRerun) run.crashes = 1;
  if (old.isForOneMember) run.member = old.waiting?.[0];
  if (old.resumeAt === null) Object.assign(run, { state: 'running', worker: EARLIER_RELEASE, token: newToken() });
  else if (old.failure !== null)
    Object.assign(run, { state: 'retrying', resumeAt: old.resumeAt, failure: old.failure, spansOutage: undefined });
  // A group is queued even so, and finds for itself that its member's retry is still to come.
  else if (old.waiting && old.resumeAt > now) run.spansOutage = undefined;
}

/** Takes in the edits that the old progress had not yet seen, and the question that it had not yet asked. */
function restorePlan({ job, now }: Change, spec: OldSpec, old: OldProgress | null): void {
  const { progress } = job;
  const { position } = progress;
  progress.end = old?.end ?? null;
  const isRevived = old?.end?.reason === 'maxCount' && position.triggerCount < job.spec.rules.maxCount;
  if (old?.era !== spec.era || isRevived) {
    const isNewPolicy = old?.policyEra !== spec.policyEra;
    const cursor = position.cursor === null || isFromWrongClock(position.cursor, now) ? -Infinity : position.cursor;
    const since = Math.max(isRevived ? spec.changedAt : spec.since, cursor);
    if (isNewPolicy) Object.assign(position, { cursor: null, policyTriggerCount: 0 });
    countFrom(job, since, false);
  } else if (old.question !== null && old.run?.trigger !== 'schedule') countFrom(job, old.question.since, false);
  if (holdOn(job.spec) !== null) position.next = null;
}

/** Whether a member has had its turn in the group's open run, and did not sit that out. */
function hasBeenThrough({ waiting, slot, trigger }: OldRun, member: string, last: StoredEntry | undefined): boolean {
  return !waiting?.includes(member) && last?.scheduledTime === slot && last.trigger === trigger;
}

/** A pause that no process had yet acted on ends the retries of a slot's run, as it would have then. */
function heedPause(change: Change): void {
  const { spec, progress } = change.job;
  const [run] = progress.runs;
  if (run?.trigger !== 'schedule' || holdOn(spec) === null) return;
  if (run.state === 'running' || spec.declared.kind === 'group') run.isLastAttempt = true;
  else endRetries(change, run);
}

/** Format 1 kept no mark by which a worker would find that the clock had been ahead, so the job's own times must tell. */
function mendWrongClock(change: Change, { changedAt }: OldSpec): void {
  const { progress } = change.job;
  const { lastTriggerTime, lastEndTime } = progress.position;
  progress.updatedAt = Math.max(changedAt, lastTriggerTime ?? -Infinity, lastEndTime ?? -Infinity);
  followClockBack(change, null);
}

/** The write that stores the job in today's format, as one that is new to the store. */
export function migrateFormat1(texts: Format1Job, now: number, retention: number): Write {
  const spec = JSON.parse(texts.spec) as OldSpec;
  const parse = (text: string | null): OldProgress | null => (text === null ? null : (JSON.parse(text) as OldProgress));
  const [own, group] = [parse(texts.progress), parse(texts.groupProgress)];
  const isMember = spec.declared.kind === 'member';
  const found = isMember ? group?.members?.find(([name]) => name === spec.name)?.[1] : own;
  const counts = found?.id === spec.id ? found : null;
  const old = counts && !isMember ? own : null;

  const change = beginImport(spec.name, now, retention);
  const { job } = change;
  const { progress } = job;
  job.spec = specFrom(spec);
  const entries = texts.history.map(entryFrom);
  importHistory(change, entries, counts?.recorded ?? 0);
  progress.lastOutcome = entries.at(-1)?.outcome ?? null;
  progress.requestCount = spec.version;
  progress.requests = requestsFrom(spec, old, job.spec.policy);
  if (counts) {
    const { lastError } = counts.position;
    Object.assign(progress.position, counts.position, {
      lastError: lastError && fromErrorData(lastError as ErrorData),
    });
    if (counts.run) restoreRun(change, counts.run, (group ?? old)?.request ?? 0);
  }
  for (const { outcome, trigger, scheduledTime } of entries) {
    if (outcome === 'succeeded' && trigger !== 'runNow')
      progress.position.lastSuccessfulSlot = Math.max(progress.position.lastSuccessfulSlot ?? -Infinity, scheduledTime);
  }
  if (!isMember) {
    progress.lastTrigger = old?.lastTrigger ?? null;
    restorePlan(change, spec, old);
  } else if (group?.run && (counts?.run || hasBeenThrough(group.run, spec.name, entries.at(-1)))) {
    progress.groupRun = groupRunKey({ ...group.run, request: group.run.trigger === 'schedule' ? 0 : group.request });
  }
  heedPause(change);
  mendWrongClock(change, spec);
  return finishImport(change);
}
