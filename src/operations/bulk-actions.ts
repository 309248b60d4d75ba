// What an operator can do to all the jobs that match a filter.
import type { JobFilter } from '../scheduler/queries/job-filter.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { counted, sentences } from './english.js';

const ACTIONS = {
  retry: { done: 'will run again', rest: 'had no failed slot to run, or will run it already' },
  pause: { done: 'paused', rest: 'had been paused already' },
  resume: { done: 'resumed', rest: 'had not been paused' },
  cancel: { done: 'had runs cancelled', rest: 'had nothing to cancel' },
  remove: { done: 'removed', rest: 'had changed or gone meanwhile' },
} as const;

export type BulkAction = keyof typeof ACTIONS;
export const BULK_ACTIONS = Object.keys(ACTIONS) as BulkAction[];

/** A condition that was not given is left out, since the calls for many jobs refuse one that is empty. */
export function givenConditions(filter: JobFilter): JobFilter {
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined && value !== false));
}

/** @param matching - How many jobs the filter matched just before. */
export async function actOnAll(
  scheduler: Scheduler,
  action: BulkAction,
  filter: JobFilter,
  matching: number,
): Promise<string> {
  const { done, rest } = ACTIONS[action];
  const mayBeHeld = action === 'retry' && filter.state === undefined;
  const paused = mayBeHeld ? await scheduler.count({ ...filter, state: 'paused' }) : 0;
  const changed = await scheduler[`${action}Many`](filter);
  const needsWorker = changed > 0 && (action === 'retry' || action === 'resume');
  return sentences(
    `${counted(changed, 'job')} ${done}.`,
    matching > changed && `${counted(matching - changed, 'job')} ${rest}.`,
    changed > 0 && paused > 0 && `${counted(paused, 'paused job')} will wait to be resumed.`,
    needsWorker && (await scheduler.workers()).count === 0 && 'No scheduler is started, so nothing runs until one is.',
  );
}
