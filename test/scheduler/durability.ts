// What every backend with a store must do across restarts, and with several schedulers at once.
import {
  at,
  businessDays,
  cron,
  daily,
  definePolicy,
  defineSchedule,
  every,
  rrule,
  TimerTriggerPolicy,
} from 'tickwright';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf, stateOf, watchedScheduler } from '../support/schedulers.js';
import { UTC } from '../support/time.js';
import { sharedApplicationConformance } from './applications.js';
import { deployConformance } from './deploys.js';
import { sharedHealthConformance } from './health.js';
import {
  atOnce,
  becomes,
  counting,
  dispatchedFor,
  isPast,
  never,
  often,
  reaches,
  TICK,
  untilAborted,
} from './real-time.js';
import { sharedLimitConformance } from './sharing.js';

const multiplesOf = definePolicy('multiplesOf', ({ step }) => defineSchedule((time) => every(step).nextAfter(time)));

export function durabilityConformance(newStore) {
  /** Gives a function that makes schedulers on one store, as successive or simultaneous processes would. */
  function processes() {
    const backend = newStore();
    return (options) => watchedScheduler({ backend: backend(), ...options });
  }

  deployConformance(processes);
  sharedApplicationConformance(processes);
  sharedHealthConformance(processes);
  sharedLimitConformance(processes);

  /** Declares a job in a process of its own, and gives what is then stored. */
  async function deploy(newProcess, policy, options, act = () => {}) {
    const { scheduler } = newProcess();
    await act(scheduler.add('job', fail, policy, options));
    const job = await scheduler.get('job');
    await scheduler.stop();
    return job;
  }

  test.each([
    ['once', 1],
    ['skip', 0],
    ['all', 3],
  ])('slots that pass while every process is down are dealt with as %s says', async (missed, count) => {
    const newProcess = processes();
    const from = Date.now() + 1200;
    const slots = defineSchedule((time) => [from, from + 1, from + 2].find((slot) => slot > time) ?? null);
    await deploy(newProcess, slots, { missed, grace: 50 });
    const { scheduler, record, runs } = newProcess();
    await isPast(scheduler, from + 100);
    await scheduler.add('job', record, slots, { missed, grace: 50 }).start();
    await eventually(async () =>
      expect((await scheduler.history('job')).reduce((sum, entry) => sum + (entry.count ?? 1), 0)).toBe(3),
    );
    expect(runs.map((run) => run.scheduledTime - from)).toEqual([0, 1, 2].slice(3 - count));
    expect((await scheduler.explain('job', from + (from % 1000 === 0 ? 1 : 0))).reason).toBe(
      count === 3 ? 'ran' : 'down',
    );
  });

  test('a job with a large policy gets its data afresh for each run', async () => {
    const { scheduler } = processes()();
    const [seen, instants] = [[], Array.from({ length: 1000 }, (_, index) => Date.UTC(2999, 0, index))];
    await scheduler.add('job', ({ data }) => seen.push(data.count++), at(...instants), { data: { count: 0 } }).start();
    for (let run = 0; run < 2; run++) await scheduler.runNow('job', { wait: true });
    expect(seen).toEqual([0, 0]);
  });

  test('an RRULE is stored, and another process backfills it', async () => {
    const newProcess = processes();
    const policy = rrule('DTSTART;TZID=America/New_York:20260306T023000\nRRULE:FREQ=DAILY\nEXDATE:20260307T023000');
    await newProcess().scheduler.create('job', { handler: 'record', policy });
    const { scheduler, record, runs } = newProcess();
    await scheduler.define('record', record).start();
    await scheduler.backfill('job', { from: '2026-03-01', until: '2026-03-08 12:00', wait: true });
    expect(runs.map((run) => run.scheduledTime.toISOString())).toEqual([
      '2026-03-06T07:30:00.000Z',
      '2026-03-08T07:00:00.000Z',
    ]);
  });

  test('a timer keeps its place through restarts, and maxCount its count', async () => {
    const newProcess = processes();
    const policy = new TimerTriggerPolicy(600, TICK);
    const { nextTriggerTime } = await deploy(newProcess, policy, { maxCount: 3 });
    const slots = [];
    for (let isFinished = false; !isFinished;) {
      const { scheduler } = newProcess();
      await scheduler.add('job', (run) => slots.push(run.scheduledTime), policy, { maxCount: 3 }).start();
      await dispatchedFor(scheduler, TICK);
      isFinished = (await stateOf(scheduler, 'job')) === 'finished';
      await scheduler.stop();
    }
    expect([slots[0], slots.length]).toEqual([nextTriggerTime, 3]);
  });

  test('a retry that was pending at a stop is resumed', async () => {
    const newProcess = processes();
    const [first, second] = [newProcess(), newProcess()];
    const options = { retry: { attempts: 2, delay: 400 } };
    await first.scheduler
      .add('job', (run) => (first.record(run), void first.scheduler.stop(), fail()), atOnce, options)
      .start();
    await reaches(first.runs, 1);
    await first.scheduler.stop();
    await second.scheduler.add('job', second.record, atOnce, options).start();
    await eventually(async () =>
      expect(await second.scheduler.history('job')).toMatchObject([{ outcome: 'succeeded', attempts: 2 }]),
    );
    expect(second.runs).toMatchObject([{ attempt: 2, id: first.runs[0].id }]);
  });

  test('edits outlast restarts until the code changes the same thing, and a pause outlasts that too', async () => {
    const newProcess = processes();
    const [nine, ten, noon] = [9, 10, 12].map((hour) => cron(`0 0 ${hour} 1 1 * 2999`, UTC));
    const edited = await deploy(newProcess, nine, { data: 'a', timeout: '1m' }, async (scheduler) => {
      await scheduler.reschedule('job', noon);
      await scheduler.update('job', { data: 'edited', timeout: '9m' });
      await scheduler.pause('job');
    });
    expect(await deploy(newProcess, nine, { data: 'a', timeout: '1m' })).toEqual(edited);
    expect(await deploy(newProcess, nine, { data: 'b', timeout: '1m', maxCount: 5 })).toMatchObject({
      policy: noon.toJSON(),
      data: 'b',
      options: { timeout: '9m', maxCount: 5 },
    });
    expect(await deploy(newProcess, ten, { data: 'b' })).toMatchObject({
      policy: ten.toJSON(),
      state: 'paused',
      options: {},
    });
  });

  test.each([
    ['built-in', (step) => every(step)],
    ['own', (step) => defineSchedule((time) => every(step).nextAfter(time))],
  ])('a changed %s policy applies from now, after a run for the slots that were due', async (_, policyFor) => {
    const newProcess = processes();
    await deploy(newProcess, policyFor(10));
    const { scheduler, record, runs } = newProcess();
    await isPast(scheduler, Date.now() + 50);
    const startedAt = Date.now();
    await scheduler.add('job', record, policyFor(777), { maxCount: 2 }).start();
    await becomes(scheduler, 'job', 'finished');
    expect(runs.map(({ scheduledTime }, index) => scheduledTime % [10, 777][index])).toEqual([0, 0]);
    expect(+runs[1].scheduledTime).toBeGreaterThan(startedAt);
    expect(await scheduler.history('job')).toMatchObject([
      { outcome: 'succeeded' },
      { outcome: 'succeeded' },
      { outcome: 'missed', reason: 'change' },
    ]);
  });

  test("a process that only manages a job drops none of its history, whatever that process's limit", async () => {
    const newProcess = processes();
    const { scheduler, record } = newProcess({ historyLimit: 50 });
    await scheduler.add('job', record, every(10), { missed: 'all' }).start();
    await eventually(async () => expect((await scheduler.history('job')).length).toBeGreaterThan(5));
    await scheduler.stop();
    const { scheduler: manager } = newProcess({ historyLimit: 2 });
    const before = await manager.history('job');
    await isPast(manager, (await manager.get('job')).nextTriggerTime ?? +manager.now() + 10);
    await manager.pause('job');
    const after = await manager.history('job');
    expect([after[0].outcome, after.slice(-before.length)]).toEqual(['missed', before]);
  });

  test('a lower revision never overwrites a higher', async () => {
    const newProcess = processes();
    const newer = await deploy(newProcess, never, { revision: 2, data: 'new' });
    expect(await deploy(newProcess, often, { revision: 1, data: 'old' })).toEqual(newer);
    expect(await deploy(newProcess, often, { revision: 3 })).toMatchObject({ policy: often.toJSON(), revision: 3 });
  });

  test('a stored job with no handler here is listed, kept and not run, until one is defined', async () => {
    const newProcess = processes();
    const first = newProcess();
    await first.scheduler.create('made', {
      handler: 'send',
      policy: multiplesOf({ step: TICK }),
      maxCount: 1,
      data: { id: 7 },
    });
    await first.scheduler.add('coded', fail, often).flush();
    await first.scheduler.stop();
    const { scheduler, record, runs } = newProcess();
    await scheduler.start();
    await dispatchedFor(scheduler, 3 * TICK);
    expect((await scheduler.list()).jobs).toMatchObject([
      { name: 'coded', hasHandler: false, triggerCount: 0 },
      { name: 'made', hasHandler: false, triggerCount: 0, policy: { custom: 'multiplesOf', options: { step: TICK } } },
    ]);
    scheduler.define('send', record);
    await reaches(runs, 1);
    expect([runs[0].data, runs[0].scheduledTime % TICK]).toEqual([{ id: 7 }, 0]);
  });

  test('a second scheduler that joins mid-run neither doubles the job nor moves it', async () => {
    const newProcess = processes();
    const { handler, entered, open } = gate();
    const [first, second] = [newProcess(), newProcess()];
    const options = { missed: 'all', maxCount: 8 };
    await first.scheduler.add('job', handler, often, options).start();
    await reaches(entered, 1);
    await second.scheduler.add('job', handler, often, options).start();
    await dispatchedFor(second.scheduler, 2 * TICK);
    expect(entered).toHaveLength(1);
    const stopping = first.scheduler.stop();
    open();
    await stopping;
    await becomes(second.scheduler, 'job', 'finished');
    expect(entered.map((run) => (run.scheduledTime - entered[0].scheduledTime) / TICK)).toEqual([
      0, 1, 2, 3, 4, 5, 6, 7,
    ]);
  });

  test('a job keeps its history as it moves into a group, to another, and out', async () => {
    const newProcess = processes();
    const ids = [];
    for (const group of [null, 'first', 'second', null]) {
      const { scheduler, record, runs } = newProcess();
      if (group) scheduler.group(group, never).add('job', record);
      else scheduler.add('job', record, never);
      await scheduler.start();
      await scheduler.runNow('job', { wait: true });
      ids.unshift(runs[0].id);
      expect((await scheduler.history('job')).map(({ id }) => id)).toEqual(ids);
      await scheduler.stop();
    }
  });

  test('edits made at once from schedulers that are not started all apply', async () => {
    const newProcess = processes();
    const { scheduler, record, runs } = newProcess();
    await scheduler.add('job', record, never).start();
    const others = Array.from({ length: 3 }, () => newProcess().scheduler);
    await Promise.all([
      others[0].update('job', { data: 'new' }),
      others[1].update('job', { maxCount: 7 }),
      others[2].pause('job'),
      ...others.map((other) => other.runNow('job')),
    ]);
    await reaches(runs, 3);
    expect(await scheduler.get('job')).toMatchObject({ data: 'new', options: { maxCount: 7 }, state: 'paused' });
    await others[0].remove('job');
    expect(await scheduler.get('job')).toBeNull();
  });

  test('a stream of edits to busy jobs doubles no run', async () => {
    const newProcess = processes();
    const names = [...'abcdefgh'];
    const ids = [];
    const schedulers = [newProcess().scheduler, newProcess().scheduler];
    for (const scheduler of schedulers) {
      for (const name of names) scheduler.add(name, (run) => ids.push(run.id), new TimerTriggerPolicy(5));
      await scheduler.start();
    }
    for (let data = 0; data < 20; data++) await Promise.all(names.map((name) => schedulers[1].update(name, { data })));
    await reaches(ids, 50);
    await Promise.all(schedulers.map((scheduler) => scheduler.stop()));
    const outcomes = await Promise.all(names.map((name) => outcomesOf(schedulers[0], name)));
    expect([new Set(ids).size, new Set(outcomes.flat())]).toEqual([ids.length, new Set(['succeeded'])]);
  });

  test.each([
    ['a schedule', (options) => daily('9:00', options)],
    ['a wrapped schedule', (options) => businessDays(daily('9:00', options))],
  ])('%s with no timeZone stays in the zone that it was first stored in', async (_, policyFor) => {
    const newProcess = processes();
    onTestFinished(() => void vi.unstubAllEnvs());
    const deployIn = (zone, options) => (vi.stubEnv('TZ', zone), deploy(newProcess, policyFor(options)));
    const first = await deployIn('Asia/Tokyo');
    expect(await deployIn('America/Denver')).toEqual(first);
    expect(first.policy.timeZone).toBe('Asia/Tokyo');
    expect((await deployIn('America/Denver', { timeZone: 'America/Denver' })).policy.timeZone).toBe('America/Denver');
  });

  test("a signal takes a job's code out of the process, and leaves what is stored", async () => {
    const newProcess = processes();
    const { scheduler, record, runs } = newProcess();
    const shutdown = new AbortController();
    const { signal } = shutdown;
    scheduler.add('job', record, never, { signal }).group('group', never, { signal }).add('member', record);
    await scheduler.start();
    await scheduler.pause('job');
    shutdown.abort();
    await scheduler.runNow('job');
    await dispatchedFor(scheduler, TICK);
    await scheduler.stop();
    expect([runs, (await scheduler.list()).jobs]).toMatchObject([
      [],
      [{ members: ['member'] }, { name: 'job', state: 'paused', hasHandler: false }, { name: 'member' }],
    ]);
    expect((await deploy(newProcess, never)).state).toBe('paused');
  });

  test('replicas that start within grace share one slot from runOnStart, and a later start gives another', async () => {
    const newProcess = processes();
    const slots = [];
    const start = async (grace) => {
      const { scheduler } = newProcess();
      await scheduler.add('job', (run) => slots.push(run.id), never, { runOnStart: true, grace }).start();
      await dispatchedFor(scheduler, TICK);
    };
    await Promise.all([start('1m'), start('1m')]);
    await start('1m');
    expect(slots).toHaveLength(1);
    await start(1);
    await reaches(slots, 2);
  });

  test('cancel, limit and overlap hold across schedulers', async () => {
    const newProcess = processes();
    const [{ scheduler: manager }, ...workers] = [
      newProcess(),
      newProcess({ concurrency: 3 }),
      newProcess({ concurrency: 3 }),
    ];
    const [limited, overlapping] = [counting(20), counting(4 * TICK)];
    for (const { scheduler } of workers) {
      scheduler.define('limited', limited.handler).add('stuck', untilAborted, atOnce);
      await scheduler.add('overlapping', overlapping.handler, often, { overlap: { allow: 2 }, maxCount: 5 }).start();
    }
    const limit = { key: 'api', concurrency: 2 };
    await manager.createMany([...'abcdefgh'].map((name) => ({ name, handler: 'limited', policy: atOnce, limit })));
    await becomes(manager, 'stuck', 'running');
    await manager.cancel('stuck');
    await Promise.all([reaches(limited.counts, 8), reaches(overlapping.counts, 5)]);
    expect([Math.max(...limited.counts) <= 2, Math.max(...overlapping.counts)]).toEqual([true, 2]);
    await eventually(async () => expect(await outcomesOf(manager, 'stuck')).toEqual(['cancelled']));
  });

  test('a job that this process could not run is taken up once it is replaced by one that it can', async () => {
    const newProcess = processes();
    await deploy(newProcess, often);
    const { scheduler, record, runs } = newProcess();
    await scheduler.define('record', record).start();
    await dispatchedFor(scheduler, 2 * TICK);
    await scheduler.create('job', { handler: 'record', policy: atOnce, replace: true });
    await reaches(runs, 1);
  });

  test('a group whose code is taken away part-way is finished by another process', async () => {
    const newProcess = processes();
    const [first, second, shutdown] = [newProcess(), newProcess(), new AbortController()];
    first.scheduler
      .group('group', atOnce, { signal: shutdown.signal })
      .add('a', () => shutdown.abort())
      .add('b', first.record);
    await first.scheduler.start();
    await eventually(async () => expect(await outcomesOf(first.scheduler, 'a')).toEqual(['succeeded']));
    await first.scheduler.stop();
    second.scheduler.group('group', atOnce).add('a', second.record).add('b', second.record);
    await second.scheduler.start();
    await eventually(async () => expect(await outcomesOf(second.scheduler, 'group')).toEqual(['succeeded']));
    expect([first.runs, second.runs]).toMatchObject([[], [{ name: 'b' }]]);
  });

  test('what a handler does to run.data is not stored', async () => {
    const { scheduler } = processes()();
    await scheduler.add('job', ({ data }) => data.pop() && fail(), atOnce, { data: [1, 2], stopOnError: true }).start();
    await becomes(scheduler, 'job', 'paused');
    expect((await scheduler.get('job')).data).toEqual([1, 2]);
  });

  test('what a store cannot hold is refused when it is given', async () => {
    const { scheduler } = processes()();
    const circular = {};
    circular.self = circular;
    for (const data of [
      { when: new Date() },
      1n,
      new Map(),
      [undefined],
      NaN,
      { call() {} },
      circular,
      'x'.repeat(2e6),
    ]) {
      expect(() => scheduler.add('job', fail, never, { data })).toThrow(withCode('ERR_INVALID_ARGUMENT', /^data/));
    }
    expect(() => scheduler.add('job', fail, never, { unref: true })).toThrow(/only in memory/);
    await expect(scheduler.create('job', { handler: 'a', policy: defineSchedule((time) => time + 1) })).rejects.toThrow(
      /definePolicy/,
    );
    expect((await scheduler.list()).jobs).toEqual([]);
  });
}
