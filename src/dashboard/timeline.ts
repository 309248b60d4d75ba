import { policyFromJSON } from '../policies/json/from-json.js';
import type { Policy } from '../policies/interfaces.js';
import { scheduleOf } from '../policies/combinators/jitter.js';
import type { PolicyData } from '../policies/json/plain-data.js';
import { askMember } from '../policies/combinators/search-budget.js';
import { checkTimeLimit, withTimeLimit } from '../policies/time-limit.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { breathe, systemClock } from '../time/clock.js';
import { DAY, MINUTE } from '../time/units.js';
import type { Mark, Timeline } from './protocol.js';

const STEP = 10 * MINUTE;
const COLUMNS = (2 * DAY) / STEP + 1;
const MAX_JOBS = 10_000;
const MAX_LANES = 60;
const MAX_ENTRIES = 5000;
const MAX_COUNTED = 100_000;
const TIME_LIMIT = 100;
const YIELD_AFTER = 10;
// In a column with several marks, the one that most needs attention shows.
const URGENCY = ' pomx';

/** Marks the slots from `first` to `last`. With no limit on their count it steps by columns, so a job that runs every second costs no more. */
function markSlots(data: PolicyData, first: number, last: number, count: number, mark: (time: number) => void): void {
  try {
    withTimeLimit(TIME_LIMIT, () => {
      const policy: Policy = policyFromJSON(data);
      const schedule = scheduleOf(policy);
      if (schedule === null && !policy.relative) return;
      for (let time = first, left = count - 1; left > 0; left--) {
        checkTimeLimit();
        const after = count > MAX_COUNTED ? time - (time % STEP) + STEP - 1 : time;
        const slot = schedule ? askMember(schedule, after, last) : policy.calcNextTime(1, new Date(time))?.getTime();
        if (typeof slot !== 'number' || (time = Math.max(slot, after + 1)) > last) return;
        mark(time);
      }
    });
  } catch {
    // A policy that cannot be worked out here, or not in time, shows the slots found so far.
  }
}

async function marksOf(scheduler: Scheduler, job: JobInfo, from: number, now: number): Promise<Mark[]> {
  const { policy, state, options, nextTriggerTime } = job;
  const marks = Array<Mark>(COLUMNS).fill(' ');
  const mark = (time: number, kind: Mark): void => {
    const column = Math.floor((time - from) / STEP);
    if (column >= 0 && column < COLUMNS && URGENCY.indexOf(kind) > URGENCY.indexOf(marks[column] ?? ' '))
      marks[column] = kind;
  };
  // The run in flight stands where the next slot otherwise would.
  const first = job.running ? job.lastTriggerTime : nextTriggerTime;
  if (first !== null) mark(job.running ? first.getTime() : Math.max(first.getTime(), now), 'p');
  if (first !== null && policy !== null && (state === 'scheduled' || state === 'running')) {
    const count = (options.maxCount ?? Infinity) - job.triggerCount + Number(job.running);
    markSlots(policy, Math.max(first.getTime(), now), from + COLUMNS * STEP - 1, count, (time) => mark(time, 'p'));
  }

  const hasPast = Number(job.lastEndTime) >= from || options.missed === 'skip';
  // It may have been removed since it was listed.
  const history = hasPast ? await scheduler.history(job.name, { limit: MAX_ENTRIES }).catch(() => []) : [];
  for (const { outcome, scheduledTime, startTime, until } of history) {
    mark(
      (startTime ?? scheduledTime).getTime(),
      until ? 'm' : outcome === 'succeeded' || outcome === 'cancelled' ? 'o' : 'x',
    );
    if (until === undefined || until.getTime() < from) continue;
    mark(until.getTime(), 'm');
    const isLong = until.getTime() - scheduledTime.getTime() > STEP;
    if (policy && isLong)
      markSlots(policy, Math.max(scheduledTime.getTime(), from - 1), until.getTime(), Infinity, (time) =>
        mark(time, 'm'),
      );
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
    .filter(({ column, names }) => column >= DAY / STEP && names.length > 1);
  const busiest = coming.sort((a, b) => (totals[b.column] ?? 0) - (totals[a.column] ?? 0)).slice(0, 3);
  return { from, now, step: STEP, totals, lanes, busiest, jobCount: timed.length, isPartial: cursor !== null };
}
