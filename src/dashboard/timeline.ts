import { policyFromJSON } from '../policies/from-json.js';
import type { Policy } from '../policies/interfaces.js';
import { scheduleOf } from '../policies/jitter.js';
import { askMember } from '../policies/search-budget.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { breathe, systemClock } from '../time/clock.js';
import { DAY, MINUTE } from '../time/units.js';
import type { Mark, Timeline } from './protocol.js';

const STEP = 10 * MINUTE;
const COLUMNS = (2 * DAY) / STEP + 1;
const MAX_JOBS = 10_000;
const MAX_LANES = 60;
const YIELD_AFTER = 10;
// In a column with several marks, the one that most needs attention shows.
const URGENCY = ' pomx';

/** One time for each column that has a slot. It steps by columns, so a job that runs every second costs no more. */
function comingTimes(job: JobInfo, now: number, end: number): number[] {
  const { nextTriggerTime, policy: data, state, options, triggerCount } = job;
  const times = nextTriggerTime ? [Math.max(nextTriggerTime.getTime(), now)] : [];
  if (data === null || (state !== 'scheduled' && state !== 'running')) return times;
  try {
    const policy = policyFromJSON(data);
    const schedule = scheduleOf(policy);
    const runsLeft = (options.maxCount ?? Infinity) - triggerCount;
    for (let last = times[0] ?? now; times.length < runsLeft && (schedule !== null || (policy as Policy).relative);) {
      const columnEnd = last - (last % STEP) + STEP;
      const slot = schedule
        ? askMember(schedule, times.length > 0 ? columnEnd - 1 : last, end)
        : policy.calcNextTime(1, new Date(last))?.getTime();
      if (typeof slot !== 'number' || slot >= end) break;
      times.push((last = schedule ? slot : Math.max(slot, columnEnd)));
    }
  } catch {
    // A policy that cannot be worked out here shows its next slot alone.
  }
  return times;
}

async function marksOf(scheduler: Scheduler, job: JobInfo, from: number, now: number): Promise<Mark[]> {
  const marks = Array<Mark>(COLUMNS).fill(' ');
  const mark = (time: number, kind: Mark): void => {
    const column = Math.floor((time - from) / STEP);
    if (column >= 0 && column < COLUMNS && URGENCY.indexOf(kind) > URGENCY.indexOf(marks[column] ?? ' '))
      marks[column] = kind;
  };
  for (const time of comingTimes(job, now, from + COLUMNS * STEP)) mark(time, 'p');
  if (job.running) mark(job.lastTriggerTime?.getTime() ?? now, 'p');
  const hasPast = Number(job.lastEndTime) >= from || job.options.missed === 'skip';
  // It may have been removed since it was listed.
  for (const { outcome, scheduledTime, startTime, until } of hasPast
    ? await scheduler.history(job.name, { limit: 500 }).catch(() => [])
    : []) {
    if (until) for (const time of [scheduledTime, until]) mark(time.getTime(), 'm');
    else mark((startTime ?? scheduledTime).getTime(), outcome === 'succeeded' ? 'o' : 'x');
  }
  return marks;
}

/** The past and coming 24 hours of the jobs and groups whose names contain `search`. */
export async function buildTimeline(scheduler: Scheduler, search: string): Promise<Timeline> {
  const now = scheduler.now().getTime();
  const from = now - (now % STEP) - DAY;
  const totals = Array<number>(COLUMNS).fill(0);
  const names = totals.map((): string[] => []);
  const lanes: Timeline['lanes'] = [];
  const { jobs, cursor } = await scheduler.list({ search, limit: MAX_JOBS });
  const timed = jobs.filter(({ kind }) => kind !== 'member');
  let restedAt = systemClock.now();
  for (const job of timed) {
    if (systemClock.now() - restedAt > YIELD_AFTER) restedAt = await breathe().then(() => systemClock.now());
    const marks = await marksOf(scheduler, job, from, now);
    if (lanes.length < MAX_LANES) lanes.push({ name: job.name, marks: marks.join('') });
    marks.forEach((mark, column) => {
      if (mark !== ' ' && mark !== 'm' && (totals[column] = (totals[column] ?? 0) + 1) <= 5)
        names[column]?.push(job.name);
    });
  }
  const coming = names
    .map((names, column) => ({ column, names }))
    .filter(({ column, names }) => column > DAY / STEP && names.length > 1);
  const busiest = coming.sort((a, b) => (totals[b.column] ?? 0) - (totals[a.column] ?? 0)).slice(0, 3);
  return { from, now, step: STEP, totals, lanes, busiest, jobCount: timed.length, isPartial: cursor !== null };
}
