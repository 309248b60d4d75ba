import { checkBoolean, checkChoice, checkInteger, checkOptions, invalid } from '../../errors/checks.js';
import { breathe } from '../../time/clock.js';
import { hasForbiddenCharacter } from '../model/names.js';
import { isFailing, JOB_STATES, type JobState } from '../model/state.js';
import type { IndexedState } from '../model/write.js';
import { jobBatches, namePages } from '../store/read-all.js';
import type { Store } from '../store/store.js';
import { type JobInfo, stateOfSubject, type Subject, withGroups } from './job-info.js';

export interface ListOptions {
  /** Only names that start with this. */
  prefix?: string;
  /** Only names that contain this, in any letter case. */
  search?: string;
  state?: JobState;
  /** Only jobs whose last run failed, that wait to retry, that ended on a missed slot, or whose policy is at fault. */
  failing?: boolean;
  /** Default: 1,000. */
  limit?: number;
  /** The `cursor` of the page before. */
  cursor?: string | null;
}

export interface JobPage {
  /** In order of name. */
  jobs: JobInfo[];
  /** Null on the last page. */
  cursor: string | null;
}

const MAX_PAGE = 5000;

function checkText(what: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw invalid(what, 'a string', value);
}

/** A member's state depends on its group, so members are read for any state, and sorted out afterwards. */
function statesFor(state: JobState | undefined): IndexedState[] | undefined {
  return state && [state, 'member'];
}

export async function listSubjects(
  store: Pick<Store, 'names' | 'read'>,
  options: ListOptions,
): Promise<{ subjects: Subject[]; cursor: string | null }> {
  checkOptions('list', options, ['prefix', 'search', 'state', 'failing', 'limit', 'cursor']);
  const prefix = checkText('prefix', options.prefix ?? '');
  const after = checkText('cursor', options.cursor ?? '');
  const search = checkText('search', options.search ?? '').toLowerCase();
  const state = options.state === undefined ? undefined : checkChoice('state', options.state, JOB_STATES);
  const failing = checkBoolean('failing', options.failing ?? false) || undefined;
  const limit = checkInteger('limit', options.limit ?? 1000);
  const size = Math.min(limit + 1, MAX_PAGE);
  const subjects: Subject[] = [];
  // No name has such a character, and not every store can take one.
  if (hasForbiddenCharacter(prefix + after)) return { subjects, cursor: null };

  const filter = { prefix, states: statesFor(state), isFailing: failing };
  for await (const page of namePages(store, filter, { after, size: search ? MAX_PAGE : size })) {
    const names = search ? page.filter((name) => name.toLowerCase().includes(search)) : page;
    for await (const jobs of jobBatches(store, names)) {
      for (const subject of await withGroups(store, jobs)) {
        const actual = stateOfSubject(subject);
        if ((state ?? actual) !== actual || (failing && !isFailing(subject.job) && actual !== 'faulted')) continue;
        if (subjects.length === limit) return { subjects, cursor: subjects.at(-1)?.job.name ?? null };
        subjects.push(subject);
      }
    }
    // A search through a large store must not hold up the jobs.
    if (page.length === MAX_PAGE) await breathe();
  }
  return { subjects, cursor: null };
}
