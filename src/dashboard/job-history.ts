// One job's history as the page shows it: each entry with what has become of its slot since.
import { isOneOff, JobSlots } from '../operations/slots.js';
import type { HistoryEntry } from '../scheduler/model/history.js';
import { CUT } from '../scheduler/model/output.js';
import type { JobActivity } from '../scheduler/queries/activity.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import type { Entry, HistoryFacts, Output } from './protocol.js';

const USUALLY_READ = 1000;
const MOST_READ = 20_000;

/** Output may be long, so the page asks for it when it is opened. */
export function withoutOutput<Found extends HistoryEntry>(entry: Found): Found & { hasOutput: boolean } {
  return { ...entry, output: undefined, hasOutput: entry.output !== undefined };
}

/** @param later - The entries that are newer than this one. */
function sequelOf(
  entry: HistoryEntry,
  later: readonly HistoryEntry[],
  slots: JobSlots,
  job: JobInfo,
  { runs }: JobActivity,
): Entry['sequel'] {
  if (entry.outcome === 'succeeded') return null;
  const successes = later.filter(({ outcome }) => outcome === 'succeeded');
  // A backfill goes oldest first, so a stretch has been gone through once its last slot has.
  const time = Number(entry.until ?? entry.scheduledTime);
  const slot = entry.trigger === 'runNow' ? null : slots.slotAt(time);
  // What has no slot to go back to is made good by an extra run. A timer's next run does the same work.
  const mends = ({ trigger, scheduledTime }: Pick<HistoryEntry, 'trigger' | 'scheduledTime'>): boolean =>
    isOneOff(job) || !job.isSchedule || (trigger === 'runNow' ? slot === null : [time, slot].includes(+scheduledTime));
  const isWhole =
    entry.until === undefined ||
    successes.some(({ scheduledTime }) => +scheduledTime < time) ||
    +entry.scheduledTime === time;
  if (isWhole && successes.some(mends)) return 'succeeded';
  const isInStretch = ({ scheduledTime }: Pick<HistoryEntry, 'scheduledTime'>): boolean =>
    scheduledTime >= entry.scheduledTime && +scheduledTime <= time;
  return runs.some((run) => run.trigger !== 'schedule' && (mends(run) || isInStretch(run))) ? 'running' : null;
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
  const history = wanted.slice(0, limit).map(([index, entry]) => ({
    ...withoutOutput(entry),
    ...slots.countMissed(entry),
    sequel: sequelOf(entry, entry.outcome === 'succeeded' ? [] : all.slice(0, index), slots, job, activity),
  }));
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

/** A slot's reruns have the same id, so the time at which the run ended tells them apart. */
export async function readOutput(scheduler: Scheduler, name: string, id: string, endTime: string): Promise<Output> {
  const history = await scheduler.history(name, { limit: MOST_READ });
  const entry = history.find((each) => each.id === id && each.endTime?.toISOString() === endTime);
  return { parts: entry?.output?.split(CUT).map((part) => part.split('\n')) ?? null };
}
