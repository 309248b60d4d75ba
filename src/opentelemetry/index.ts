/**
 * Traces and metrics, through the OpenTelemetry SDK that the application has set up.
 *
 * @module tickwright/opentelemetry
 */
import { InvalidArgumentError, type Scheduler, type SchedulerModule } from '../index.js';
import { handlerLabeller } from '../monitoring/metrics.js';
import { exportMetrics } from './metrics.js';
import { checkApiVersion } from './peers.js';
import { tracing } from './tracing.js';

/** The module's `init`, under the name that a settings file looks for. */
export function init(scheduler: Scheduler): void {
  checkApiVersion();
  const labelOf = handlerLabeller();
  scheduler.use(tracing(labelOf));
  exportMetrics(scheduler, labelOf);
}

/** A module that makes an active span for each attempt, and metrics for runs, duration, lateness and missed slots. */
export function openTelemetry(): SchedulerModule;
export function openTelemetry(options?: unknown): SchedulerModule {
  if (options !== undefined)
    throw new InvalidArgumentError(
      'openTelemetry takes no options. It uses the providers that are registered globally.',
    );
  return { name: 'opentelemetry', init };
}
