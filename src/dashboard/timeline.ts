import type { HistoryEntry } from '../scheduler/model/history.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import { lacksCode } from '../scheduler/queries/workers.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { breathe, realClock } from '../time/clock.js';
import type { Timeline } from './protocol.js';
import { addMark, COLUMNS, Marker, STEP } from './timeline-marks.js';

const MAX_JOBS = 10_000;
const MAX_LANES = 60;
// Each is a call to the store.
const MAX_HISTORIES = 300;
const MAX_ENTRIES = 5000;
const NAMES_SHOWN = 5;
const YIELD_AFTER = 10;

/** A job, a group, or a member whose group was not found by the search. */
interface Row {
  readonly job: JobInfo;
  /** The jobs that will start at each of its slots. */
  readonly starting: readonly string[];
}

async function rowsOf(scheduler: Scheduler, jobs: readonly JobInfo[]): Promise<Row[]> {
  const workers = await scheduler.workers();
  const found = new Map(jobs.map((job) => [job.name, job]));
  const willStart = (job: JobInfo | null): job is JobInfo =>
    (job?.state === 'scheduled' || job?.state === 'running') && !lacksCode(job, workers);
  const rows: Row[] = [];
  for (const job of jobs.filter(({ group }) => group === null || !found.has(group))) {
    const parts =
      job.kind === 'group'
        ? await Promise.all(job.members.map(async (name) => found.get(name) ?? scheduler.get(name)))
        : [job];
    rows.push({ job, starting: parts.filter(willStart).map(({ name }) => name) });
  }
  return rows;
}

/**
 * The past and coming 24 hours of the jobs whose names contain `search`.
 *
 * @param expand - A time. If it is in one of the busiest columns, all of that column's jobs are named.
 */
export async function buildTimeline(scheduler: Scheduler, search: string, expand: number): Promise<Timeline> {
  const { jobs, cursor } = await scheduler.list({ search, limit: MAX_JOBS });
  const rows = await rowsOf(scheduler, jobs);
  const marker = new Marker(scheduler.now().getTime());
  const { from, now } = marker;
  const hasPast = ({ lastEndTime, options }: JobInfo): boolean =>
    Number(lastEndTime) >= from || options.missed === 'skip';
  const countsPast = rows.filter(({ job }) => hasPast(job)).length <= MAX_HISTORIES;
  // It may have been removed since it was listed.
  const historyOf = async (job: JobInfo): Promise<HistoryEntry[]> =>
    hasPast(job) ? scheduler.history(job.name, { limit: MAX_ENTRIES }).catch(() => []) : [];

  const [planned, started] = [Array<number>(COLUMNS).fill(0), Array<number>(COLUMNS).fill(0)];
  const plans: (readonly number[])[] = [];
  const lanes: Timeline['lanes'] = [];
  let restedAt = realClock.now();
  for (const { job, starting } of rows) {
    if (realClock.now() - restedAt > YIELD_AFTER) restedAt = await breathe().then(() => realClock.now());
    const columns = starting.length > 0 ? marker.planned(job) : [];
    plans.push(columns);
    for (const column of columns) planned[column] = (planned[column] ?? 0) + starting.length;
    if (lanes.length >= MAX_LANES && !(countsPast && (hasPast(job) || job.running))) continue;

    const marks = marker.past(job, await historyOf(job));
    marks.forEach((mark, column) => {
      if (mark !== ' ' && mark !== 'm') started[column] = (started[column] ?? 0) + Math.max(starting.length, 1);
    });
    for (const column of columns) addMark(marks, column, 'p');
    if (lanes.length < MAX_LANES) lanes.push({ name: job.name, marks: marks.join('') });
  }

  const busiest = [...planned.entries()]
    .filter(([, count]) => count > 1)
    .sort(([, a], [, b]) => b - a)
    .slice(0, 3)
    .map(([column]) => {
      const names = rows.flatMap(({ starting }, index) => (plans[index]?.includes(column) ? starting : []));
      return { column, names: column === marker.columnOf(expand) ? names : names.slice(0, NAMES_SHOWN) };
    });
  const totals = { planned, started: countsPast ? started : null };
  return { from, now, step: STEP, ...totals, lanes, busiest, jobCount: rows.length, isPartial: cursor !== null };
}
