// Old releases have no `metrics`. Importing it by name would fail before their version could be refused.
import * as api from '@opentelemetry/api';
import type { Scheduler } from '../index.js';
import { BUCKETS, type Instruments, type Labeller, recordMetrics } from '../monitoring/metrics.js';
import { SCOPE } from './peers.js';

export function exportMetrics(scheduler: Scheduler, labelOf: Labeller): void {
  // A meter that is got before the SDK has been set up records nothing, ever. So each instrument is made again at a start.
  function remadeAtStart<Instrument>(make: (meter: api.Meter) => Instrument): () => Instrument {
    let instrument = make(api.metrics.getMeter(SCOPE));
    scheduler.on('start', () => (instrument = make(api.metrics.getMeter(SCOPE))));
    return () => instrument;
  }

  const instruments: Instruments = {
    counter({ name, unit, description }) {
      const counter = remadeAtStart((meter) => meter.createCounter(name, { unit, description }));
      return (value, labels) => counter().add(value, labels);
    },
    histogram({ name, unit, description }) {
      const advice = { explicitBucketBoundaries: BUCKETS };
      const histogram = remadeAtStart((meter) => meter.createHistogram(name, { unit, description, advice }));
      return (value, labels) => histogram().record(value, labels);
    },
    gauge({ name, unit, description }, read) {
      const gauge = remadeAtStart((meter) => meter.createObservableGauge(name, { unit, description }));
      const observe = async (result: api.ObservableResult): Promise<void> => {
        for (const { value, labels } of await read()) result.observe(value, labels);
      };
      scheduler.on('start', () => gauge().addCallback(observe));
      scheduler.on('stop', () => gauge().removeCallback(observe));
    },
  };
  recordMetrics(scheduler, instruments, labelOf);
}
