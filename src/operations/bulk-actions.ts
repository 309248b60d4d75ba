// What an operator can do to all the jobs that match a filter.
import type { JobFilter } from '../scheduler/queries/job-filter.js';
import type { Survey } from '../scheduler/queries/survey.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { counted, ONLY_LATEST_SLOT, sentences } from './english.js';

const ACTIONS = {
  retry: { done: 'will run again', rest: 'had nothing to run again' },
  pause: { done: 'paused', rest: 'had been paused already' },
  resume: { done: 'resumed', rest: 'had no pause to undo' },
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
  // A job that has had a success since it was paused no longer matches the cause that it was paused by.
  const stillPaused =
    action === 'resume' ? await scheduler.count(givenConditions({ handler: filter.handler, state: 'paused' })) : 0;
  const needsWorker = changed > 0 && (action === 'retry' || action === 'resume');
  return sentences(
    `${counted(changed, 'job')} ${done}.`,
    changed > 0 &&
      otherMembers > 0 &&
      action !== 'remove' &&
      `Their groups have ${counted(otherMembers, 'other member')}, which follow them.`,
    matching > changed && `${counted(matching - changed, 'job')} ${rest}.`,
    matching > changed && action === 'retry' && ONLY_LATEST_SLOT,
    stillPaused > 0 && `${counted(stillPaused, 'job')} ${stillPaused === 1 ? 'is' : 'are'} still paused.`,
    changed > 0 && paused > 0 && `${counted(paused, 'paused job')} will wait to be resumed.`,
    needsWorker && (await scheduler.workers()).count === 0 && 'No scheduler is started, so nothing runs until one is.',
  );
}
