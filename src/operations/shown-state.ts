import type { JobInfo } from '../scheduler/queries/job-info.js';

type StateOfJob = Pick<JobInfo, 'state' | 'waiting'> & { readonly retry: object | null };

/** The state `running` covers every open run, but an operator takes that word to mean that a handler is at work. */
export function shownState({ state, retry, waiting }: StateOfJob): JobInfo['state'] | 'retrying' | 'waiting' {
  if (state !== 'running') return state;
  if (retry) return 'retrying';
  return waiting ? 'waiting' : state;
}
