// On every store, no slot or one-off is lost, doubled or left without a trace, whatever is done to its job.
import { AsyncLocalStorage } from 'node:async_hooks';
import { at, cron, daily, every, jitter } from 'tickwright';
import { describe, expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf, stateOf } from '../support/schedulers.js';
import { DAY, HOUR, UTC } from '../support/time.js';
import { atOnce, becomes, dispatchedFor, isPast, never, often, reaches, TICK } from './real-time.js';

const EDITS = [
  ['pause', (scheduler) => scheduler.pause('job'), 'paused', 'paused'],
  ['enabled: false', (scheduler) => scheduler.update('job', { enabled: false }), 'paused', 'disabled'],
];
// Never on a whole second, which `explain` would take for all of that second.
const offBeat = every(100, { from: 7 });
const namesOf = async (scheduler, options) => (await scheduler.list(options)).jobs.map(({ name }) => name);
const hoursOf2020 = (count) => ({ from: Date.UTC(2020, 0), until: Date.UTC(2020, 0) + (count - 1) * HOUR });

export function accountingConformance(setUp) {
  test('runs and listeners keep the context of start, whatever is called in another', async () => {
    const { scheduler } = setUp();
    const [tenant, seen] = [new AsyncLocalStorage(), []];
    const handler = () => (seen.push(tenant.getStore()), tenant.enterWith('a run'));
    scheduler.define('note', handler).add('job', handler, never);
    scheduler.on('afterRun', () => seen.push(tenant.getStore()));
    await tenant.run('boot', () => scheduler.start());
    await tenant.run('tenant-a', async () => {
      await scheduler.runNow('job');
      await scheduler.update('job', { data: 1 });
      await scheduler.reschedule('job', often);
      await scheduler.create('made', { handler: 'note', policy: often });
    });
    await reaches(seen, 14);
    expect(new Set(seen)).toEqual(new Set(['boot']));
  });

  describe.each(EDITS)('%s records a slot as missed', (_, edit, reason, explanation) => {
    async function expectMissed({ scheduler, missed }, slot) {
      await isPast(scheduler, slot);
      await edit(scheduler);
      const entry = { outcome: 'missed', reason, scheduledTime: slot };
      expect(await scheduler.history('job')).toMatchObject([entry]);
      expect(missed).toMatchObject([{ name: 'job', reason, from: slot }]);
      expect(await scheduler.explain('job', slot)).toMatchObject({ reason: explanation, entry });
    }

    test('that is due', async () => {
      const watched = setUp();
      await expectMissed(watched, (await watched.scheduler.add('job', fail, offBeat).get('job')).nextTriggerTime);
    });

    test.each([
      ['concurrency', { concurrency: 1 }, {}],
      ['its limit', {}, { limit: { key: 'one' } }],
    ])('that is waiting for %s', async (_, settings, options) => {
      const watched = setUp(settings);
      const { handler, entered } = gate();
      await watched.scheduler.add('other', handler, atOnce, options).start();
      await reaches(entered, 1);
      const slot = new Date(offBeat.nextAfter(+watched.scheduler.now() + 300));
      await watched.scheduler.add('job', fail, at(slot, +slot + DAY), options).flush();
      await isPast(watched.scheduler, +slot + TICK);
      expect((await watched.scheduler.explain('job', slot)).reason).toBe('pending');
      await expectMissed(watched, slot);
      expect((await watched.scheduler.get('job')).triggerCount).toBe(0);
    });

    test('that passed during a run', async () => {
      const watched = setUp();
      const { handler, entered } = gate();
      await watched.scheduler.add('job', handler, offBeat, { missed: 'all' }).start();
      await reaches(entered, 1);
      await expectMissed(watched, new Date(+entered[0].scheduledTime + 100));
    });
  });

  test('retention drops a one-off that succeeded, and keeps as failing one that failed or passed while paused', async () => {
    const { scheduler } = setUp({ retention: 0 });
    await scheduler.define('act', ({ data }) => data === 'bad' && fail()).start();
    const time = +scheduler.now() + 500;
    await scheduler.createMany([
      { name: 'failed', handler: 'act', policy: at(time), data: 'bad' },
      { name: 'off', handler: 'act', policy: at(time), enabled: false },
      { name: 'paused', handler: 'act', policy: at(time) },
      { name: 'sound', handler: 'act', policy: at(time + TICK) },
    ]);
    await scheduler.pause('paused');
    await eventually(async () => expect(await scheduler.get('sound')).toBeNull());
    expect(await namesOf(scheduler, { failing: true })).toEqual(['failed', 'off', 'paused']);
    await scheduler.resume('paused');
    await dispatchedFor(scheduler, TICK);
    expect(await namesOf(scheduler, { failing: true, state: 'finished' })).toEqual(['failed', 'paused']);
    expect(await scheduler.history('paused')).toMatchObject([{ outcome: 'missed', scheduledTime: new Date(time) }]);
    await scheduler.runNow('paused');
    await eventually(async () => expect(await namesOf(scheduler)).toEqual(['failed', 'off']));
  });

  test('after create with replace, the job is what was passed', async () => {
    const { scheduler, record } = setUp();
    const fifth = { handler: 'remind', policy: at('2999-01-05T09:00Z'), data: 1, replace: true };
    await scheduler.define('remind', record).create('job', fifth);
    const created = await scheduler.get('job');
    await scheduler.reschedule('job', at('2999-01-09T09:00Z'));
    await scheduler.update('job', { data: 2, timeout: '1m' });
    await scheduler.create('job', fifth);
    expect(await scheduler.get('job')).toEqual(created);
  });

  test('a finished job runs again when it is replaced with a new time, and not with the same', async () => {
    const { scheduler, record, runs } = setUp();
    const create = (time) =>
      scheduler.create('job', { handler: 'remind', policy: at(time), maxCount: 1, replace: true });
    await scheduler.define('remind', record).start();
    const first = +scheduler.now();
    await create(first);
    await becomes(scheduler, 'job', 'finished');
    await create(first);
    await dispatchedFor(scheduler, TICK);
    const second = +scheduler.now() + TICK;
    await create(second);
    await reaches(runs, 2);
    expect(runs.map(({ scheduledTime }) => +scheduledTime)).toEqual([first, second]);
  });

  test('a backfill from before the job was added is not repeated once history has dropped it', async () => {
    const { scheduler, record, runs } = setUp({ historyLimit: 3 });
    await scheduler.add('job', record, cron('0 * * * *', UTC), { maxCount: 1 }).start();
    const period = { ...hoursOf2020(5), wait: true };
    expect(await scheduler.backfill('job', period)).toBe(5);
    await expect(scheduler.backfill('job', period)).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /force: true/));
    expect((await scheduler.explain('job', runs[0].scheduledTime)).reason).toBe('forgotten');
    expect(await scheduler.backfill('job', { from: period.from - 2 * HOUR, until: period.from - HOUR })).toBe(2);
  });

  test('backfill refuses slots that history no longer covers, unless it is forced', async () => {
    const { scheduler, record, runs } = setUp({ historyLimit: 3 });
    await scheduler.add('job', record, every(10), { missed: 'all', maxCount: 8 }).start();
    await becomes(scheduler, 'job', 'finished');
    const period = { from: runs[0].scheduledTime, until: runs[7].scheduledTime, wait: true };
    await expect(scheduler.backfill('job', period)).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /force: true/));
    expect([await scheduler.backfill('job', { ...period, from: runs[5].scheduledTime }), runs.length]).toEqual([0, 8]);
    expect([await scheduler.backfill('job', { ...period, force: true }), runs.length]).toEqual([5, 13]);
  });

  test.each(['once', 'skip', 'all'])(
    'a backfill of a job that waits for concurrency runs each slot once, under %s',
    async (missed) => {
      const { scheduler, record, runs } = setUp({ concurrency: 1 });
      const { handler, entered, open } = gate();
      await scheduler.add('other', handler, atOnce).start();
      await reaches(entered, 1);
      const slots = [300, 320, 340, 360].map((wait) => Math.ceil(Date.now() / 1000) * 1000 + wait);
      await scheduler.add('job', record, at(...slots), { missed, grace: 0 }).flush();
      await isPast(scheduler, slots[3]);
      await scheduler.backfill('job', { from: slots[0], until: slots[3] });
      open();
      await reaches(runs, 4);
      await dispatchedFor(scheduler, TICK);
      expect(runs.map(({ scheduledTime }) => +scheduledTime).sort()).toEqual(slots);
    },
  );

  describe.each([
    [
      'a job',
      (scheduler, handler, options) => scheduler.add('job', handler, cron('0 0 * * * * 2020,2999', UTC), options),
    ],
    [
      'a member',
      (scheduler, handler, options) =>
        scheduler.group('group', cron('0 0 * * * * 2020,2999', UTC)).add('job', handler, options),
    ],
  ])('a failing backfill of %s', (_, add) => {
    test.each(['pause', 'stopOnError'])('is held by %s until the job is resumed', async (way) => {
      const { scheduler, runs } = setUp();
      async function handler(run) {
        if (runs.push(+run.scheduledTime) > 1) return;
        if (way === 'pause') await scheduler.pause('job');
        fail();
      }
      add(scheduler, handler, { stopOnError: way === 'stopOnError' });
      await scheduler.start();
      expect(await scheduler.backfill('job', hoursOf2020(5))).toBe(5);
      await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['failed']));
      await dispatchedFor(scheduler, 2 * TICK);
      expect([runs.length, await stateOf(scheduler, 'job')]).toEqual([1, 'paused']);
      await scheduler.resume('job');
      await reaches(runs, 5);
      expect(runs).toEqual([0, 1, 2, 3, 4].map((hour) => Date.UTC(2020, 0, 1, hour)));
    });
  });

  test.each([
    ['an object with no constructor', () => Object.create(Object.create(null))],
    ['an object whose getters throw', () => new Proxy({}, { get: (_, key) => (key === 'then' ? undefined : fail()) })],
    ['undefined', () => undefined],
  ])('a handler that throws %s has one failed run', async (_, make) => {
    const { scheduler } = setUp();
    await scheduler.add('job', () => Promise.reject(make()), atOnce, { maxCount: 1 }).start();
    await becomes(scheduler, 'job', 'finished');
    expect(await scheduler.history('job')).toMatchObject([
      { outcome: 'failed', error: { message: expect.any(String) } },
    ]);
    expect(await namesOf(scheduler, { failing: true })).toEqual(['job']);
  });

  test.each(['a handler', 'a member', 'an error method'])('stop can be awaited in %s', async (place) => {
    const { scheduler } = setUp();
    const [other, log] = [gate(), []];
    scheduler.on('stop', () => log.push('stop'));
    async function stop() {
      await reaches(other.entered, 1);
      const stopping = scheduler.stop();
      other.open();
      await stopping;
      log.push(await outcomesOf(scheduler, 'other'));
    }
    if (place === 'a member') scheduler.group('group', atOnce).add('job', stop);
    else scheduler.add('job', place === 'a handler' ? stop : { execute: () => fail(), error: stop }, atOnce);
    await scheduler.add('other', other.handler, atOnce).start();
    await reaches(log, 2);
    expect(log).toEqual([['succeeded'], 'stop']);
    expect(await outcomesOf(scheduler, 'job')).toEqual([place === 'an error method' ? 'failed' : 'succeeded']);
  });

  test('explain and backfill see the schedule inside a jitter', async () => {
    const { scheduler, record, runs } = setUp();
    scheduler.add('daily', record, jitter(daily('9:00', UTC), '30m'));
    await scheduler.add('quick', record, jitter(offBeat, 90), { maxCount: 1 }).start();
    await becomes(scheduler, 'quick', 'finished');
    const slot = offBeat.nextAfter(runs[0].scheduledTime - 100);
    expect((await scheduler.explain('quick', slot)).reason).toBe('ran');
    expect(await scheduler.backfill('quick', { from: slot, until: slot })).toBe(0);
    expect((await scheduler.explain('daily', '2999-01-01T09:00Z')).reason).toBe('pending');
    expect(await scheduler.backfill('daily', { ...hoursOf2020(48), wait: true })).toBe(2);
    expect(runs.at(-1).id).toBe('daily@2020-01-02T09:00:00.000Z');
  });
}
