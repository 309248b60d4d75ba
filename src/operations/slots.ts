// How the entries of a job's history lie on its present schedule.
import { askSchedule } from '../policies/ask.js';
import { scheduleOf, slotBeforeJitter } from '../policies/combinators/jitter.js';
import type { Policy } from '../policies/interfaces.js';
import { policyFromJSON } from '../policies/json/from-json.js';
import { isSlot } from '../policies/past-times.js';
import { DEFAULT_RULES } from '../runs/rules.js';
import type { HistoryEntry } from '../scheduler/model/history.js';
import { MAX_BACKFILL_SLOTS } from '../scheduler/queries/backfill.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { entryOf } from '../time/maps.js';

export interface MissedCount {
  count?: number;
  /** Whether more slots than `count` may have been missed. */
  isAtLeast?: boolean;
}

export class JobSlots {
  /** Null if only some code has it. */
  private readonly policy: Policy | null;

  constructor(private readonly job: JobInfo) {
    try {
      this.policy = job.policy && policyFromJSON(job.policy);
    } catch {
      this.policy = null;
    }
  }

  /** The slot that history shows at this time, without its jitter. Null if the schedule has none there. */
  slotAt(time: number): number | null {
    const { policy } = this;
    if (!policy) return this.job.isSchedule ? time : null;
    const [schedule, slot] = [scheduleOf(policy), slotBeforeJitter(policy, time)];
    return schedule && isSlot(schedule, slot) ? slot : null;
  }

  /** History stops counting missed slots at `catchUpLimit`, so the rest are counted here. */
  countMissed({ count, scheduledTime, until }: HistoryEntry): MissedCount {
    const limit = Math.min(this.job.options.catchUpLimit ?? Infinity, DEFAULT_RULES.catchUpLimit);
    if (count === undefined || until === undefined || count < limit || +until === +scheduledTime) return { count };
    const schedule = this.policy && scheduleOf(this.policy);
    const first = this.slotAt(+scheduledTime);
    if (!schedule || first === null || this.slotAt(+until) === null) return { count, isAtLeast: true };
    let exact = 0;
    for (let slot: number | null = first; slot !== null && slot <= +until; slot = askSchedule(schedule, slot))
      if (++exact > MAX_BACKFILL_SLOTS) return { count: Math.max(count, MAX_BACKFILL_SLOTS), isAtLeast: true };
    return exact < count ? { count, isAtLeast: true } : { count: exact };
  }
}

/** The entries, each with its true count of missed slots. */
export function withMissedCounts<Entry extends HistoryEntry & { name: string }>(
  scheduler: Scheduler,
  entries: readonly Entry[],
): Promise<(Entry & MissedCount)[]> {
  const jobs = new Map<string, Promise<JobInfo | null>>();
  const jobOf = ({ name }: Entry): Promise<JobInfo | null> => entryOf(jobs, name, () => scheduler.get(name));
  const withCount = async (entry: Entry): Promise<Entry & MissedCount> => {
    const job = Number(entry.until) > Number(entry.scheduledTime) ? await jobOf(entry) : null;
    return job ? { ...entry, ...new JobSlots(job).countMissed(entry) } : entry;
  };
  return Promise.all(entries.map(withCount));
}
