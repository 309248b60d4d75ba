import Counter from 'prom-client/lib/counter.js';
import Gauge from 'prom-client/lib/gauge.js';
import Histogram from 'prom-client/lib/histogram.js';
import Registry from 'prom-client/lib/registry.js';
import type { SchedulerModule } from '../index.js';
import { BUCKETS, handlerLabeller, type Instruments, type Labels, type Metric, recordMetrics } from './metrics.js';

export interface PrometheusModule extends SchedulerModule {
  /** The `Content-Type` of `text()`. */
  readonly contentType: string;
  /** The metrics as they stand, in Prometheus's text format. */
  text(): Promise<string>;
}

interface Settings {
  name: string;
  help: string;
  labelNames: string[];
  registers: Registry[];
}

// These are the names that Prometheus gives to what it receives from OpenTelemetry, so one query serves for both.
const renamed = (name: string): string => name.replaceAll('.', '_');

function renamedLabels(labels: Labels): Labels {
  return Object.fromEntries(Object.entries(labels).map(([name, value]) => [renamed(name), value]));
}

function instrumentsIn(registry: Registry): Instruments {
  const settingsOf = ({ name, unit, description, labels }: Metric, ending = ''): Settings => ({
    name: renamed(name) + (unit === 's' ? '_seconds' : '') + ending,
    help: description,
    labelNames: labels.map(renamed),
    registers: [registry],
  });
  return {
    counter(metric) {
      const counter = new Counter(settingsOf(metric, '_total'));
      return (value, labels) => counter.inc(renamedLabels(labels), value);
    },
    histogram(metric) {
      const histogram = new Histogram({ ...settingsOf(metric), buckets: BUCKETS });
      return (value, labels) => histogram.observe(renamedLabels(labels), value);
    },
    gauge(metric, read) {
      new Gauge({
        ...settingsOf(metric),
        async collect() {
          const readings = await read();
          this.reset();
          for (const { value, labels } of readings) this.set(renamedLabels(labels), value);
        },
      });
    },
  };
}

/** A module that keeps metrics for one scheduler. Serve its `text()` yourself, or give it to `serveMonitoring`. */
export function prometheus(): PrometheusModule {
  const registry = new Registry();
  return {
    name: 'prometheus',
    contentType: registry.contentType,
    init: (scheduler) => recordMetrics(scheduler, instrumentsIn(registry), handlerLabeller()),
    text: () => registry.metrics(),
  };
}
