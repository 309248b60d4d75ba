import { checkInteger } from '../../errors/checks.js';
import { hasForbiddenCharacter } from '../model/names.js';
import { BATCH_SIZE, type Store } from '../store/store.js';
import { checkText, matching, type Selection, statesOf } from './filter.js';
import type { ListOptions } from './job-filter.js';
import type { Subject } from './job-info.js';

const MAX_PAGE = 5 * BATCH_SIZE;

export async function listSubjects(
  store: Pick<Store, 'names' | 'read'>,
  selection: Selection,
  options: Pick<ListOptions, 'limit' | 'cursor'>,
): Promise<{ subjects: Subject[]; cursor: string | null }> {
  const after = checkText('cursor', options.cursor ?? '');
  const limit = checkInteger('limit', options.limit ?? 1000);
  const subjects: Subject[] = [];
  if (hasForbiddenCharacter(after)) return { subjects, cursor: null };
  const paging = { states: statesOf(selection, 'all'), after, size: Math.min(limit + 1, MAX_PAGE) };
  for await (const found of matching(store, selection, paging)) {
    for (const subject of found) {
      if (subjects.length === limit) return { subjects, cursor: subjects.at(-1)?.job.name ?? null };
      subjects.push(subject);
    }
  }
  return { subjects, cursor: null };
}

/** The indexes can count every job but a member, unless the filter asks what no index holds. */
export async function countJobs(store: Pick<Store, 'names' | 'read' | 'count'>, selection: Selection): Promise<number> {
  const { index, cause, hasName } = selection;
  if (index.queues?.length === 0) return 0;
  const isIndexed = hasName === null && cause === undefined;
  let count = isIndexed ? await store.count({ ...index, states: statesOf(selection, 'others') }) : 0;
  const states = statesOf(selection, isIndexed ? 'members' : 'all');
  for await (const found of matching(store, selection, { states })) count += found.length;
  return count;
}
