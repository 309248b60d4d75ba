// One job's history as the page shows it: each entry with what has become of its slot since.
import { JobSlots } from '../operations/slots.js';
import type { HistoryEntry } from '../scheduler/model/history.js';
import { CUT } from '../scheduler/model/output.js';
import type { JobActivity } from '../scheduler/queries/activity.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import type { Entry, HistoryFacts, Output } from './protocol.js';

const USUALLY_READ = 1000;
const MOST_READ = 20_000;

/** Output may be long, so the page asks for it when it is opened. */
export function withoutOutput<Found extends { output?: string }>(entry: Found): Found & { hasOutput: boolean } {
  return { ...entry, output: undefined, hasOutput: entry.output !== undefined };
}

type Run = Pick<HistoryEntry, 'trigger' | 'scheduledTime'>;

/** Says what has become of an entry's slots since. */
class RerunStates {
  private readonly hasDropped: boolean;

  /** @param history - Newest first. */
  constructor(
    private readonly job: JobInfo,
    private readonly slots: JobSlots,
    private readonly activity: JobActivity,
    private readonly history: readonly HistoryEntry[],
  ) {
    this.hasDropped = activity.entries > history.length;
  }

  /** @param count - How many slots the entry at this index stands for. */
  of(index: number, entry: HistoryEntry, count = 1): Entry['rerunState'] {
    if (entry.outcome === 'succeeded') return null;
    const mends = this.mending(entry);
    const successes = this.history.slice(0, index).filter((run) => run.outcome === 'succeeded' && mends(run));
    if (successes.length >= (this.job.isSchedule ? count : 1)) return 'succeeded';
    if (this.activity.runs.some((run) => run.trigger !== 'schedule' && mends(run))) return 'running';
    // A long backfill pushes its own first successes out of history.
    const oldest = this.history.findLast(({ outcome }) => outcome === 'succeeded');
    const isThrough = successes.some(({ scheduledTime }) => +scheduledTime === Number(entry.until));
    return this.hasDropped && isThrough && oldest === successes.at(-1) ? 'backfilled' : null;
  }

  /** What has no slot to go back to is made good by an extra run. A timer's next run does the same work. */
  private mending({ trigger, scheduledTime, until = scheduledTime }: HistoryEntry): (run: Run) => boolean {
    if (this.job.isOneOff || !this.job.isSchedule) return () => true;
    const slot = trigger === 'runNow' ? null : this.slots.slotAt(+scheduledTime);
    return (run) =>
      run.trigger === 'runNow'
        ? slot === null
        : +run.scheduledTime >= (slot ?? +scheduledTime) && run.scheduledTime <= until;
  }
}

export async function readHistory(
  scheduler: Scheduler,
  job: JobInfo,
  activity: JobActivity,
  { limit, onlyProblems }: { limit: number; onlyProblems: boolean },
): Promise<{ history: unknown[]; facts: HistoryFacts }> {
  const most = onlyProblems ? MOST_READ : Math.min(Math.max(limit + 1, USUALLY_READ), MOST_READ);
  const all = await scheduler.history(job.name, { limit: most });
  const slots = new JobSlots(job);
  const wanted = [...all.entries()].filter(([, { outcome }]) => !onlyProblems || outcome !== 'succeeded');
  const rerunStates = new RerunStates(job, slots, activity, all);
  const history = wanted.slice(0, limit).map(([index, entry]) => {
    const missed = slots.countMissed(entry);
    return { ...withoutOutput(entry), ...missed, rerunState: rerunStates.of(index, entry, missed.count) };
  });
  const started = (trigger: string): number =>
    all.filter((entry) => entry.trigger === trigger && entry.startTime).length;
  const facts = {
    matching: wanted.length,
    problems: all.filter(({ outcome }) => outcome !== 'succeeded').length,
    byHand: started('runNow'),
    backfilled: started('backfill'),
    isCut: all.length === most,
    dropped: all.length === most ? 0 : Math.max(activity.entries - all.length, 0),
  };
  return { history, facts };
}

/** A slot's reruns have the same id, so the time at which the run ended tells them apart. An open run has none. */
export async function readOutput(scheduler: Scheduler, name: string, id: string, endTime: string): Promise<Output> {
  const wasOpen = endTime === '';
  const open = wasOpen ? (await scheduler.inspector.jobActivity(name)).runs : [];
  const isAsked = (entry: HistoryEntry): boolean =>
    entry.id === id && (wasOpen || entry.endTime?.toISOString() === endTime);
  const run =
    open.find((each) => each.id === id) ?? (await scheduler.history(name, { limit: MOST_READ })).find(isAsked);
  return { parts: run?.output?.split(CUT).map((part) => part.split('\n')) ?? null };
}
