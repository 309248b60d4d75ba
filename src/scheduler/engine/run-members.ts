import { listOf } from '../../calendar/english.js';
import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { slotBeforeJitter } from '../../policies/combinators/jitter.js';
import type { Change } from '../model/change.js';
import { ALL_HISTORY } from '../model/history.js';
import { advanceMember } from '../model/members.js';
import type { Registry } from '../registry.js';
import type { Store } from '../store/store.js';
import type { Committer } from './committer.js';
import type { Execution } from './execution.js';

export interface GroupParts {
  readonly store: Pick<Store, 'clock' | 'history'>;
  readonly registry: Pick<Registry, 'hasCode' | 'policyFor'>;
  readonly results: Pick<Committer, 'apply'>;
  run(claim: Change): Execution;
}

/** A group's handler. Each member's record says whether it has had its turn, so this can start again from the top. */
export async function runMembers(parts: GroupParts, group: Execution): Promise<void> {
  const { run, job } = group;
  const isBackfill = run.trigger === 'backfill' && run.member === undefined;
  const names = run.member === undefined ? job.spec.declared.members : [run.member];
  const done = isBackfill ? await Promise.all(names.map((name) => hasSucceeded(parts, name, group))) : [];
  const failed: string[] = [];
  for (const name of names.filter((_, index) => !done[index])) {
    if ((await giveTurn(parts, group, name)) === 'failed') failed.push(name);
    if (group.isOver) return;
  }
  if (failed.length > 0)
    throw Object.assign(new Error(`${listOf(failed.map(show))} did not succeed.`), { stack: undefined });
}

/** A backfill of a group is for the members that did not succeed at that slot. */
async function hasSucceeded({ store, registry }: GroupParts, name: string, { job, run }: Execution): Promise<boolean> {
  const policy = registry.policyFor(job);
  return (await store.history(name, ALL_HISTORY)).some(
    ({ outcome, trigger, scheduledTime }) =>
      outcome === 'succeeded' &&
      trigger !== 'runNow' &&
      (policy ? slotBeforeJitter(policy, scheduledTime) : scheduledTime) === run.slot,
  );
}

/** Makes the member's attempts. If the group has to wait for one of them, this suspends the group. */
async function giveTurn(parts: GroupParts, group: Execution, name: string): Promise<'done' | 'failed'> {
  const suspendUntil = (until: number | null): void => group.end({ type: 'suspended', until });
  for (let hasBegun = false; !group.isOver; hasBegun = true) {
    // The group's code has been taken out of this process, so the rest is left to another.
    if (!parts.registry.hasCode(group.job)) {
      suspendUntil(parts.store.clock.now());
      break;
    }
    const run = group.view.signal.aborted ? { ...group.run, isCancelled: true as const } : group.run;
    const { step, change } = await parts.results.apply(name, (change) => ({
      step: advanceMember(change, group.name, run, hasBegun),
      change,
    }));
    if (step === 'done' || step === 'failed') return step;
    if (step === 'held') suspendUntil(null);
    else if (step !== 'started') suspendUntil(step.until);
    else if (!(await attemptMember(parts, change, group))) suspendUntil(parts.store.clock.now());
  }
  return 'done';
}

/** Resolves when the attempt is on record, and says whether it was made at all. */
async function attemptMember(parts: GroupParts, claim: Change, group: Execution): Promise<boolean> {
  const { signal } = group.view;
  const member = parts.run(claim);
  const cancelMember = (): void => {
    // What interrupts a group interrupts its member too, which must not then count as cancelled.
    if (!(signal.reason instanceof RunInterruptedError)) member.refresh({ isCancelled: true });
  };
  if (signal.aborted) cancelMember();
  signal.addEventListener('abort', cancelMember);
  await new Promise<void>((resolve) => {
    member.onRecorded = resolve;
  });
  signal.removeEventListener('abort', cancelMember);
  return member.hasBegun;
}
