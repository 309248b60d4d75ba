import { listOf } from '../../calendar/english.js';
import { show } from '../../errors/show.js';
import { advanceMember } from '../model/members.js';
import type { Engine } from './engine.js';
import type { Execution } from './execution.js';

/** A group's handler. Each member's record says whether it has had its turn, so this can start again from the top. */
export async function runMembers(engine: Engine, group: Execution): Promise<void> {
  const { signal } = group.view;
  const failed: string[] = [];
  const names = group.run.member === undefined ? group.job.spec.declared.members : [group.run.member];
  let member: Execution | null = null;
  signal.addEventListener('abort', () => group.isOver || member?.refresh({ isCancelled: true }));

  for (let index = 0; index < names.length && !group.isOver;) {
    const name = names[index] ?? '';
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
