import { AsyncLocalStorage } from 'node:async_hooks';
import { every, scheduled } from 'tickwright';
import { expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { outcomesOf, virtualScheduler } from '../support/schedulers.js';

test('middleware wraps jobs, members, methods and every attempt, outermost first, and can set a context', async () => {
  const { scheduler, clock } = virtualScheduler();
  const [storage, seen] = [new AsyncLocalStorage(), []];
  const note = () => void seen.push(storage.getStore());
  class Cleaner {
    sweep = note;
  }
  scheduled(every('1h'))(Cleaner.prototype, 'sweep', { value: note });
  scheduler
    .use((run, next) => storage.run(`${run.name} ${run.attempt}`, next))
    .use((_, next) => storage.run(`${storage.getStore()} inner`, next))
    .add('flaky', (run) => (note(), run.attempt === 1 && fail()), every('1h'), { retry: { attempts: 2 } })
    .attach(new Cleaner());
  scheduler.group('group', every('1h')).add('member', note);
  await scheduler.start();
  await clock.advance('61m');
  expect(seen.sort()).toEqual(['Cleaner.sweep 1 inner', 'flaky 1 inner', 'flaky 2 inner', 'member 1 inner']);
});

const HANDLERS = {
  returns: () => 1,
  resolves: async () => 1,
  throws: () => fail(),
  rejects: async () => fail(),
};

test.each([
  ['passes it on', (_, next) => next(), 'failed'],
  ['awaits it', async (_, next) => void (await next()), 'failed'],
  ['forgets to return it', (_, next) => void next(), 'failed'],
  ['forgets to await it', async (_, next) => void (next(), await null, await null, await null), 'failed'],
  ['catches its error', (_, next) => next().catch(() => {}), 'succeeded'],
  ['never calls it', () => {}, 'succeeded'],
])('a middleware that %s', async (_, middleware, onFailure) => {
  const { scheduler, clock } = virtualScheduler();
  for (const [name, handler] of Object.entries(HANDLERS)) scheduler.add(name, handler, every('1h'));
  await scheduler.use(middleware).start();
  await clock.advance('1h');
  const outcomes = await Promise.all(Object.keys(HANDLERS).map((name) => outcomesOf(scheduler, name)));
  expect(outcomes.flat()).toEqual(['succeeded', 'succeeded', onFailure, onFailure]);
});

test.each([
  ['throws', () => fail(), /boom/, 0],
  ['throws after next', (_, next) => (next(), fail()), /boom/, 1],
  ['calls next twice', async (_, next) => (await next(), next()), /twice/, 1],
])('a middleware that %s fails the attempt, once the handler has ended', async (_, middleware, message, calls) => {
  const { scheduler, clock, runs } = virtualScheduler();
  await scheduler
    .use(middleware)
    .add('job', (run) => (runs.push(run), clock.sleep('5m')), every('1h'))
    .start();
  await clock.advance('70m');
  const [{ outcome, error, startTime, endTime }] = await scheduler.history('job');
  expect([outcome, runs.length, endTime - startTime]).toEqual(['failed', calls, calls * 300_000]);
  expect(error.message).toMatch(message);
});

test('a failure that comes after the middleware has given up waiting is not lost', async () => {
  const { scheduler, clock } = virtualScheduler();
  scheduler.use((_, next) => Promise.race([next(), clock.sleep('1m')]));
  await scheduler.add('job', () => clock.sleep('5m').then(() => fail()), every('1h')).start();
  await clock.advance('70m');
  expect(await outcomesOf(scheduler, 'job')).toEqual(['failed']);
});

test('a handler is not called after its attempt has ended', async () => {
  const { scheduler, clock, record, runs, errors } = virtualScheduler();
  scheduler.use((run, next) => {
    const later = clock.sleep('5m').then(next);
    return run.name === 'slow' ? later : void later.catch(() => {});
  });
  await scheduler.add('slow', record, every('1h'), { timeout: '1m' }).add('lost', record, every('1h')).start();
  await clock.advance('70m');
  expect(runs).toEqual([]);
  expect(errors).toEqual([withCode('ERR_RUN_TIMEOUT'), withCode('ERR_INVALID_ARGUMENT', /after it had returned/)]);
  expect(() => scheduler.use({})).toThrow(withCode('ERR_INVALID_ARGUMENT', /middleware must be a function/));
});

test('stop waits for the clean-up of a run that has timed out', async () => {
  const { scheduler, clock } = virtualScheduler();
  const order = [];
  let cleanUp;
  const handler = (run) => (run.waitUntil(new Promise((resolve) => (cleanUp = resolve))), new Promise(() => {}));
  await scheduler.add('job', handler, every('1h'), { timeout: '1m' }).start();
  await clock.advance('70m');
  const stopped = scheduler.stop().then(() => order.push('stopped'));
  await clock.advance('1m');
  order.push('clean');
  cleanUp();
  await stopped;
  expect(order).toEqual(['clean', 'stopped']);
});
