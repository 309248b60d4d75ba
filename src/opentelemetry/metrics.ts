// Old releases have no `metrics`. Importing it by name would fail before their version could be refused.
import * as api from '@opentelemetry/api';
import type { Scheduler } from '../index.js';
import { HANDLER, type Labeller, SCOPE } from './attributes.js';

interface Instruments {
  readonly runs: api.Counter;
  readonly duration: api.Histogram;
  readonly lateness: api.Histogram;
  readonly missed: api.Counter;
}

// The SDK's own buckets suit milliseconds.
const SECONDS = {
  unit: 's',
  advice: { explicitBucketBoundaries: [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 900, 3600] },
};

function makeInstruments(): Instruments {
  const meter = api.metrics.getMeter(SCOPE);
  return {
    runs: meter.createCounter('tickwright.runs', { unit: '{run}', description: 'Runs that have ended.' }),
    duration: meter.createHistogram('tickwright.run.duration', {
      ...SECONDS,
      description: 'How long a run took, with its retries.',
    }),
    lateness: meter.createHistogram('tickwright.run.lateness', {
      ...SECONDS,
      description: 'How long after its slot a scheduled run began.',
    }),
    missed: meter.createCounter('tickwright.slots.missed', { unit: '{slot}', description: 'Slots that got no run.' }),
  };
}

const secondsBetween = (from: Date, until: Date): number => Math.max(until.getTime() - from.getTime(), 0) / 1000;

export function recordMetrics(scheduler: Scheduler, labelOf: Labeller): void {
  // A meter that is got before the SDK has been set up records nothing, ever. So it is got again at each start.
  let instruments = makeInstruments();
  scheduler.on('start', () => (instruments = makeInstruments()));

  scheduler.on('afterRun', (run, { outcome, trigger, scheduledTime, startTime, endTime }) => {
    const handler = { [HANDLER]: labelOf(run) };
    const attributes = { ...handler, 'tickwright.run.outcome': outcome };
    instruments.runs.add(1, attributes);
    if (startTime === null || endTime === null) return;
    instruments.duration.record(secondsBetween(startTime, endTime), attributes);
    if (trigger === 'schedule') instruments.lateness.record(secondsBetween(scheduledTime, startTime), handler);
  });
  scheduler.on('missed', ({ name, count, reason }, { handler }) =>
    instruments.missed.add(count, { [HANDLER]: labelOf({ name, handler }), 'tickwright.missed.reason': reason }),
  );
}
