import { checkChoice, checkOptions, invalid } from '../errors/checks.js';
import type { HistoryEntry, JobRun, MissedSlots, Scheduler, SchedulerModule } from '../index.js';
import { realClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { remember } from './remember.js';
import { readUrl } from './requests.js';
import { type Notice, type NotifyEvent, Webhook } from './webhook.js';

export interface NotifyOptions {
  /** It is a secret, so only its host is ever logged. */
  url: string;
  /** Default: all four. */
  on?: readonly NotifyEvent[];
}

export const NOTIFY_EVENTS = ['failed', 'missed', 'stale', 'recovered'] as const;

const LOOK_FOR_STALE_EVERY = 30 * SECOND;
const LONGEST_DETAIL = 300;

/** The end of a command's error is the last that it printed. */
function shortened(message: string): string {
  const line = message.replace(/[\s\p{Cc}]+/gu, ' ');
  const half = LONGEST_DETAIL / 2;
  return line.length > LONGEST_DETAIL ? `${line.slice(0, half)} … ${line.slice(-half)}` : line;
}

/** Decides what is news, so that a stretch of trouble is told once, and so is its end. */
class Watch {
  /** What was last told about each job's runs, for a run that was already in flight then. */
  private readonly told = new Map<string, { readonly isFailing: boolean; readonly time: number }>();
  private readonly missing = new Map<string, true>();
  private stale = new Set<string>();

  constructor(private readonly tell: (notice: Notice) => void) {}

  runEnded(run: JobRun, { outcome, error, startTime, endTime }: HistoryEntry): void {
    const { name: job } = run;
    if (outcome === 'cancelled') return;
    const told = this.told.get(job);
    // The store's count holds across processes and restarts.
    const wasFailing = told && Number(startTime) <= told.time ? told.isFailing : run.consecutiveFailures > 0;
    const isFailing = error !== null;
    const wasStale = !isFailing && this.stale.delete(job);
    if (!isFailing && run.missedCount === 0) this.missing.delete(job);
    if (isFailing === wasFailing && !wasStale) return;
    remember(this.told, job, { isFailing, time: Number(endTime) });
    if (isFailing) this.tell({ event: 'failed', job, text: `${job} failed: ${shortened(error.message)}` });
    else this.tell({ event: 'recovered', job, text: `${job} has succeeded again.` });
  }

  missed({ name: job, count, from, reason }: MissedSlots & { name: string }): void {
    // Whoever paused, changed or stopped the job knows of it.
    if (['paused', 'change', 'shutdown'].includes(reason) || this.missing.has(job)) return;
    remember(this.missing, job, true);
    const why = reason === 'overlap' ? 'an earlier run was still going' : 'no process was running in time';
    const slots = count === 1 ? 'its slot of' : `${count} slots from`;
    this.tell({ event: 'missed', job, text: `${job} missed ${slots} ${from.toISOString()}, because ${why}.` });
  }

  async lookForStale(scheduler: Scheduler): Promise<void> {
    const { storeReachable, problems } = await scheduler.health();
    if (!storeReachable) return;
    const stale = problems.filter(({ kind }) => kind === 'stale');
    for (const { name: job, message } of stale)
      if (!this.stale.has(job)) this.tell({ event: 'stale', job, text: `${job} is stale. ${message}` });
    this.stale = new Set(stale.map(({ name }) => name));
  }
}

function keepLookingForStale(scheduler: Scheduler, watch: Watch): void {
  let timer: unknown;
  function look(): void {
    timer = (realClock.setTimeout(look, LOOK_FOR_STALE_EVERY) as NodeJS.Timeout).unref();
    void watch.lookForStale(scheduler);
  }
  scheduler.on('start', look);
  scheduler.on('stop', () => realClock.clearTimeout(timer));
}

/** A module that posts JSON with a `text` field when a job fails, misses slots, goes stale or recovers. */
export function notify(urlOrOptions: string | NotifyOptions): SchedulerModule {
  const options = typeof urlOrOptions === 'string' ? { url: urlOrOptions } : urlOrOptions;
  checkOptions('notify', options, ['url', 'on']);
  const url = readUrl('url', options.url);
  const given: unknown = options.on ?? NOTIFY_EVENTS;
  if (!Array.isArray(given)) throw invalid('on', 'a list', given);
  const events = given.map((event) => checkChoice('Each item of on', event, NOTIFY_EVENTS));
  return {
    name: 'notify',
    init(scheduler) {
      const webhook = new Webhook(url, scheduler.logger);
      const watch = new Watch((notice) => events.includes(notice.event) && webhook.add(notice));
      scheduler.on('afterRun', (run, entry) => watch.runEnded(run, entry));
      scheduler.on('missed', (missed) => watch.missed(missed));
      if (events.includes('stale')) keepLookingForStale(scheduler, watch);
    },
  };
}
