import { listOf } from '../../calendar/english.js';
import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { slotBeforeJitter } from '../../policies/combinators/jitter.js';
import { MAX_HISTORY } from '../model/history.js';
import { advanceMember } from '../model/members.js';
import type { Engine } from './engine.js';
import type { Execution } from './execution.js';

/** A backfill of a group is for the members that did not succeed at that slot. */
async function hasSucceeded({ store, registry }: Engine, name: string, { job, run }: Execution): Promise<boolean> {
  const policy = registry.policyFor(job);
  return (await store.history(name, MAX_HISTORY)).some(
    ({ outcome, trigger, scheduledTime }) =>
      outcome === 'succeeded' &&
      trigger !== 'runNow' &&
      (policy ? slotBeforeJitter(policy, scheduledTime) : scheduledTime) === run.slot,
  );
}

/** A group's handler. Each member's record says whether it has had its turn, so this can start again from the top. */
export async function runMembers(engine: Engine, group: Execution): Promise<void> {
  const { signal } = group.view;
  const failed: string[] = [];
  const names = group.run.member === undefined ? group.job.spec.declared.members : [group.run.member];
  let member: Execution | null = null;
  signal.addEventListener('abort', () => {
    // What interrupts a group interrupts its member too, which must not then count as cancelled.
    if (!(signal.reason instanceof RunInterruptedError)) member?.refresh({ isCancelled: true });
  });
  const isBackfill = group.run.trigger === 'backfill' && group.run.member === undefined;
  const done = isBackfill ? await Promise.all(names.map((name) => hasSucceeded(engine, name, group))) : [];

  for (let index = 0; index < names.length && !group.isOver;) {
    const name = names[index] ?? '';
    if (done[index]) {
      index++;
      continue;
    }
    // Its code has been taken out of this process, so the rest is left to another.
    if (!engine.registry.hasCode(group.job)) {
      group.waitsUntil = engine.now();
      return;
    }
    const run = signal.aborted ? { ...group.run, isCancelled: true as const } : group.run;
    const [step, change] = await engine.results.apply(
      name,
      (change) => [advanceMember(change, group.name, run), change] as const,
    );
    if (step === 'started') {
      member = engine.worker.start(change, group);
      if (member === null) group.waitsUntil = engine.now();
      if (member === null) return;
      if (signal.aborted) member.refresh({ isCancelled: true });
      await new Promise<void>((resolve) => member && (member.onRecorded = resolve));
    } else if (step === 'held' || typeof step === 'object') {
      group.waitsUntil = step === 'held' ? null : step.until;
      return;
    } else {
      if (step === 'failed') failed.push(name);
      index++;
    }
  }
  if (failed.length > 0)
    throw Object.assign(new Error(`${listOf(failed.map(show))} did not succeed.`), { stack: undefined });
}
