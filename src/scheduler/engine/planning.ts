// Keeps a job's position in step with its spec, by the task layer's planner.
import { TickwrightError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { type Answer, isSchedule } from '../../policies/ask.js';
import type { Policy } from '../../policies/interfaces.js';
import { toMissedSlots } from '../../runs/missed.js';
import * as planner from '../../runs/planner.js';
import { SECOND } from '../../time/units.js';
import { missedEntry, toErrorData } from '../records/history.js';
import { nextRequest, type Progress, type Question } from '../records/progress.js';
import { holdOn, rulesOf, type Spec } from '../records/spec.js';
import type { Ledger } from './ledger.js';

const CLOCKS_DIFFER_BY = 10 * SECOND;

/** Takes in what edits have changed, leaving a question if the policy must be asked. It asks nothing itself. */
export function catchUpWithSpec(spec: Spec, progress: Progress, policy: Policy | null, now: number): void {
  const { position } = progress;
  const isSpent = position.triggerCount >= rulesOf(spec).maxCount;
  const isRevived = progress.end?.reason === 'maxCount' && !isSpent;
  if (progress.era !== spec.era || isRevived) {
    const isNewPolicy = progress.policyEra !== spec.policyEra;
    const since = Math.max(
      isRevived ? spec.changedAt : spec.since,
      // A timer that was changed during a run counts from its end.
      policy?.relative ? (progress.question?.since ?? -Infinity) : -Infinity,
      // An edit is dated when it is asked for, and a slot may have run while it was on its way.
      position.cursor !== null && position.cursor <= now + CLOCKS_DIFFER_BY ? position.cursor : -Infinity,
    );
    if (isNewPolicy) {
      position.cursor = null;
      position.policyTriggerCount = 0;
    }
    position.next = null;
    progress.era = spec.era;
    progress.policyEra = spec.policyEra;
    progress.end = null;
    progress.question = { since, occasion: isNewPolicy ? 'first' : 'other' };
  }
  if (isSpent) progress.end ??= { time: now, reason: 'maxCount' };
  if (isSpent || holdOn(spec) !== null) position.next = progress.question = null;
}

function reportFault(ledger: Ledger, fault: unknown): void {
  const { name } = ledger.spec;
  if (fault instanceof TickwrightError) fault.message = `Job ${show(name)}: ${fault.message}`;
  ledger.afterSave(() => ledger.workshop.report(fault, name));
}

export function endInFault(ledger: Ledger, fault: unknown): void {
  const { progress, workshop } = ledger;
  reportFault(ledger, fault);
  progress.position.next = progress.question = null;
  progress.position.lastError = toErrorData(fault);
  progress.end = { time: workshop.now(), reason: 'fault', seenBy: workshop.id };
}

export function applyPlan(ledger: Ledger, plan: planner.NextPlan): void {
  const { spec, progress, workshop } = ledger;
  const { dropped } = plan;
  planner.applyPlan(progress.position, plan, rulesOf(spec));
  if (dropped === null) return;
  ledger.record(spec, progress, missedEntry(dropped));
  ledger.afterSave(() => workshop.emit('missed', { name: spec.name, ...toMissedSlots(dropped) }));
}

function takeAnswer(ledger: Ledger, question: Question, slot: Answer): void {
  const { progress } = ledger;
  progress.question = null;
  progress.position.next = slot;
  if (slot !== null) return;
  progress.end = { time: ledger.workshop.now(), reason: 'policy' };
  if (question.occasion !== 'first') return;
  const fault = planner.noTimeAtAll(question.since);
  progress.position.lastError = toErrorData(fault);
  reportFault(ledger, fault);
}

/** An edit or a stop ends the wait, and leaves the question to be put again. */
async function awaitAnswer(ledger: Ledger, question: Question, answer: Promise<Answer>): Promise<void> {
  const { workshop, seat, progress } = ledger;
  const overtaken = new Promise<undefined>((resolve) => workshop.enquiries.set(seat, () => resolve(undefined)));
  try {
    await ledger.save(workshop.now());
    if (!workshop.isOpen) return;
    await Promise.race([answer, overtaken]).then(
      (slot) => slot === undefined || takeAnswer(ledger, question, slot),
      (fault: unknown) => {
        reportFault(ledger, fault);
        progress.question = { ...question, notBefore: workshop.now() + planner.ASK_AGAIN_AFTER };
      },
    );
  } finally {
    workshop.enquiries.delete(seat);
  }
}

function follow(ledger: Ledger, question: Question, makePlan: () => planner.NextPlan): Promise<void> | undefined {
  let plan: planner.NextPlan;
  try {
    plan = makePlan();
  } catch (fault) {
    endInFault(ledger, fault);
    return undefined;
  }
  applyPlan(ledger, plan);
  ledger.progress.question = question;
  if (plan.slot instanceof Promise) return awaitAnswer(ledger, question, plan.slot);
  takeAnswer(ledger, question, plan.slot);
  return undefined;
}

/** Finds the slot to wait for, if that is not known. It gives a promise only for an async policy. */
export function plan(ledger: Ledger, policy: Policy): Promise<void> | undefined {
  const { spec, progress, workshop } = ledger;
  const now = workshop.now();
  if (progress.end?.reason === 'fault' && progress.end.seenBy !== workshop.id) {
    progress.end = null;
    progress.question = { since: now, occasion: 'other' };
  }
  catchUpWithSpec(spec, progress, policy, now);
  const { question, position } = progress;
  if (question === null || (question.notBefore ?? now) > now) return undefined;
  // Any other policy may be slow to answer, and a run that was asked for need not wait for it.
  if (!isSchedule(policy) && nextRequest(spec, progress)) return undefined;
  return follow(ledger, question, () =>
    question.occasion === 'afterRun'
      ? planner.planAfterRun(policy, position, question.since, rulesOf(spec))
      : planner.planFrom(policy, position, question.since),
  );
}

/** The clock went back by `step` while the job waited. */
export function planSetBack(ledger: Ledger, policy: Policy, step: number): Promise<void> | undefined {
  const { progress, workshop } = ledger;
  const { question, position } = progress;
  const { next } = position;
  const now = workshop.now();
  for (const { run } of [progress, ...(progress.members ?? []).map(([, standing]) => standing)]) {
    if (run && run.resumeAt !== null) run.resumeAt -= step;
  }
  if (question?.notBefore !== undefined) {
    progress.question = { ...question, since: question.since - step, notBefore: question.notBefore - step };
  }
  if (next === null) return undefined;
  return follow(ledger, { since: now, occasion: 'other' }, () =>
    planner.planSetBack(policy, position, next, step, now),
  );
}
