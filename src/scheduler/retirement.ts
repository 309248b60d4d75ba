// Jobs that have left their settings file.
import type { Engine } from './engine/assemble.js';
import { retire } from './model/declare.js';
import { CODE_QUEUE } from './model/job.js';
import { eachJob, namePages } from './store/read-all.js';

type Parts = Pick<Engine, 'store' | 'registry' | 'connection' | 'edits' | 'workers'>;

/** A store may be shared with other files and with code, whose jobs are not this file's to disable. */
export async function retireJobsOf(parts: Parts, file: string): Promise<{ retired: string[]; isAnyLeft: boolean }> {
  const { store, registry, edits } = parts;
  await parts.connection.flush();
  const gone: string[] = [];
  for await (const names of namePages(store, { queues: [CODE_QUEUE] })) {
    const unknown = names.filter((name) => !registry.jobs.has(name));
    for await (const { name, spec } of eachJob(store, unknown))
      if (spec.declared.file === file && spec.rules.enabled) gone.push(name);
  }
  if (gone.length === 0) return { retired: [], isAnyLeft: false };

  const workers = await parts.workers();
  const withNoCode = gone.filter((name) => !workers.canRun({ name, handler: null }));
  const retired = new Set<string>();
  await edits.applyToUnlocked(withNoCode, (change) => {
    if (!registry.jobs.has(change.job.name) && retire(change, file)) retired.add(change.job.name);
  });
  return { retired: [...retired], isAnyLeft: withNoCode.length < gone.length };
}
