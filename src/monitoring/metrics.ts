// The metrics, and when each is recorded. OpenTelemetry and Prometheus each give only the instruments.
import type { Scheduler } from '../index.js';
import { within } from '../time/clock.js';
import { SECOND } from '../time/units.js';

export const HANDLER = 'tickwright.handler';
const OUTCOME = 'tickwright.run.outcome';
const REASON = 'tickwright.missed.reason';
const JOB_NAME = 'tickwright.job.name';

/** For every histogram, in seconds. */
export const BUCKETS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 900, 3600];

/** Its names and its unit are in OpenTelemetry's style. */
export interface Metric {
  readonly name: string;
  readonly unit: string;
  readonly description: string;
  readonly labels: readonly string[];
}

export type Labels = Record<string, string>;

export interface Reading {
  readonly value: number;
  readonly labels: Labels;
}

export interface Instruments {
  counter(metric: Metric): (value: number, labels: Labels) => void;
  histogram(metric: Metric): (value: number, labels: Labels) => void;
  gauge(metric: Metric, read: () => Promise<readonly Reading[]>): void;
}

const RUNS: Metric = {
  name: 'tickwright.runs',
  unit: '{run}',
  description: 'Runs that have ended.',
  labels: [HANDLER, OUTCOME],
};
const DURATION: Metric = {
  name: 'tickwright.run.duration',
  unit: 's',
  description: 'How long a run took, with its retries.',
  labels: [HANDLER, OUTCOME],
};
const LATENESS: Metric = {
  name: 'tickwright.run.lateness',
  unit: 's',
  description: 'How long after its slot a scheduled run began.',
  labels: [HANDLER],
};
const MISSED: Metric = {
  name: 'tickwright.slots.missed',
  unit: '{slot}',
  description: 'Slots that got no run.',
  labels: [HANDLER, REASON],
};
const LAST_SUCCESS: Metric = {
  name: 'tickwright.job.last_success.timestamp',
  unit: 's',
  description: 'When a job from a file or from add last succeeded, in Unix time, or 0 if it never has.',
  labels: [JOB_NAME],
};

export type Labeller = (job: { readonly name: string; readonly handler: string | null }) => string;

// The conventions' name for a value that is not one of the known few.
const OTHER = '_OTHER';
const MOST_NAMES = 100;
const MOST_JOBS_WITH_LAST_SUCCESS = 1000;
const WAIT_FOR_STORE = 2 * SECOND;

/** A job from `add` is its own handler. A program may add any number of those, so only the first are named. */
export function handlerLabeller(): Labeller {
  const names = new Set<string>();
  return ({ name, handler }) => {
    if (handler !== null) return handler;
    if (names.size < MOST_NAMES) names.add(name);
    return names.has(name) ? name : OTHER;
  };
}

/** They come from the store, so they outlast a restart. While it cannot be asked, the last that were read stand. */
function lastSuccesses(scheduler: Scheduler): () => Promise<readonly Reading[]> {
  let readings: readonly Reading[] = [];
  let isStarted = false;
  let reading: Promise<void> | null = null;
  scheduler.on('start', () => (isStarted = true));
  scheduler.on('stop', () => (isStarted = false));

  async function read(): Promise<void> {
    const { jobs } = await scheduler.list({ handler: null, limit: MOST_JOBS_WITH_LAST_SUCCESS });
    readings = jobs
      .filter(({ state }) => state !== 'disabled')
      .map(({ name, lastSuccessTime }) => ({ value: Number(lastSuccessTime) / SECOND, labels: { [JOB_NAME]: name } }));
  }

  return async () => {
    // Asking would open the store of a scheduler that has been stopped.
    if (!isStarted) return readings;
    reading ??= read()
      .catch(() => undefined)
      .finally(() => (reading = null));
    await within(WAIT_FOR_STORE, reading);
    return readings;
  };
}

const secondsBetween = (from: Date, until: Date): number => Math.max(until.getTime() - from.getTime(), 0) / SECOND;

export function recordMetrics(scheduler: Scheduler, instruments: Instruments, labelOf: Labeller): void {
  const countRuns = instruments.counter(RUNS);
  const recordDuration = instruments.histogram(DURATION);
  const recordLateness = instruments.histogram(LATENESS);
  const countMissed = instruments.counter(MISSED);
  instruments.gauge(LAST_SUCCESS, lastSuccesses(scheduler));

  scheduler.on('afterRun', (run, { outcome, trigger, scheduledTime, startTime, endTime }) => {
    const handler = { [HANDLER]: labelOf(run) };
    const labels = { ...handler, [OUTCOME]: outcome };
    countRuns(1, labels);
    if (startTime === null || endTime === null) return;
    recordDuration(secondsBetween(startTime, endTime), labels);
    if (trigger === 'schedule') recordLateness(secondsBetween(scheduledTime, startTime), handler);
  });
  scheduler.on('missed', ({ name, count, reason }, { handler }) =>
    countMissed(count, { [HANDLER]: labelOf({ name, handler }), [REASON]: reason }),
  );
}
