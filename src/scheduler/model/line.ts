// Where a job stands under a limit. Its runs are under one key at a time, so that one index can count them.
import { countRuns, type Job, type OpenRun } from './job.js';
import { isRunning, nextToStart } from './open-runs.js';

const holdsPlace = (run: OpenRun): boolean => isRunning(run) && run.limitKey !== undefined;

/** How many of the job's runs are in flight under its limit. */
export function placesHeld(job: Job): number {
  return countRuns(job, holdsPlace);
}

export function limitKeyOf(job: Job): string | null {
  return (job.progress.runs.find(holdsPlace) ?? nextToStart(job))?.limitKey ?? null;
}

/** The run that waits in the limit's line. After a change of key, it joins when the runs under the old key have ended. */
export function runInLine(job: Job): OpenRun | undefined {
  const run = nextToStart(job);
  return run?.limitKey !== undefined && run.limitKey === limitKeyOf(job) ? run : undefined;
}

/** Makes the job due again, so that a worker which has its code decides anew what it waits for. */
export function leaveLine({ progress }: Job): void {
  for (const run of progress.runs) if (!isRunning(run)) run.limitKey = undefined;
}
