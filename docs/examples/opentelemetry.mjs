// A span that is made inside a handler is a child of the attempt's span.
import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Scheduler } from 'tickwright';
import { openTelemetry } from 'tickwright/opentelemetry';

const exporter = new InMemorySpanExporter();
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));

const scheduler = new Scheduler({ modules: [openTelemetry()] });
await scheduler.add('report', () => trace.getTracer('shop').startSpan('query').end(), null).start();
await scheduler.runNow('report', { wait: true });
await scheduler.stop();

const spans = exporter.getFinishedSpans();
for (const { name, parentSpanContext } of spans) {
  const parent = spans.find((span) => span.spanContext().spanId === parentSpanContext?.spanId);
  console.log(parent ? `"${name}" is inside "${parent.name}"` : `"${name}" is the root`);
}

// Prints:
// "query" is inside "run report"
// "run report" is the root
