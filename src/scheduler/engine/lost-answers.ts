// A commit can land though its answer is lost. Only the stored job can then tell whether it did.
import type { Change } from '../model/change.js';
import type { Job } from '../model/job.js';

/** Whether the stored job has the change's version or, if it has been written again since, what only the change can have done. */
export function showsIn({ job, before, started, isAsking }: Change, stored: Job | null): boolean {
  if (stored === null || job.version === before.version) return false;
  return (
    stored.version === job.version ||
    (started !== null && stored.progress.runs.some(({ token }) => token === started.token)) ||
    (isAsking && stored.progress.question?.token === job.progress.question?.token)
  );
}
