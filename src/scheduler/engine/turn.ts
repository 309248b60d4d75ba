// A turn is all that happens when a backend wakes a job: plan, make at most one attempt (or one pass through a group),
// save, and say when to wake it next. Every backend runs this same code.
import type { Policy } from '../../policies/interfaces.js';
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { SECOND } from '../../time/units.js';
import type { Eventually, Seat, Wake } from '../backend.js';
import {
  type GroupRun,
  nextRequest,
  type OpenRun,
  type Progress,
  progressOf,
  type Stored,
} from '../records/progress.js';
import type { Spec } from '../records/spec.js';
import { claimRequest, claimSlot } from './claims.js';
import { advanceGroupRun } from './group-run.js';
import { advanceRun, retryIsCalledOff, stopIfFailed } from './job-run.js';
import { Ledger } from './ledger.js';
import { Permit } from './limiter.js';
import { plan, planSetBack } from './planning.js';
import type { Workshop } from './workshop.js';

// After this, a group runs with the members that this process has, sooner than not at all.
const HAND_BACK_GROUP_FOR = 5 * SECOND;

function hasWork(spec: Spec, progress: Progress, now: number): boolean {
  const { run, position } = progress;
  if (run === null) return (position.next ?? Infinity) <= now || nextRequest(spec, progress) !== undefined;
  // A group's member may have been paused while it waits to retry, which only looking will tell.
  return (run.resumeAt ?? now) <= now || retryIsCalledOff(spec, run) || spec.declared.kind === 'group';
}

/** When a finished job that was made by `create` is dropped. */
function expiryOf({ spec, progress: { end }, workshop }: Ledger): number | null {
  return end !== null && end.reason !== 'fault' && spec.declared.handler !== null
    ? end.time + workshop.limits.retention
    : null;
}

async function expire(ledger: Ledger, saving: Promise<void> | undefined): Promise<null> {
  await saving;
  await ledger.workshop.edit(ledger.spec, { type: 'remove', ifVersion: ledger.spec.version });
  return null;
}

function finish(ledger: Ledger): Eventually<Wake> {
  const { spec, progress, workshop } = ledger;
  const { run, question, position } = progress;
  const isAskedFor = run === null && nextRequest(spec, progress) !== undefined;
  let wakeAt = position.next ?? expiryOf(ledger);
  if (run !== null) wakeAt = run.resumeAt;
  else if (isAskedFor || question !== null) wakeAt = (isAskedFor ? null : question?.notBefore) ?? workshop.now();

  const saving = ledger.save(wakeAt);
  if (run === null && !isAskedFor && progress.end !== null && (expiryOf(ledger) ?? Infinity) <= workshop.now())
    return expire(ledger, saving);
  const wake = isAskedFor ? 'again' : wakeAt;
  return saving ? saving.then(() => wake) : wake;
}

async function lacksMember({ spec, progress, workshop, seat }: Ledger): Promise<boolean> {
  if (!seat.canHandBack || workshop.now() - (progress.position.next ?? spec.changedAt) > HAND_BACK_GROUP_FOR)
    return false;
  for (const name of spec.declared.members) {
    if (!workshop.registry.has(name, null) && (await seat.specOf(name))?.declared.group === spec.name) return true;
  }
  return false;
}

/** Slots that passed while the process was down were not held up by this run: they are late, and `missed` applies. */
function spansOutage(run: OpenRun, workshop: Workshop): boolean {
  return run.isRerun || (run.openedBy !== workshop.id && (run.resumeAt ?? -Infinity) < workshop.startedAt);
}

async function work(ledger: Ledger, policy: Policy, wokenAt: number): Promise<void> {
  const { spec, progress, workshop, seat } = ledger;
  const { next } = progress.position;
  const request = nextRequest(spec, progress);
  if (progress.run === null) {
    // They take turns, so that neither a long backfill nor a job that is always due shuts the other out.
    const isDue = next !== null && next <= workshop.now();
    const isSlotsTurn = request === undefined || progress.lastTrigger !== 'schedule';
    if (isDue && isSlotsTurn) claimSlot(ledger, policy, next, wokenAt);
    else if (request) claimRequest(ledger, request);
  }
  const { run } = progress;
  if (run === null) return;

  const wasCutOff = run.resumeAt === null || spansOutage(run, workshop);
  const handler = spec.declared.kind === 'job' && workshop.registry.handlerFor(spec);
  const outcome = handler
    ? await advanceRun(ledger, { spec, standing: progress, run, handler })
    : await advanceGroupRun(ledger, run as GroupRun);
  if (outcome === null) return;
  if (run.trigger === 'schedule') {
    const isLate = wasCutOff && scheduleOf(policy) !== null && progress.era === spec.era;
    progress.question = isLate
      ? { since: run.slot, occasion: 'other' }
      : { since: workshop.now(), occasion: 'afterRun' };
  }
  await stopIfFailed(ledger, spec, outcome);
  const latest = await ledger.insist(() => seat.specOf(spec.name));
  if (latest?.id === spec.id) ledger.spec = latest;
}

async function workAndFinish(ledger: Ledger, policy: Policy, given: Permit | undefined): Promise<Wake> {
  const { spec, progress, workshop, seat } = ledger;
  const { limiter } = workshop;
  const now = workshop.now();
  if (spec.declared.kind === 'group' && (await lacksMember(ledger))) return 'unhandled';

  const mustWait = given === undefined && !limiter.tryAcquire();
  if (mustWait) {
    await ledger.save(now);
    await limiter.acquire();
  }
  const permit = given ?? new Permit(limiter, seat.queuedSince ?? now);
  try {
    // The job may have been edited during the wait.
    if (mustWait) return await takeTurn(workshop, seat, permit);
    await work(ledger, policy, permit.wokenAt);
  } finally {
    permit.release();
  }
  const latestPolicy = workshop.registry.policyFor(ledger.spec);
  if (progress.run === null && latestPolicy !== null) await plan(ledger, latestPolicy);
  return finish(ledger);
}

function oncePlanned(ledger: Ledger, policy: Policy, permit: Permit | undefined): Eventually<Wake> {
  const { spec, progress, workshop } = ledger;
  return workshop.isOpen && hasWork(spec, progress, workshop.now())
    ? workAndFinish(ledger, policy, permit)
    : finish(ledger);
}

function onceLoaded(
  workshop: Workshop,
  seat: Seat,
  stored: Stored | null,
  permit: Permit | undefined,
): Eventually<Wake> {
  if (stored === null) return 'gone';
  if (!workshop.registry.canRun(stored.spec)) return 'unhandled';
  const ledger = new Ledger(workshop, seat, stored.spec, progressOf(stored));
  const policy = workshop.registry.policyFor(stored.spec);
  // A member has no timer: its group runs it.
  if (policy === null) return finish(ledger);

  let planning = seat.setBack > 0 && permit === undefined ? planSetBack(ledger, policy, seat.setBack) : undefined;
  if (ledger.progress.run === null) planning ??= plan(ledger, policy);
  if (planning === undefined) return oncePlanned(ledger, policy, permit);
  permit?.release();
  return planning.then(() => oncePlanned(ledger, policy, undefined));
}

/**
 * A turn that has nothing to wait for makes no promise, since a start gives one to every job at once.
 *
 * @param permit - Given when the turn is taken again, holding the permit that it had to wait for.
 */
export function takeTurn(workshop: Workshop, seat: Seat, permit?: Permit): Eventually<Wake> {
  const loading = seat.load();
  if (loading instanceof Promise) return loading.then((stored) => onceLoaded(workshop, seat, stored, permit));
  return onceLoaded(workshop, seat, loading, permit);
}
