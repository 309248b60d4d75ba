// Opens a run: for the slot that is due, or else for one that was asked for.
import type { Policy } from '../../policies/interfaces.js';
import { type Plan, planDue } from '../../runs/planner.js';
import { recordStart } from '../../runs/position.js';
import { toIso } from '../../time/instant.js';
import type { RunTrigger } from '../records/history.js';
import { type GroupRun, newRun, type OpenRun, slotsLeft } from '../records/progress.js';
import { type Request, rulesOf } from '../records/spec.js';
import type { Ledger } from './ledger.js';
import { applyPlan, endInFault } from './planning.js';

function open(
  { spec, progress, workshop }: Ledger,
  slot: number,
  trigger: RunTrigger,
  key: string,
  member: string | null,
): void {
  const missedCount = trigger === 'schedule' ? progress.position.missedCount : 0;
  const run = newRun({ slot, trigger, key, missedCount }, workshop.id, workshop.now());
  progress.run = run;
  progress.lastTrigger = trigger;
  if (spec.declared.kind !== 'group') return;
  const waiting = member === null ? [...spec.declared.members] : [member];
  progress.run = { ...run, waiting, failedMembers: [], isForOneMember: member !== null } satisfies GroupRun as OpenRun;
}

/** @param wokenAt - Lateness is judged by this, so that a wait for the concurrency limit costs no slot. */
export function claimSlot(ledger: Ledger, policy: Policy, due: number, wokenAt: number): void {
  const { spec, progress, workshop } = ledger;
  let plan: Plan;
  try {
    plan = planDue(policy, progress.position, due, Math.max(wokenAt, due), rulesOf(spec));
  } catch (fault) {
    endInFault(ledger, fault);
    return;
  }
  applyPlan(ledger, plan);
  if (plan.slot === null) {
    progress.question = { since: Math.max(wokenAt, due), occasion: 'other' };
    return;
  }
  open(ledger, plan.slot, 'schedule', toIso(plan.slot), null);
  recordStart(progress.position, policy, plan.slot, workshop.now());
}

export function claimRequest(ledger: Ledger, request: Request): void {
  const { progress } = ledger;
  const { number, trigger, member, slots } = request;
  const index = slots.length - slotsLeft(request, progress);
  const slot = slots[index] ?? NaN;
  progress.request = number;
  progress.requestSlots = index + 1;
  open(ledger, slot, trigger, trigger === 'runNow' ? `${toIso(slot)}#${number}` : toIso(slot), member);
}
