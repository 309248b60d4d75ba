// Takes an open run of a group through its members, until it ends or a member must wait to retry.
import { listOf } from '../../calendar/english.js';
import { show } from '../../errors/show.js';
import { type Outcome, toHistoryEntry } from '../records/history.js';
import { type GroupRun, memberStanding, newRun, type Standing } from '../records/progress.js';
import { holdOn, rulesOf, type Spec } from '../records/spec.js';
import { advanceRun, closeRun, retryIsCalledOff, stopIfFailed } from './job-run.js';
import type { Ledger } from './ledger.js';

// A member that has left keeps its counts in case it comes back, but not for ever.
const FORMER_MEMBERS_KEPT = 50;

function keep({ progress, spec }: Ledger, name: string, standing: Standing): void {
  const others = progress.members?.filter(([other]) => other !== name) ?? [];
  const forgotten = others.filter(([other]) => !spec.declared.members.includes(other)).slice(0, -FORMER_MEMBERS_KEPT);
  progress.members = [...others.filter((other) => !forgotten.includes(other)), [name, standing]];
}

function takesPart(member: Spec, standing: Standing, run: GroupRun): boolean {
  if (run.isForOneMember) return true;
  return (
    holdOn(member) === null && (run.trigger !== 'schedule' || standing.position.triggerCount < rulesOf(member).maxCount)
  );
}

/** Whether the member is done with. If not, the group's run says when to come back. */
async function advanceMember(ledger: Ledger, groupRun: GroupRun, name: string): Promise<boolean> {
  const { workshop, seat } = ledger;
  const spec = await ledger.insist(() => seat.specOf(name));
  const handler = spec?.declared.group === ledger.spec.name && workshop.registry.handlerFor(spec);
  if (!spec || !handler) return true;

  const standing = memberStanding(ledger.progress, spec);
  if (standing.run === null) {
    if (!takesPart(spec, standing, groupRun)) return true;
    standing.run = newRun(groupRun, workshop.id, workshop.now());
    if (groupRun.trigger === 'schedule') standing.position.policyTriggerCount = ++standing.position.triggerCount;
    keep(ledger, name, standing);
  }
  for (let run = standing.run; ;) {
    const isWaiting = run.resumeAt !== null && run.resumeAt > workshop.now();
    if (isWaiting && !retryIsCalledOff(spec, run) && !retryIsCalledOff(ledger.spec, run)) {
      groupRun.resumeAt = run.resumeAt;
      return false;
    }
    const outcome = await advanceRun(ledger, {
      spec: retryIsCalledOff(ledger.spec, run) ? { ...spec, paused: true } : spec,
      standing,
      run,
      handler,
    });
    if (outcome !== null) {
      if (outcome !== 'succeeded') groupRun.failedMembers.push(name);
      await stopIfFailed(ledger, spec, outcome);
      return true;
    }
    run = standing.run;
    if (run.failure !== null || !workshop.isOpen || seat.isLost) {
      groupRun.resumeAt = run.resumeAt;
      return false;
    }
  }
}

/** How the run ended, or null if it is still open. */
export async function advanceGroupRun(ledger: Ledger, run: GroupRun): Promise<Outcome | null> {
  const { workshop, spec, progress, seat } = ledger;
  const pass = { name: spec.name, scheduledTime: new Date(run.slot) };
  // One member run by name is no run of the group.
  const isWhole = !run.isForOneMember;
  if (run.attempts === 0 && isWhole) {
    progress.position.lastTriggerTime = run.startTime = workshop.now();
    ledger.afterSave(() => workshop.emit('beforeGroup', pass));
  }
  run.attempts = 1;
  for (let name = run.waiting[0]; name !== undefined; name = run.waiting[0]) {
    run.resumeAt = workshop.now();
    if (workshop.isAbandoning || seat.isLost || !(await advanceMember(ledger, run, name))) return null;
    run.waiting.shift();
  }

  const outcome = run.failedMembers.length === 0 ? 'succeeded' : 'failed';
  progress.run = null;
  if (!isWhole) return outcome;
  const error =
    outcome === 'failed' ? { name: 'Error', message: `${listOf(run.failedMembers.map(show))} did not succeed.` } : null;
  const entry = closeRun(ledger, { spec, standing: progress, run }, outcome, error);
  ledger.afterSave(() => workshop.emit('afterGroup', pass, toHistoryEntry(entry)));
  return outcome;
}
