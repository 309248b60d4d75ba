import { checkBoolean, checkChoice, checkInteger, checkOptions, invalid } from '../../errors/checks.js';
import { breathe } from '../../time/clock.js';
import type { Backend } from '../backend.js';
import type { Stored } from '../records/progress.js';
import { JOB_STATES, type JobInfo, type JobState, stateOf, type Subject, subjectOf } from './job-info.js';

export interface ListOptions {
  /** Only names that start with this. */
  prefix?: string;
  /** Only names that contain this, in any letter case. */
  search?: string;
  state?: JobState;
  /** Only jobs whose last run failed, or whose policy is at fault. */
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

const SCAN_SIZE = 500;

function checkText(what: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw invalid(what, 'a string', value);
}

export async function listSubjects(
  backend: Backend,
  options: ListOptions,
  now: number,
): Promise<{ subjects: Subject[]; cursor: string | null }> {
  checkOptions('list', options, ['prefix', 'search', 'state', 'failing', 'limit', 'cursor']);
  const prefix = checkText('prefix', options.prefix ?? '');
  const search = checkText('search', options.search ?? '').toLowerCase();
  const state = options.state === undefined ? undefined : checkChoice('state', options.state, JOB_STATES);
  const failing = checkBoolean('failing', options.failing ?? false);
  const limit = checkInteger('limit', options.limit ?? 1000);
  const size = search || state || failing ? SCAN_SIZE : Math.min(limit + 1, SCAN_SIZE);
  const groups = new Map<string, Stored | null>();
  const subjects: Subject[] = [];
  for (let after = checkText('cursor', options.cursor ?? ''); ;) {
    const page = await backend.scan(prefix, after, size);
    if (page.length === 0) return { subjects, cursor: null };
    for (const stored of page) {
      const { name, declared } = stored.spec;
      after = name;
      if (!name.toLowerCase().includes(search)) continue;
      if (declared.group !== null && !groups.has(declared.group))
        groups.set(declared.group, await backend.read(declared.group));
      const subject = subjectOf(stored, groups.get(declared.group ?? '') ?? null, now);
      if (state !== undefined && stateOf(subject) !== state) continue;
      if (failing && subject.standing.position.consecutiveFailures === 0 && stateOf(subject) !== 'faulted') continue;
      if (subjects.length === limit) return { subjects, cursor: subjects.at(-1)?.spec.name ?? null };
      subjects.push(subject);
    }
    // A search through a large store must not hold up the jobs.
    if (page.length === SCAN_SIZE) await breathe();
  }
}
