// The marks that one job has on the timeline.
import { policyFromJSON } from '../policies/json/from-json.js';
import type { Policy } from '../policies/interfaces.js';
import { scheduleOf } from '../policies/combinators/jitter.js';
import type { PolicyData } from '../policies/json/plain-data.js';
import { askMember } from '../policies/combinators/search-budget.js';
import { checkTimeLimit, withTimeLimit } from '../policies/time-limit.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { HistoryEntry, Outcome } from '../scheduler/model/history.js';
import { DAY, MINUTE } from '../time/units.js';
import { runsLeft } from '../operations/actions.js';
import type { Mark } from './protocol.js';

export const STEP = 10 * MINUTE;
export const COLUMNS = (2 * DAY) / STEP + 1;
const MAX_COUNTED = 100_000;
const TIME_LIMIT = 100;
// In a column with several marks, the one that most needs attention shows.
const URGENCY = ' pocmrx';
const MARKS: Record<Outcome, Mark> = {
  succeeded: 'o',
  cancelled: 'c',
  missed: 'm',
  failed: 'x',
  timedOut: 'x',
  interrupted: 'x',
};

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

export class Marker {
  /** When the first column begins. */
  readonly from: number;
  /** Many jobs have the same schedule. */
  private readonly plans = new Map<string, readonly number[]>();

  constructor(readonly now: number) {
    this.from = now - (now % STEP) - DAY;
  }

  /** The columns in which the job is going to start. */
  planned(job: JobInfo): readonly number[] {
    const { policy, state, running, nextTriggerTime, retry, options } = job;
    // The slots that come during a wait to retry do not run, unless they may run beside it or cancel it.
    const blockedUntil = retry && (options.overlap ?? 'skip') === 'skip' ? Math.max(+retry.time, this.now) : null;
    // A run in flight has no next slot yet, so the search begins now.
    const next = blockedUntil === null && nextTriggerTime ? Math.max(+nextTriggerTime, this.now) : null;
    const first = blockedUntil ?? next ?? this.now;
    const last = this.from + COLUMNS * STEP - 1;
    if ((state !== 'scheduled' && state !== 'running') || (next === null && !running) || first > last) return [];
    const count = runsLeft(job) + Number(next === null);
    const key = JSON.stringify([policy, count, first, next === null]);
    let columns = this.plans.get(key);
    if (columns === undefined) {
      const found = new Set(next === null ? [] : [this.columnOf(first)]);
      if (policy) markSlots(policy, first, last, count, (time) => found.add(this.columnOf(time)));
      this.plans.set(key, (columns = [...found]));
    }
    return retry ? [...new Set([this.columnOf(Math.max(+retry.time, this.now)), ...columns])] : columns;
  }

  /** What is on record, and the run in flight. */
  past({ policy, running, retry, lastTriggerTime, lastEndTime }: JobInfo, history: readonly HistoryEntry[]): Mark[] {
    const marks = Array<Mark>(COLUMNS).fill(' ');
    const mark = (time: number, kind: Mark): void => addMark(marks, this.columnOf(time), kind);
    if (running && lastTriggerTime !== null && lastTriggerTime >= (lastEndTime ?? lastTriggerTime))
      mark(Math.max(lastTriggerTime.getTime(), this.from), retry ? 'x' : 'r');
    for (const { outcome, scheduledTime, startTime, until } of history) {
      const slot = scheduledTime.getTime();
      mark(startTime?.getTime() ?? slot, MARKS[outcome]);
      if (until === undefined || until.getTime() < this.from) continue;
      mark(until.getTime(), 'm');
      if (policy && until.getTime() - slot > STEP)
        markSlots(policy, Math.max(slot, this.from - 1), until.getTime(), Infinity, (time) => mark(time, 'm'));
    }
    return marks;
  }

  columnOf(time: number): number {
    return Math.floor((time - this.from) / STEP);
  }
}

export function addMark(marks: Mark[], column: number, kind: Mark): void {
  if (column >= 0 && column < COLUMNS && URGENCY.indexOf(kind) > URGENCY.indexOf(marks[column] ?? ' '))
    marks[column] = kind;
}
