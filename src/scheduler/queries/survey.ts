// What an action on all the jobs of a filter would touch.
import type { Store } from '../store/store.js';
import { matching, type Selection, statesOf } from './filter.js';
import { countJobs } from './list.js';

export interface Survey {
  readonly count: number;
  /** The members of matching groups that do not match themselves. They go with their groups. */
  readonly otherMembers: number;
  /** It differs if other jobs match. Past the first 50,000 it stands for their count alone. */
  readonly digest: string;
}

const MOST_READ = 50_000;

export async function survey(store: Pick<Store, 'names' | 'read' | 'count'>, selection: Selection): Promise<Survey> {
  const names = new Set<string>();
  const members: string[] = [];
  for await (const subjects of matching(store, selection, { states: statesOf(selection, 'all') })) {
    for (const { job } of subjects) {
      names.add(job.name);
      members.push(...job.spec.declared.members);
    }
    if (names.size >= MOST_READ) break;
  }
  const count = names.size < MOST_READ ? names.size : await countJobs(store, selection);
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256');
  return {
    count,
    otherMembers: members.filter((name) => !names.has(name)).length,
    digest: hash.update(JSON.stringify([count, members, [...names]])).digest('hex'),
  };
}
