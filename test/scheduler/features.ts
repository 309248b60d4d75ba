// The calls and options that work on many jobs, or on a run in flight, on every store.
import { at, cron, PermanentError, RetryAfterError, TimerTriggerPolicy } from 'tickwright';
import { expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { HOUR, UTC } from '../support/time.js';
import { atOnce, becomes, counting, dispatchedFor, never, often, reaches, TICK, untilAborted } from './real-time.js';

const countOf = async (scheduler) => (await scheduler.list({ limit: 10_000 })).jobs.length;

export function featureConformance(setUp) {
  test('createMany stores all or none, and removeMany gives how many it removed', async () => {
    const { scheduler, record } = setUp();
    const jobs = Array.from({ length: 1200 }, (_, index) => ({ name: `a:${index}`, handler: 'act', policy: never }));
    await scheduler.define('act', record).create('b', { handler: 'act', policy: never });
    for (const [bad, code] of [
      [{ name: 'c', handler: 'act', policy: { cron: 'often' } }, 'ERR_INVALID_EXPRESSION'],
      [{ name: 'b', handler: 'act', policy: never }, 'ERR_DUPLICATE_JOB'],
      [jobs[3], 'ERR_DUPLICATE_JOB'],
      [null, 'ERR_INVALID_ARGUMENT'],
    ]) {
      const error = await scheduler.createMany([...jobs, bad]).catch((error) => error);
      expect([error, error.path[0], await countOf(scheduler)]).toEqual([withCode(code, /^Entry 1200/), 1200, 1]);
    }
    await scheduler.createMany(jobs);
    expect(await countOf(scheduler)).toBe(1201);
    await expect(scheduler.removeMany({ prefix: '' })).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /prefix/));
    expect([await scheduler.removeMany({ prefix: 'a:' }), await countOf(scheduler)]).toEqual([1200, 1]);
  });

  test('create runs a one-off that is at most grace in the past', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.define('act', record).start();
    const time = +scheduler.now() - 30_000;
    await expect(scheduler.create('job', { handler: 'act', policy: at(time), grace: '10s' })).rejects.toEqual(
      withCode('ERR_POLICY_EXHAUSTED'),
    );
    await scheduler.create('job', { handler: 'act', policy: at(time - HOUR, time) });
    await becomes(scheduler, 'job', 'finished');
    expect(runs.map(({ scheduledTime }) => +scheduledTime)).toEqual([time]);
  });

  test('a job with no policy runs by runOnStart and runNow, and a paused one gets no slot from a start', async () => {
    const { scheduler, record, runs, errors } = setUp();
    scheduler.add('manual', record, null).add('boot', record, null, { runOnStart: true });
    await scheduler.add('paused', record, null, { runOnStart: true }).pause('paused');
    await scheduler.start();
    await reaches(runs, 1);
    await scheduler.runNow('manual', { wait: true });
    expect([runs.map(({ name }) => name), errors]).toEqual([['boot', 'manual'], []]);
    expect(await scheduler.get('boot')).toMatchObject({
      state: 'scheduled',
      policy: null,
      triggerCount: 1,
      nextTriggerTime: null,
    });
  });

  test.each([
    ['a job', 'job', (scheduler, handler, options) => scheduler.add('job', handler, atOnce, options)],
    ['a member', 'job', (scheduler, handler, options) => scheduler.group('group', atOnce).add('job', handler, options)],
    [
      'a group',
      'group',
      (scheduler, handler, options) => scheduler.group('group', atOnce).add('job', handler, options).add('later', fail),
    ],
  ])(
    'cancel aborts the run of %s and drops its requests and retries, and the schedule goes on',
    async (_, name, add) => {
      const { scheduler, runs, errors } = setUp();
      add(scheduler, (run) => (runs.push(run) === 1 ? untilAborted(run) : fail()), {
        retry: { attempts: 2, delay: '1h' },
      });
      await scheduler.start();
      await reaches(runs, 1);
      await scheduler.runNow(name);
      await scheduler.cancel(name);
      await eventually(async () => expect((await scheduler.get(name)).nextTriggerTime).toBeInstanceOf(Date));
      await dispatchedFor(scheduler, TICK);
      expect([runs.length, runs[0].signal.reason]).toEqual([1, withCode('ERR_RUN_CANCELLED')]);

      await scheduler.runNow(name);
      await eventually(async () => expect((await scheduler.get('job')).retry).not.toBeNull());
      await scheduler.cancel(name);
      await becomes(scheduler, name, 'scheduled');
      expect([await outcomesOf(scheduler, 'job'), errors]).toEqual([['cancelled', 'cancelled'], []]);
      expect((await scheduler.list({ failing: true })).jobs).toEqual([]);
    },
  );

  test("overlap: 'cancel' aborts a run for its next slot, even with no room to claim", async () => {
    const { scheduler, errors } = setUp({ concurrency: 1 });
    const handler = (run) =>
      scheduler.get('job').then(({ triggerCount }) => triggerCount < 3 && (run.signal.aborted || untilAborted(run)));
    await scheduler.add('job', handler, often, { overlap: 'cancel', maxCount: 3, retry: { attempts: 2 } }).start();
    await becomes(scheduler, 'job', 'finished');
    const outcomes = (await outcomesOf(scheduler, 'job')).filter((outcome) => outcome !== 'missed');
    expect([outcomes, errors]).toEqual([['cancelled', 'cancelled', 'succeeded'], []]);
  });

  test('overlap: { allow } lets so many runs go at once, and drops the slots that find no room', async () => {
    const { scheduler, missed } = setUp();
    const { handler, entered, open } = gate();
    await scheduler.add('job', handler, often, { overlap: { allow: 3 }, maxCount: 4 }).start();
    await reaches(entered, 3);
    await dispatchedFor(scheduler, 2 * TICK);
    expect(entered).toHaveLength(3);
    open();
    await becomes(scheduler, 'job', 'finished');
    expect(missed).toContainEqual(
      expect.objectContaining({ reason: 'overlap', from: new Date(+entered[2].scheduledTime + TICK) }),
    );
    expect(new Set(entered.map(({ id }) => id)).size).toBe(4);
  });

  test('jobs under a limit wait in order, are not missed, and take no place under concurrency meanwhile', async () => {
    const { scheduler, missed } = setUp({ concurrency: 2 });
    const [holder, limited] = [gate(), counting(5)];
    const options = { limit: { key: 'api' }, missed: 'skip', grace: '1m' };
    await scheduler.define('limited', limited.handler).add('holder', holder.handler, atOnce, options).start();
    await reaches(holder.entered, 1);
    const time = +scheduler.now() + 200;
    await scheduler.createMany(
      [...'dcba'].map((name, index) => ({ name, handler: 'limited', policy: at(time + index), ...options })),
    );
    await dispatchedFor(scheduler, 200 + TICK);
    expect(limited.names).toEqual([]);
    holder.open();
    await reaches(limited.names, 4);
    expect([limited.names.join(''), Math.max(...limited.counts), missed]).toEqual(['dcba', 1, []]);
  });

  test.each([
    ['given another key', (scheduler) => scheduler.update('holder', { limit: { key: 'other' } })],
    ['waiting to retry', () => {}],
  ])('a place under a limit is freed when its holder is %s', async (_, act) => {
    const { scheduler, record, runs } = setUp();
    const { handler, entered, open } = gate();
    const limit = { key: 'api' };
    await scheduler
      .add('holder', (run) => handler(run).then(fail), atOnce, { limit, retry: { attempts: 2, delay: '1h' } })
      .start();
    await reaches(entered, 1);
    await scheduler.add('next', record, atOnce, { limit }).flush();
    await becomes(scheduler, 'next', 'running');
    await act(scheduler);
    open();
    await reaches(runs, 1);
  });

  test('listeners hear that a run has ended before they hear of the run that takes its place under a limit', async () => {
    const { scheduler } = setUp();
    const events = [];
    for (const event of ['beforeRun', 'afterRun']) scheduler.on(event, () => events.push(event));
    const holder = gate();
    for (const name of 'abc') scheduler.add(name, holder.handler, atOnce, { limit: { key: 'api' } });
    await scheduler.start();
    await reaches(holder.entered, 1);
    holder.open();
    await reaches(events, 6);
    expect(events.join(' ')).toBe('beforeRun afterRun beforeRun afterRun beforeRun afterRun');
  });

  test('a job that is removed during a run keeps its place under its limit until the run has ended', async () => {
    const { scheduler, record, runs } = setUp();
    const { handler, entered, open } = gate();
    const limit = { key: 'api' };
    await scheduler.add('holder', handler, atOnce, { limit }).start();
    await reaches(entered, 1);
    await scheduler.add('next', record, atOnce, { limit }).remove('holder');
    await dispatchedFor(scheduler, TICK);
    expect(runs).toEqual([]);
    open();
    await reaches(runs, 1);
  });

  test('a retry is announced and shown, and an error can set its wait or end the retries', async () => {
    const { scheduler } = setUp();
    const retries = [];
    scheduler.on('retry', (error, run, delay) => retries.push([run.name, error.code, run.attempt, delay]));
    const retry = { attempts: 3, delay: 1 };
    scheduler.add('fatal', () => fail(new PermanentError('gone')), atOnce, { retry });
    await scheduler
      .add('busy', () => fail(new RetryAfterError('1h', { cause: new Error('429') })), atOnce, { retry })
      .start();
    await reaches(retries, 1);
    await eventually(async () => expect(await scheduler.history('fatal')).toMatchObject([{ attempts: 1 }]));
    const { jobs } = await scheduler.list({ failing: true });
    expect(jobs).toMatchObject([
      { name: 'busy', state: 'running', retry: { attempt: 2, error: { cause: { message: '429' } } } },
      { name: 'fatal', retry: null },
    ]);
    expect([retries, Math.round((jobs[0].retry.time - jobs[0].lastTriggerTime) / HOUR)]).toEqual([
      [['busy', 'ERR_RETRY_AFTER', 1, HOUR]],
      1,
    ]);
  });

  test('a pause ends the retries of a runNow', async () => {
    const { scheduler } = setUp();
    await scheduler.add('job', () => fail(), never, { retry: { attempts: 2, delay: '1h' } }).start();
    await scheduler.runNow('job');
    await eventually(async () => expect((await scheduler.get('job')).retry).not.toBeNull());
    await scheduler.pause('job');
    expect(await scheduler.history('job')).toMatchObject([
      { outcome: 'failed', attempts: 1, error: { message: 'boom' } },
    ]);
  });

  test('lastSuccessfulSlot is the latest slot that succeeded, which runNow and an older backfill leave alone', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.add('job', record, cron('0 0 0 1 1 * 2020,2021,2999', UTC)).start();
    for (const year of [2021, 2020])
      await scheduler.backfill('job', { from: Date.UTC(year, 0), until: Date.UTC(year, 0), wait: true });
    await scheduler.runNow('job');
    await scheduler.runNow('job', { wait: true });
    expect(runs.map(({ lastSuccessfulSlot }) => lastSuccessfulSlot?.getUTCFullYear())).toEqual([
      undefined,
      2021,
      2021,
      2021,
    ]);
  });

  test('each of many calls to runNow gives a run with an id of its own', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.add('job', record, new TimerTriggerPolicy('1h')).flush();
    await Promise.all(Array.from({ length: 39 }, () => scheduler.runNow('job')));
    await scheduler.start();
    await scheduler.runNow('job', { wait: true });
    expect([runs.length, new Set(runs.map(({ id }) => id)).size]).toEqual([40, 40]);
  });

  test('a stored error keeps its cause, parts and contents, and loses its passwords', async () => {
    const { scheduler } = setUp();
    const parts = [new Error('no route to postgres://app:hunter2@db/orders'), { status: 503, body: 'busy\0' }];
    const thrown = new Error('sync failed', { cause: new AggregateError(parts, 'all failed') });
    parts[0].cause = thrown;
    await scheduler.add('job', () => fail(thrown), atOnce, { maxCount: 1 }).start();
    await becomes(scheduler, 'job', 'finished');
    const [{ error }] = await scheduler.history('job');
    expect(error.cause).toMatchObject({
      name: 'AggregateError',
      errors: [
        { message: 'no route to postgres://app:***@db/orders' },
        { message: expect.stringMatching(/status: 503/) },
      ],
    });
    expect([JSON.stringify(error).includes('hunter2'), (await scheduler.get('job')).lastError]).toEqual([false, error]);
  });
}
