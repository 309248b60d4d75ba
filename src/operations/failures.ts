// Failing jobs, grouped by what they have in common.
import type { JobFilter } from '../scheduler/queries/job-filter.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { entryOf } from '../time/maps.js';

export interface FailureGroup {
  readonly handler: string | null;
  /** As `JobInfo.cause`, so it can be given to a filter. */
  readonly cause: string;
  count: number;
  /** How many of them are paused. */
  paused: number;
  /** How many of them have a run in flight or waiting. */
  inProgress: number;
  /** The first few. */
  readonly names: string[];
}

export interface Failures {
  /** The largest first. */
  readonly groups: FailureGroup[];
  /** Whether there are more failing jobs than were read, so that a group may be larger. */
  readonly isPartial: boolean;
}

const NAMES_KEPT = 3;

/** @param limit - The most jobs to read. */
export async function findFailures(scheduler: Scheduler, filter: JobFilter, limit: number): Promise<Failures> {
  const { jobs, cursor } = await scheduler.list({ ...filter, failing: true, limit });
  const groups = new Map<string, FailureGroup>();
  for (const { name, handler, cause, state } of jobs) {
    if (cause === null) continue;
    const group = entryOf(groups, JSON.stringify([handler, cause]), () => ({
      handler,
      cause,
      count: 0,
      paused: 0,
      inProgress: 0,
      names: [],
    }));
    if (group.count++ < NAMES_KEPT) group.names.push(name);
    if (state === 'paused') group.paused++;
    if (state === 'running') group.inProgress++;
  }
  return { groups: [...groups.values()].sort((a, b) => b.count - a.count), isPartial: cursor !== null };
}
