// The runs that are asked for apart from the schedule: by `runNow`, by `backfill`, or by a change of policy.
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { dropSlots } from '../../runs/missed.js';
import { peek } from '../../runs/planner.js';
import type { Change } from './change.js';
import { lastRunEndedAt, type Job, type OpenRun, type Request, type SlotRange, type SlotsRequest } from './job.js';
import { isHeldBack, openRun } from './open-runs.js';
import { recordMissed, uncountSlots } from './planning.js';

// Past this many, calls to `runNow` share one request and its time, so that the job's record stays small.
const SEPARATE_REQUESTS = 16;

/** It gives the request's number, as `requestBackfill` does. */
export function requestRun(change: Change, member: string | undefined): number {
  const { progress } = change.job;
  const number = ++progress.requestCount;
  const last = progress.requests.at(-1);
  change.isDirty = true;
  const joinsLast =
    progress.requests.length >= SEPARATE_REQUESTS && last?.trigger === 'runNow' && last.member === member;
  progress.requests =
    joinsLast && last.number + last.count === number
      ? progress.requests.with(-1, { ...last, count: last.count + 1 })
      : [...progress.requests, { trigger: 'runNow', number, member, slot: change.now, count: 1 }];
  return number;
}

export function requestBackfill(change: Change, request: Omit<SlotsRequest, 'trigger' | 'number'>): number {
  const { progress } = change.job;
  change.isDirty = true;
  for (const [from, until] of request.member === undefined ? request.ranges : []) {
    const [first, last] = progress.backfilled ?? [from, until];
    progress.backfilled = [Math.min(first, from), Math.max(last, until)];
  }
  progress.requests = [...progress.requests, { trigger: 'backfill', number: ++progress.requestCount, ...request }];
  return progress.requestCount;
}

/** A backfill may be long, so it goes last. */
export function nextRequest(job: Job): Request | undefined {
  const { requests } = job.progress;
  if (requests.length === 0) return undefined;
  return (
    requests.find(({ trigger }) => trigger !== 'backfill') ?? requests.find((request) => !isHeldBack(job, request))
  );
}

/** Whether any run that this request asked for has yet to end. */
export function isOutstanding({ progress }: Job, number: number): boolean {
  const covers = (request: Request): boolean =>
    number >= request.number && number < request.number + (request.trigger === 'runNow' ? request.count : 1);
  return progress.requests.some(covers) || progress.runs.some(({ request }) => request === number);
}

function afterFirst(change: Change, request: Request): Request | null {
  if (request.trigger === 'runNow')
    return request.count > 1 ? { ...request, number: request.number + 1, count: request.count - 1 } : null;
  const [[from, until] = [0, 0], ...later] = request.ranges;
  const policy = request.policy?.policy ?? change.policy;
  const schedule = from < until && policy && scheduleOf(policy);
  const next = (schedule ? peek(schedule, from) : null) ?? Infinity;
  const ranges: SlotRange[] = next <= until ? [[next, until], ...later] : later;
  return ranges.length > 0 ? { ...request, ranges } : null;
}

/** Null if the request's first slot is from an old policy, and `missed` says that it is too late. */
export function openRequestedRun(change: Change, request: Request, wokenAt: number): OpenRun | null {
  const { job } = change;
  const { progress, spec } = job;
  const slot = request.trigger === 'runNow' ? request.slot : (request.ranges[0]?.[0] ?? NaN);
  progress.requests = progress.requests.flatMap((other) =>
    other === request ? (afterFirst(change, other) ?? []) : other,
  );
  const isOwed = request.trigger === 'schedule';
  if (isOwed && spec.rules.missed === 'skip' && wokenAt - slot > spec.rules.grace) {
    const wasHeldUp = progress.runs.length > 0 || lastRunEndedAt(job) > slot;
    uncountSlots(job, 1);
    recordMissed(change, dropSlots(null, slot, slot, 1, wasHeldUp ? 'overlap' : 'late'));
    return null;
  }
  const run = openRun(job, slot, request.trigger, request.number, 0);
  if (request.member !== undefined) run.member = request.member;
  if (isOwed) run.isOwed = true;
  return run;
}
