// Which jobs the timeline counts, and which of them get a lane.
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { PROBLEMS } from './outcomes.js';

const MAX_JOBS = 10_000;
const JOBS_AT_FIRST = 1000;
const MAX_RUNNING = 1000;
const MAX_LANES = 60;
// Room is left for the jobs that are well, however many have failed.
const MAX_TROUBLED = MAX_LANES / 2;
const RUNS_READ = 500;

/** A job, a group, or a member whose group was not found. */
export interface Row {
  readonly job: JobInfo;
  /** The jobs that will start at each of its slots. */
  readonly starting: readonly string[];
  /** The columns of those slots. */
  readonly planned: readonly number[];
}

export interface Found {
  /** A job may be there twice. */
  readonly jobs: readonly JobInfo[];
  /** The names of those that have lately failed, or missed a slot. */
  readonly troubled: ReadonlySet<string>;
  readonly isPartial: boolean;
}

/** Finished jobs may be millions, so with no search they are found only by their recent runs. */
export async function findJobs(
  scheduler: Scheduler,
  search: string,
  from: number,
  plansFewer: boolean,
): Promise<Found> {
  const [problems, successes] = await Promise.all([
    scheduler.runs({ from, limit: RUNS_READ, outcome: PROBLEMS }),
    scheduler.runs({ from, limit: RUNS_READ, outcome: ['succeeded', 'cancelled'] }),
  ]);
  const troubled = new Set(problems.runs.map(({ name }) => name));
  const filters =
    search === '' ? ([{ state: 'scheduled' }, { state: 'running', limit: MAX_RUNNING }] as const) : [{ search }];
  const pages = await Promise.all(
    filters.map((filter) => scheduler.list({ limit: plansFewer ? JOBS_AT_FIRST : MAX_JOBS, ...filter })),
  );
  const recent = [[...troubled], [...new Set(successes.runs.map(({ name }) => name))]].flatMap((names) =>
    names.slice(0, MAX_LANES),
  );
  const others = search === '' ? await Promise.all(recent.map((name) => scheduler.get(name))) : [];
  return {
    jobs: [...pages.flatMap(({ jobs }) => jobs), ...others.filter((job) => job !== null)],
    troubled,
    isPartial: pages.some(({ cursor }) => cursor !== null),
  };
}

/** Those in trouble, and then those that are running, have run or will run. A search also shows the idle ones. */
export function chooseLanes(
  rows: readonly Row[],
  troubled: ReadonlySet<string>,
  from: number,
  showsIdle: boolean,
): Row[] {
  const hasRun = ({ job }: Row): boolean => Number(job.lastEndTime) >= from;
  const isTroubled = (row: Row): boolean =>
    troubled.has(row.job.name) || row.job.retry !== null || (row.job.cause !== null && hasRun(row));
  // A job that recurs has more to show than one of many one-offs.
  const byKind = (a: Row, b: Row): number => Number(a.job.isOneOff) - Number(b.job.isOneOff);
  const recurringFirst = rows.toSorted(byKind);
  const inTrouble = recurringFirst.filter(isTroubled);
  const well = recurringFirst.filter((row) => !isTroubled(row));
  const chosen = new Set([
    ...inTrouble.slice(0, MAX_TROUBLED),
    ...well.filter(({ job }) => job.running),
    ...well.filter(({ planned }) => planned.length > 0),
    ...well.filter(hasRun),
    ...inTrouble,
    ...(showsIdle ? well : []),
  ]);
  const byName = (a: Row, b: Row): number => (a.job.name < b.job.name ? -1 : 1);
  return [...chosen]
    .slice(0, MAX_LANES)
    .sort((a, b) => byKind(a, b) || Number(isTroubled(b)) - Number(isTroubled(a)) || byName(a, b));
}
