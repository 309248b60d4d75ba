import { type Span, SpanStatusCode, trace } from '@opentelemetry/api';
import { messageOf, withoutPasswords } from '../errors/show.js';
import { type JobRun, type Middleware, RunCancelledError } from '../index.js';
import { HANDLER, type Labeller } from '../monitoring/metrics.js';
import { SCOPE } from './peers.js';

function markFailed(span: Span, thrown: unknown): void {
  const { name, stack } = Object(thrown) as Record<string, unknown>;
  const type = typeof name === 'string' ? name : 'Error';
  const message = withoutPasswords(messageOf(thrown));
  span.recordException({ name: type, message, stack: typeof stack === 'string' ? withoutPasswords(stack) : undefined });
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR, message });
}

async function traced(span: Span, { signal }: JobRun, next: () => Promise<void>): Promise<void> {
  const isCancelled = (): boolean => signal.reason instanceof RunCancelledError;
  const end = (failure?: { error: unknown }): void => {
    if (!span.isRecording()) return;
    if (isCancelled()) span.setAttribute('tickwright.run.cancelled', true);
    else if (failure) markFailed(span, failure.error);
    span.end();
  };
  // A timeout or an interruption ends the attempt, though its handler may never settle.
  signal.addEventListener('abort', () => isCancelled() || end({ error: signal.reason }));
  try {
    await next();
    end();
  } catch (error) {
    end({ error });
    throw error;
  }
}

export function tracing(labelOf: Labeller): Middleware {
  const tracer = trace.getTracer(SCOPE);
  return (run, next) => {
    const handler = labelOf(run);
    const attributes = {
      [HANDLER]: handler,
      'tickwright.job.name': run.name,
      'tickwright.run.id': run.id,
      'tickwright.run.attempt': run.attempt,
      'tickwright.run.scheduled_time': run.scheduledTime.toISOString(),
    };
    // Runs have the context of `start()`, and a span that was active there would make them all one endless trace.
    return tracer.startActiveSpan(`run ${handler}`, { root: true, attributes }, (span) => traced(span, run, next));
  };
}
