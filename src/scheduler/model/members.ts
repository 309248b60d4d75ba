// A member has no slots of its own. The worker that holds its group's run moves it on.
import { dropSlots, type MissedReason } from '../../runs/missed.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import { SECOND } from '../../time/units.js';
import { isGood } from './advance.js';
import type { Change } from './change.js';
import type { OpenRun } from './job.js';
import { cancelRun, endRetries, move, openRun, startAttempt } from './open-runs.js';
import { recordMissed } from './planning.js';
import { holdOn, type Spec } from './spec.js';

/** What the group is to do next. It waits until a time or, for `held`, until the member is resumed. */
export type MemberStep = 'started' | 'done' | 'failed' | 'held' | { readonly until: number };

export function groupRunKey({ trigger, slot, request }: Pick<OpenRun, 'trigger' | 'slot' | 'request'>): string {
  return `${trigger} ${slot} ${request}`;
}

function wasPausedAfter(spec: Spec, slot: number): boolean {
  return holdOn(spec) !== null && spec.since >= slot && spec.past.findLast(({ from }) => from < slot)?.hold === null;
}

function miss(change: Change, groupRun: OpenRun, reason: MissedReason): MemberStep {
  change.isDirty = true;
  change.job.progress.groupRun = groupRunKey(groupRun);
  recordMissed(change, dropSlots(null, groupRun.slot, groupRun.slot, 1, reason));
  return 'done';
}

/** @param hasBegun - Whether this pass has started the member already. Its record may have been made afresh since. */
export function advanceMember(change: Change, group: string, groupRun: OpenRun, hasBegun: boolean): MemberStep {
  const { job, now } = change;
  const { spec, progress } = job;
  if (spec.declared.group !== group) return 'done';
  const key = groupRunKey(groupRun);
  const isOwn = progress.groupRun === key;
  if (!isOwn && (hasBegun || groupRun.removedMembers?.includes(job.name))) return 'done';
  let [run] = progress.runs;
  // Its last worker has died or is stopping, and that is not yet on record.
  if (run?.state === 'running') return { until: now + SECOND };
  if (run && (!isOwn || groupRun.isCancelled || groupRun.isLastAttempt)) {
    change.isDirty = true;
    if (groupRun.isCancelled) cancelRun(change, run);
    else endRetries(change, run);
    run = undefined;
  }
  if (!run && isOwn) return isGood(progress.lastOutcome) || progress.lastOutcome === 'missed' ? 'done' : 'failed';
  if (groupRun.isCancelled) return 'done';
  if (holdOn(spec) !== null && groupRun.trigger === 'backfill' && groupRun.member !== undefined) return 'held';
  if (run?.resumeAt !== undefined && run.resumeAt > now) return { until: run.resumeAt };

  if (run && !change.process.canRun(job)) return 'done';
  if (!run) {
    const isScheduled = groupRun.trigger === 'schedule';
    const sitsOut = holdOn(spec) !== null || (isScheduled && hasReachedMaxCount(progress.position, spec.rules));
    if (sitsOut && groupRun.member === undefined)
      return isScheduled && wasPausedAfter(spec, groupRun.slot) ? miss(change, groupRun, 'paused') : 'done';
    if (!change.process.canRun(job)) return miss(change, groupRun, 'late');
    run = openRun(job, groupRun.slot, groupRun.trigger, groupRun.request, groupRun.missedCount);
    run.late = groupRun.late;
    progress.groupRun = key;
    if (isScheduled) {
      progress.position.triggerCount++;
      progress.position.policyTriggerCount = progress.position.triggerCount;
    }
  }
  change.isDirty = true;
  if (run.state === 'retrying') move(run, 'queued');
  startAttempt(change, run);
  return 'started';
}
