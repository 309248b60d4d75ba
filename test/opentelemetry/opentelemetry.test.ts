import { join } from 'node:path';
import { context, metrics, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { InMemoryMetricExporter, MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { at, every } from 'tickwright';
import { openTelemetry } from 'tickwright/opentelemetry';
import { sqlite } from 'tickwright/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { untilAborted } from '../scheduler/real-time.js';
import { fail } from '../support/errors.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { virtualScheduler, watchedScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE, START } from '../support/time.js';

/** The SDK is set up after the scheduler is made, as it may be in an application. */
function setUp() {
  const made = virtualScheduler({ modules: [openTelemetry()] });
  const [spans, exporter] = [new InMemorySpanExporter(), new InMemoryMetricExporter(1)];
  const meters = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter })] });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }));
  metrics.setGlobalMeterProvider(meters);
  onTestFinished(() => meters.shutdown().then(() => [context, trace, metrics].forEach((api) => api.disable())));
  async function points() {
    await meters.forceFlush();
    const [{ metrics }] = exporter.getMetrics().at(-1).scopeMetrics;
    return Object.fromEntries(metrics.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints]));
  }
  return { ...made, spans: () => spans.getFinishedSpans(), points };
}

test("each attempt is a trace of its own, with the handler's spans as children, and no job data", async () => {
  const { scheduler, clock, spans } = setUp();
  const tracer = trace.getTracer('application');
  scheduler.define('remind', async (run) => {
    await clock.sleep(1);
    tracer.startSpan('query').end();
    if (run.attempt === 1) fail(new TypeError('no postgres://me:secret@db'));
  });
  await tracer.startActiveSpan('boot', () => scheduler.start());
  const options = { handler: 'remind', policy: at(START + HOUR), data: 'secret', retry: { attempts: 2 } };
  await scheduler.create('reminder:1', options);
  await clock.advance('2h');

  const [query, first, , second] = spans();
  expect(spans().map(({ name }) => name)).toEqual(['query', 'run remind', 'query', 'run remind']);
  expect([query.parentSpanContext.spanId, first.parentSpanContext]).toEqual([first.spanContext().spanId, undefined]);
  expect(second.attributes).toEqual({
    'tickwright.handler': 'remind',
    'tickwright.job.name': 'reminder:1',
    'tickwright.run.id': 'reminder:1@2027-01-01T01:00:00.000Z',
    'tickwright.run.attempt': 2,
    'tickwright.run.scheduled_time': '2027-01-01T01:00:00.000Z',
  });
  expect([first.status.code, first.attributes['error.type'], first.events[0].name, second.status.code]).toEqual([
    SpanStatusCode.ERROR,
    'TypeError',
    'exception',
    SpanStatusCode.UNSET,
  ]);
  expect(JSON.stringify([first.attributes, first.events, first.status])).not.toContain('secret');
});

test('a timeout ends the span of a handler that hangs, and a cancellation is no error', async () => {
  const { scheduler, clock, spans } = setUp();
  scheduler.add('hung', () => new Promise(() => {}), null, { timeout: '1m', runOnStart: true });
  await scheduler.add('cancelled', untilAborted, null, { runOnStart: true }).start();
  await clock.advance('1m');
  await scheduler.cancel('cancelled');
  expect(spans()).toMatchObject([
    { status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': 'RunTimeoutError' } },
    { status: { code: SpanStatusCode.UNSET }, attributes: { 'tickwright.run.cancelled': true } },
  ]);
});

test("a store's own work does not join the trace that was active at start()", async () => {
  setUp();
  const backend = sqlite(join(scratchFolder(), 'jobs.db'));
  const spansAtCalls = [];
  function connect(host) {
    const store = backend.connect(host);
    for (const method of ['peek', 'claim', 'commit', 'roster']) {
      const original = store[method];
      store[method] = (...args) => (spansAtCalls.push([method, trace.getActiveSpan()]), original.apply(store, args));
    }
    return store;
  }
  const { scheduler, record } = watchedScheduler({ backend: { isDurable: true, connect } });
  await trace.getTracer('application').startActiveSpan('boot', () => scheduler.add('job', record, every(20)).start());
  await eventually(() => expect(spansAtCalls.filter(([method]) => method === 'roster').length).toBeGreaterThan(2));
  expect(spansAtCalls.filter(([, span]) => span !== undefined)).toEqual([]);
});

test('metrics are by handler, so many jobs make few series', async () => {
  const { scheduler, clock, points } = setUp();
  await scheduler.define('remind', () => clock.sleep('2s')).start();
  const job = (_, index) => ({ name: `reminder:${index}`, handler: 'remind', policy: every('1h') });
  await scheduler.createMany(Array.from({ length: 200 }, job));
  await clock.advance(0);
  // A jump is noticed a minute later.
  clock.jump(2 * HOUR + 8 * MINUTE);
  await clock.advance('2m');
  const handler = { 'tickwright.handler': 'remind' };
  expect(await points()).toMatchObject({
    'tickwright.runs': [{ attributes: { ...handler, 'tickwright.run.outcome': 'succeeded' }, value: 200 }],
    'tickwright.run.duration': [{ value: { count: 200, min: 2, max: 2 } }],
    'tickwright.run.lateness': [{ attributes: handler, value: { count: 200, min: 540, max: 540 } }],
    'tickwright.slots.missed': [{ attributes: { ...handler, 'tickwright.missed.reason': 'late' }, value: 200 }],
  });

  for (let index = 0; index < 300; index++) scheduler.add(`added:${index}`, () => {}, null, { runOnStart: true });
  await scheduler.flush();
  const series = (await points())['tickwright.runs'];
  expect([series.length, series.at(-1)]).toMatchObject([
    102,
    { attributes: { 'tickwright.handler': '_OTHER' }, value: 200 },
  ]);
});
