/**
 * Traces and metrics, through the OpenTelemetry SDK that the application has set up.
 *
 * @module tickwright/opentelemetry
 */
import type { Scheduler, SchedulerModule } from '../index.js';
import { handlerLabeller } from './attributes.js';
import { recordMetrics } from './metrics.js';
import { tracing } from './tracing.js';

/** The module's `init`, under the name that a settings file looks for. */
export function init(scheduler: Scheduler): void {
  const labelOf = handlerLabeller();
  scheduler.use(tracing(labelOf));
  recordMetrics(scheduler, labelOf);
}

/** A module that makes an active span for each attempt, and metrics for runs, duration, lateness and missed slots. */
export function openTelemetry(): SchedulerModule {
  return { name: 'opentelemetry', init };
}
