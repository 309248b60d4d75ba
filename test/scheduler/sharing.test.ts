// Heavy loads under default settings, in virtual time.
import { join } from 'node:path';
import { Semaphore } from 'async-mutex';
import { at, every, RateLimitError } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { describe, expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { mostInAnyStretch, oneOffs } from '../support/loads.js';
import { scratchFolder } from '../support/processes.js';
import { virtualScheduler } from '../support/schedulers.js';
import { DAY, MINUTE, SECOND, START } from '../support/time.js';

const NOW = { policy: at(START + 1) };
const TEN_A_SECOND = { rate: { max: 10, per: '1s' } };

/** A provider that allows 10 calls in any second, and refuses the rest as an HTTP 429 would. */
function providerOn(clock) {
  const provider = {
    sent: [],
    refused: 0,
    send({ name, tenant }) {
      if (clock.now() - (provider.sent.at(-10)?.time ?? -Infinity) < SECOND) {
        provider.refused++;
        throw new RateLimitError('1s');
      }
      provider.sent.push({ name, tenant, time: clock.now() });
    },
  };
  return provider;
}

const onSqlite = () => virtualScheduler({ backend: sqlite(join(scratchFolder(), 'jobs.db')) });

describe.each([
  ['in memory', () => virtualScheduler()],
  ['in SQLite', onSqlite],
])('%s', (_, setUp) => {
  /** Adds an every-minute job, and gives how late each of its runs was. */
  function latenessOn(scheduler, clock) {
    const lateness = [];
    scheduler.add('steady', (run) => lateness.push(clock.now() - run.scheduledTime), every('1m'));
    return lateness;
  }

  test('an every-minute job is on time beside 5,000 one-offs that share a pool of 10', async () => {
    const { scheduler, clock } = setUp();
    const pool = new Semaphore(10);
    let done = 0;
    const lateness = latenessOn(scheduler, clock);
    await scheduler.define('query', () => pool.runExclusive(() => clock.sleep(400).then(() => done++))).start();
    await scheduler.createMany(oneOffs('query', 5000, NOW));
    await clock.advance('4m');
    expect(lateness).toEqual([0, 0, 0, 0]);
    expect(done).toBe(5000);
  });

  test('an every-minute job is on time beside 1,000 handlers that hang', async () => {
    const { scheduler, clock } = setUp();
    const lateness = latenessOn(scheduler, clock);
    await scheduler.define('hang', () => new Promise(() => {})).start();
    await scheduler.createMany(oneOffs('hang', 1000, NOW));
    await clock.advance('3m');
    expect(lateness).toEqual([0, 0, 0]);
  });

  test('under a rate, a provider refuses none of 20,000 reminders, and a small tenant gets its turn', async () => {
    const { scheduler, clock, errors } = setUp();
    const provider = providerOn(clock);
    await scheduler.define('remind', provider.send, { limit: TEN_A_SECOND }).start();
    await scheduler.createMany(oneOffs('remind', 20_000, { ...NOW, tenant: 'big' }));
    await clock.advance('15s');
    expect(provider.sent.length).toBeGreaterThanOrEqual(0.9 * 150);

    const sentBefore = provider.sent.length;
    await scheduler.createMany(oneOffs('small', 10, { handler: 'remind', policy: at(clock.now()), tenant: 'small' }));
    await clock.advance('5s');
    const next = provider.sent.slice(sentBefore, sentBefore + 25);
    expect(next.filter(({ tenant }) => tenant === 'small')).toHaveLength(10);
    expect(provider.refused, 'calls refused').toBe(0);
    expect(errors).toEqual([]);
  });

  test('with a limit and no rate, RateLimitError gets all of 1,000 reminders sent, with few calls refused', async () => {
    const { scheduler, clock, errors } = setUp();
    const provider = providerOn(clock);
    await scheduler.define('remind', provider.send, { limit: { concurrency: 5 }, retry: { attempts: 5 } }).start();
    await scheduler.createMany(oneOffs('remind', 1000, NOW));
    await clock.advance('2m');
    expect(new Set(provider.sent.map(({ name }) => name)).size).toBe(1000);
    expect(provider.refused, 'calls refused').toBeLessThanOrEqual(100);
    expect(errors).toEqual([]);
  });

  test("a handler's jobs with a limit, and those with none, take turns for its places", async () => {
    const { scheduler, clock, runs } = setUp();
    await scheduler.define('work', (run) => (runs.push(run.name), clock.sleep(10)), { concurrency: 1 }).start();
    const limited = oneOffs('limited', 50, { handler: 'work', ...NOW, limit: { concurrency: 5 } });
    await scheduler.createMany([...limited, ...oneOffs('plain', 50, { handler: 'work', ...NOW })]);
    await clock.advance(200);
    const count = runs.filter((name) => name.startsWith('limited')).length;
    expect(count, `limited runs among ${runs.length}`).toBeOneOf([9, 10, 11]);
  });

  test('a run that a stop gives back has not used up its turn under a rate', async () => {
    const { scheduler, clock, runs, record } = setUp();
    const limit = { rate: { max: 1, per: '1h' } };
    await scheduler
      .define('first', () => void scheduler.stop(), { limit })
      .define('second', record, { limit })
      .start();
    await scheduler.createMany([...oneOffs('first', 1, NOW), ...oneOffs('second', 1, NOW)]);
    await clock.advance('1s');
    expect(runs, 'runs before the restart').toEqual([]);
    await scheduler.start();
    await clock.advance('1s');
    expect(runs).toHaveLength(1);
  });

  test('a limit is paused for a day at most, and health says so meanwhile', async () => {
    const { scheduler, clock, runs } = setUp();
    const send = (run) => runs.push(run) === 1 && fail(new RateLimitError('5000d'));
    await scheduler.define('mail', send, { limit: { concurrency: 1 } }).start();
    await scheduler.createMany(oneOffs('mail', 1, NOW));
    await clock.advance('1h');
    expect((await scheduler.health()).problems).toMatchObject([
      { kind: 'overdue', message: expect.stringMatching(/RateLimitError has paused until 2027-01-02T00:00/) },
    ]);
    await clock.advance('1d');
    expect(runs).toHaveLength(2);
  });

  test('a new key frees the runs that wait under a paused limit', async () => {
    const { scheduler, clock, runs, record } = setUp();
    await scheduler.define('mail', () => fail(new RateLimitError('1d')), { limit: { concurrency: 1 } }).start();
    await scheduler.createMany(oneOffs('mail', 300, NOW));
    await clock.advance('1m');
    scheduler.define('mail', record, { limit: { key: 'new', concurrency: 1 }, replace: true });
    await clock.advance('1s');
    expect(runs).toHaveLength(300);
  });

  test('a RateLimitError after a pause leaves a missed slot, and no failure', async () => {
    const { scheduler, clock, errors } = setUp();
    await scheduler.define('mail', () => clock.sleep('1s').then(() => fail(new RateLimitError('1m')))).start();
    await scheduler.createMany(oneOffs('mail', 1, NOW));
    await clock.advance(500);
    await scheduler.pause('mail:0');
    await clock.advance('5m');
    expect(await scheduler.history('mail:0')).toMatchObject([{ outcome: 'missed', reason: 'paused' }]);
    expect(errors).toEqual([]);
  });

  test('a run that has met only rate limits, across a restart, is recorded as missed when it is paused', async () => {
    const { scheduler, clock } = setUp();
    await scheduler.define('mail', () => fail(new RateLimitError('1m'))).start();
    await scheduler.createMany(oneOffs('mail', 1, NOW));
    await clock.advance('1s');
    await scheduler.stop();
    await clock.advance('5m');
    await scheduler.start();
    await clock.advance('1s');
    await scheduler.pause('mail:0');
    expect(await scheduler.history('mail:0')).toMatchObject([{ outcome: 'missed', reason: 'paused' }]);
  });

  test('a rate spreads its starts evenly, and counts retries', async () => {
    const { scheduler, clock } = setUp();
    const starts = [];
    const options = { limit: { rate: { max: 4, per: '1m' } }, retry: { attempts: 2, delay: 1 } };
    await scheduler.define('call', () => (starts.push(clock.now()), fail()), options).start();
    await scheduler.createMany(oneOffs('call', 6, NOW));
    await clock.advance('3m');
    expect(starts).toHaveLength(12);
    expect(mostInAnyStretch(starts, MINUTE / 4)).toBe(1);
  });
});

test('with as many backlogs as places, a frequent job still gets its turn', async () => {
  const { scheduler, clock, runs, record } = virtualScheduler({ concurrency: 2 });
  for (const name of ['a', 'b'])
    await scheduler.define(name, () => clock.sleep(13)).createMany(oneOffs(name, 500, NOW));
  await scheduler.add('steady', record, every(200)).start();
  await clock.advance(2100);
  expect(runs).toHaveLength(10);
});

test('in memory, only the latest 10,000 finished jobs are kept, and a failure outlasts the successes', async () => {
  const { scheduler, clock } = virtualScheduler();
  await scheduler.define('send', ({ name }) => name === 'send:0' && fail()).start();
  await scheduler.createMany(oneOffs('send', 100, NOW));
  await scheduler.createMany(oneOffs('later', 15_000, { handler: 'send', policy: at(START + SECOND) }));
  await clock.advance('2s');
  expect((await scheduler.list({ limit: 10_000 })).cursor, 'the cursor past 10,000 jobs').toBeNull();
  expect((await scheduler.list({ prefix: 'send' })).jobs).toMatchObject([{ name: 'send:0' }]);
});

test.each([
  [{ limit: { rate: { max: 0, per: '1s' } } }, 'ERR_INVALID_ARGUMENT', /rate\.max/],
  [{ limit: { rate: { max: 10 } } }, 'ERR_INVALID_DURATION', /rate\.per/],
  [{ limit: { rate: { max: 10, per: 60 } } }, 'ERR_INVALID_DURATION', /no unit/],
  [{ limit: { rate: { max: 10, per: '60' } } }, 'ERR_INVALID_DURATION', /unit/],
  [{ limit: { rate: { max: 10, per: '0s' } } }, 'ERR_INVALID_DURATION', /rate\.per/],
  [{ limit: { rate: 10 } }, 'ERR_INVALID_ARGUMENT', /max: 10, per/],
  [{ limit: { perTenant: 0 } }, 'ERR_INVALID_ARGUMENT', /perTenant/],
  [{ limit: { key: '' } }, 'ERR_INVALID_ARGUMENT', /key/],
  [{ concurrency: 0 }, 'ERR_INVALID_ARGUMENT', /concurrency/],
  [{ tenant: 'acme' }, 'ERR_INVALID_ARGUMENT', /tenant/],
])('define refuses %j', (options, code, message) => {
  const { scheduler } = virtualScheduler();
  expect(() => scheduler.define('mail', fail, options)).toThrow(withCode(code, message));
  expect(scheduler.handlerNames).toEqual([]);
});

test.each([[''], [42], ['a\0b'], ['x'.repeat(201)]])('create refuses the tenant %j', async (tenant) => {
  const { scheduler } = virtualScheduler();
  await expect(scheduler.define('mail', fail).create('job', { handler: 'mail', ...NOW, tenant })).rejects.toEqual(
    withCode('ERR_INVALID_ARGUMENT', /tenant/),
  );
});

test("a limit's pause does not last longer for the clock being set back", async () => {
  const { scheduler, clock, runs } = virtualScheduler();
  const send = (run) => runs.push(run) === 1 && fail(new RateLimitError('10m'));
  await scheduler.define('mail', send, { limit: { concurrency: 1 } }).start();
  await scheduler.create('job', { handler: 'mail', ...NOW });
  await clock.advance('1m');
  clock.jump(-30 * DAY);
  await clock.advance('10m');
  expect(runs).toHaveLength(2);
});

test("a start that meets the result of the same job's last run loses no turn under a rate", async () => {
  const { scheduler, clock } = onSqlite();
  const starts = [];
  const handler = () => (starts.push(clock.now() - START), clock.sleep('1m'));
  await scheduler.define('slow', handler, { concurrency: 1, limit: { rate: { max: 1, per: '10s' } } }).start();
  await scheduler.create('job', { handler: 'slow', policy: null, overlap: { allow: 2 } });
  await Promise.all([scheduler.runNow('job'), scheduler.runNow('job')]);
  await clock.advance('3m');
  expect(starts).toEqual([0, MINUTE]);
});

test('a job is waiting while its run is in line or waits out a RateLimitError, and not during an attempt', async () => {
  const { scheduler, clock } = virtualScheduler();
  scheduler.define('slow', () => clock.sleep('1h'), { limit: { concurrency: 1 } });
  await scheduler.define('refused', () => fail(new RateLimitError('1h'))).start();
  await scheduler.createMany([...oneOffs('slow', 2, NOW), ...oneOffs('refused', 1, NOW)]);
  await clock.advance('1m');
  expect((await scheduler.list()).jobs).toMatchObject([
    { handler: 'refused', state: 'running', waiting: true },
    { handler: 'slow', state: 'running', waiting: false },
    { handler: 'slow', state: 'running', waiting: true },
  ]);
});
