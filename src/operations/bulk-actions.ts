// What an operator can do to all the jobs that match a filter.
import type { JobFilter } from '../scheduler/queries/job-filter.js';
import type { Survey } from '../scheduler/queries/survey.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { counted, sentences } from './english.js';

const ACTIONS = {
  retry: {
    done: 'will run again',
    rest: 'had no failed or missed slot left to run. A cancelled run does not count as one',
  },
  pause: { done: 'paused', rest: 'had been paused already' },
  resume: { done: 'resumed', rest: 'had no pause of their own. A member of a group follows its group' },
  cancel: { done: 'had runs cancelled', rest: 'had nothing to cancel' },
  remove: { done: 'removed', rest: 'had changed or gone meanwhile' },
} as const;

export type BulkAction = keyof typeof ACTIONS;
export const BULK_ACTIONS = Object.keys(ACTIONS) as BulkAction[];

/** A condition that was not given is left out, since the calls for many jobs refuse one that is empty. */
export function givenConditions(filter: JobFilter): JobFilter {
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined && value !== false));
}

/** @param matching - What the filter matched just before. */
export async function actOnAll(
  scheduler: Scheduler,
  action: BulkAction,
  filter: JobFilter,
  { count: matching, otherMembers }: Survey,
): Promise<string> {
  const { done, rest } = ACTIONS[action];
  const mayBeHeld = action === 'retry' && filter.state === undefined;
  const paused = mayBeHeld ? await scheduler.count({ ...filter, state: 'paused' }) : 0;
  const changed = await scheduler[`${action}Many`](filter);
  const needsWorker = changed > 0 && (action === 'retry' || action === 'resume');
  return sentences(
    `${counted(changed, 'job')} ${done}.`,
    changed > 0 &&
      otherMembers > 0 &&
      action !== 'remove' &&
      `Their groups have ${counted(otherMembers, 'other member')}, which follow them.`,
    matching > changed && `${counted(matching - changed, 'job')} ${rest}.`,
    changed > 0 && paused > 0 && `${counted(paused, 'paused job')} will wait to be resumed.`,
    needsWorker && (await scheduler.workers()).count === 0 && 'No scheduler is started, so nothing runs until one is.',
  );
}
