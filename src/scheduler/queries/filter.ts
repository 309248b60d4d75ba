// Which jobs a call is for. The store's indexes narrow them down, and the rest is decided here.
import { checkBoolean, checkChoice, invalid } from '../../errors/checks.js';
import { breathe } from '../../time/clock.js';
import { toDefinition } from '../define-handler.js';
import { CODE_QUEUE, queueOf, tenantOf } from '../model/job.js';
import { checkJobName, hasForbiddenCharacter } from '../model/names.js';
import { isFailing, JOB_STATES, type JobState } from '../model/state.js';
import type { IndexedState } from '../model/write.js';
import { jobBatches, namePages } from '../store/read-all.js';
import { BATCH_SIZE, type IndexFilter, type Store } from '../store/store.js';
import type { JobFilter } from './job-filter.js';
import { causeOf, stateOfSubject, type Subject, withGroups } from './job-info.js';
import type { Workers } from './workers.js';

export interface FilterParts {
  readonly store: Pick<Store, 'queues'>;
  workers(): Promise<Workers>;
}

/** A filter that has been checked. */
export interface Selection {
  readonly index: IndexFilter;
  readonly state: JobState | undefined;
  readonly cause: string | undefined;
  /** A test of the name that no index can make. */
  readonly hasName: ((name: string) => boolean) | null;
  /** For `noHandler`: the workers whose code is not to be there. */
  readonly lacking: Workers | null;
}

export function checkText(what: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw invalid(what, 'a string', value);
}

/** The queue of a `handler` that a caller has given. */
export function toQueue(handler: unknown): string {
  return handler === null ? CODE_QUEUE : toDefinition('handler', handler).name;
}

export async function toSelection(parts: FilterParts, filter: JobFilter): Promise<Selection> {
  const prefix = checkText('prefix', filter.prefix ?? '');
  const search = checkText('search', filter.search ?? '').toLowerCase();
  const tenant = filter.tenant === undefined ? undefined : checkJobName('tenant', filter.tenant);
  const state = filter.state === undefined ? undefined : checkChoice('state', filter.state, JOB_STATES);
  const cause = filter.cause === undefined ? undefined : checkText('cause', filter.cause);
  const failing = checkBoolean('failing', filter.failing ?? false) || cause !== undefined || undefined;
  const lacking = checkBoolean('noHandler', filter.noHandler ?? false) ? await parts.workers() : null;
  let queues = filter.handler === undefined ? undefined : [toQueue(filter.handler)];
  if (lacking) queues = (queues ?? (await parts.store.queues())).filter((queue) => lacking.mayLackCodeIn(queue));
  // No name has such a character, and not every store can take one.
  if (hasForbiddenCharacter(prefix)) queues = [];
  // A job whose name is in some worker's code need not be read. The queue of jobs from `add` is still
  // among the queues only if every worker lists its names.
  const areNamesListed = lacking !== null && (queues ?? []).includes(CODE_QUEUE);
  const isCoded = (name: string): boolean => areNamesListed && lacking.canRun({ name, handler: null });
  const hasName = search || lacking ? (name: string) => name.toLowerCase().includes(search) && !isCoded(name) : null;
  return { index: { prefix, queues, tenant, isFailing: failing }, state, cause, hasName, lacking };
}

export function matches({ index, state, cause, lacking }: Selection, subject: Subject): boolean {
  const { job } = subject;
  const actual = stateOfSubject(subject);
  const queue = queueOf(job);
  return (
    (state ?? actual) === actual &&
    (index.queues?.includes(queue) ?? true) &&
    (index.tenant ?? tenantOf(job)) === tenantOf(job) &&
    (!index.isFailing || isFailing(job) || actual === 'faulted') &&
    (cause === undefined || cause === causeOf(subject)) &&
    (lacking?.lackCodeFor({ name: job.name, queue }) ?? true)
  );
}

/** The indexed states of the jobs that may match. A member's state depends on its group, so it is indexed apart. */
export function statesOf({ state }: Selection, of: 'members' | 'others' | 'all'): IndexedState[] | undefined {
  if (of === 'members') return ['member'];
  if (of === 'others') return state ? [state] : [...JOB_STATES];
  return state && [state, 'member'];
}

export interface Paging {
  readonly states: IndexedState[] | undefined;
  readonly after?: string;
  readonly size?: number;
}

/** The names of the jobs that may match, in order. */
export async function* candidates(
  store: Pick<Store, 'names'>,
  { index, cause, hasName }: Selection,
  { states, after, size = BATCH_SIZE }: Paging,
): AsyncIterable<string[]> {
  if (index.queues?.length === 0) return;
  for await (const page of namePages(
    store,
    { ...index, states },
    { after, size: hasName || cause !== undefined ? BATCH_SIZE : size },
  )) {
    yield hasName ? page.filter(hasName) : page;
    // A search through a large store must not hold up the jobs.
    if (page.length >= BATCH_SIZE) await breathe();
  }
}

export async function* matching(
  store: Pick<Store, 'names' | 'read'>,
  selection: Selection,
  paging: Paging,
): AsyncIterable<Subject[]> {
  for await (const names of candidates(store, selection, paging))
    for await (const jobs of jobBatches(store, names))
      yield (await withGroups(store, jobs)).filter((subject) => matches(selection, subject));
}
