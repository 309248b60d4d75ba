import type { HistoryEntry } from '../scheduler/model/history.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import { lacksCode } from '../scheduler/queries/workers.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { breathe, realClock } from '../time/clock.js';
import { runTotals } from './outcomes.js';
import type { Timeline } from './protocol.js';
import { addMark, COLUMNS, Marker, STEP } from './timeline-marks.js';
import { chooseLanes, findJobs, type Row } from './timeline-rows.js';

// Each is a call to the store.
const MAX_HISTORIES = 300;
const MAX_ENTRIES = 5000;
const NAMES_SHOWN = 5;
const YIELD_AFTER = 10;

type Past = Pick<Timeline, 'ended' | 'failed'>;

const noColumns = (): number[] => Array<number>(COLUMNS).fill(0);

function add(columns: number[], column: number, count: number): void {
  if (column >= 0 && column < COLUMNS) columns[column] = (columns[column] ?? 0) + count;
}

/** A member has no row if its group has one. */
async function rowsOf(scheduler: Scheduler, jobs: readonly JobInfo[], marker: Marker): Promise<Row[]> {
  const workers = await scheduler.workers();
  const found = new Map(jobs.map((job) => [job.name, job]));
  const willStart = (job: JobInfo | null): job is JobInfo =>
    (job?.state === 'scheduled' || job?.state === 'running') && !lacksCode(job, workers);
  const rows: Row[] = [];
  let restedAt = realClock.now();
  for (const job of [...found.values()].filter(({ group }) => group === null || !found.has(group))) {
    if (realClock.now() - restedAt > YIELD_AFTER) restedAt = await breathe().then(() => realClock.now());
    const parts =
      job.kind === 'group'
        ? await Promise.all(job.members.map(async (name) => found.get(name) ?? scheduler.get(name)))
        : [job];
    const starting = parts.filter(willStart).map(({ name }) => name);
    rows.push({ job, starting, planned: starting.length > 0 ? marker.planned(job) : [] });
  }
  return rows;
}

/** The store keeps these totals, so they hold for any number of jobs, and for jobs that have gone. */
async function pastOfAll(scheduler: Scheduler, marker: Marker): Promise<Past> {
  const past = { ended: noColumns(), failed: noColumns() };
  for (const { time, counts } of await scheduler.stats({ from: marker.from, step: STEP })) {
    const { runs, failures } = runTotals(counts);
    add(past.ended, marker.columnOf(+time), runs);
    add(past.failed, marker.columnOf(+time), failures);
  }
  return past;
}

function pastOfHistories(histories: readonly HistoryEntry[][], marker: Marker): Past {
  const past = { ended: noColumns(), failed: noColumns() };
  for (const { endTime, outcome } of histories.flat()) {
    if (endTime === null) continue;
    add(past.ended, marker.columnOf(+endTime), 1);
    if (outcome !== 'succeeded' && outcome !== 'cancelled') add(past.failed, marker.columnOf(+endTime), 1);
  }
  return past;
}

function busiestOf(rows: readonly Row[], planned: readonly number[], expanded: number): Timeline['busiest'] {
  return [...planned.entries()]
    .filter(([, count]) => count > 1)
    .sort(([, a], [, b]) => b - a)
    .slice(0, 3)
    .map(([column]) => {
      const names = rows.flatMap((row) => (row.planned.includes(column) ? row.starting : []));
      return { column, names: column === expanded ? names : names.slice(0, NAMES_SHOWN) };
    });
}

/**
 * The past and coming 24 hours of the jobs whose names contain `search`.
 *
 * @param expand - A time. If it is in one of the busiest columns, all of that column's jobs are named.
 * @param plansFewer - Whether to plan fewer jobs, so that the page has something to show soon.
 */
export async function buildTimeline(
  scheduler: Scheduler,
  search: string,
  expand: number,
  plansFewer: boolean,
): Promise<Timeline> {
  await scheduler.flush();
  const marker = new Marker(scheduler.now().getTime());
  const { from, now } = marker;
  const { jobs, troubled, isPartial } = await findJobs(scheduler, search, from, plansFewer);
  const rows = await rowsOf(scheduler, jobs, marker);
  const planned = noColumns();
  for (const row of rows) for (const column of row.planned) add(planned, column, row.starting.length);

  // It may have been removed since it was listed.
  const historyOf = ({ name }: JobInfo): Promise<HistoryEntry[]> =>
    scheduler.history(name, { limit: MAX_ENTRIES }).catch(() => []);
  const lanes = chooseLanes(rows, troubled, from, search !== '').map(async ({ job, planned: columns }) => {
    const marks = marker.past(job, await historyOf(job));
    for (const column of columns) addMark(marks, column, 'p');
    return { name: job.name, marks: marks.join('') };
  });

  // A group counts as its members.
  const haveRun = search === '' ? [] : jobs.filter((job) => job.kind !== 'group' && Number(job.lastEndTime) >= from);
  const histories = await Promise.all(haveRun.slice(0, MAX_HISTORIES).map(historyOf));
  return {
    from,
    now,
    step: STEP,
    planned,
    ...(search === '' ? await pastOfAll(scheduler, marker) : pastOfHistories(histories, marker)),
    isPastPartial: haveRun.length > MAX_HISTORIES,
    lanes: await Promise.all(lanes),
    busiest: busiestOf(rows, planned, marker.columnOf(expand)),
    isPartial,
  };
}
