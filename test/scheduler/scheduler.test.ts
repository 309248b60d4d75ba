import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { at, cron, every, Scheduler, TimerTriggerPolicy } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { VirtualClock } from 'tickwright/testing';
import { describe, expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { runModule, scratchFolder } from '../support/processes.js';
import { outcomesOf, stateOf, virtualScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE, sinceStart, START, UTC } from '../support/time.js';

const hourly = cron('0 * * * *', UTC);
const on = (time) => `2027-01-01T${time}Z`;

test('a timer counts from start, and from add after that', async () => {
  const { scheduler, clock, record, runs } = virtualScheduler();
  scheduler.add('before', record, new TimerTriggerPolicy('1m'), { maxCount: 1 });
  await clock.advance('1h');
  await scheduler.start();
  await clock.advance('10s');
  scheduler.add('after', record, new TimerTriggerPolicy('1m'), { maxCount: 1 });
  await clock.advance('1h');
  expect(runs.map((run) => sinceStart(run.scheduledTime) - HOUR)).toEqual([60_000, 70_000]);
});

test('a wait for the concurrency limit costs no slot, even under skip', async () => {
  const { scheduler, clock, runs, missed } = virtualScheduler({ concurrency: 1 });
  for (const name of 'abc')
    scheduler.add(name, (run) => (runs.push([run.name, sinceStart(clock.now())]), clock.sleep('10m')), hourly, {
      missed: 'skip',
    });
  await scheduler.start();
  await clock.advance('65m');
  await scheduler.pause('b');
  await clock.advance('50m');
  expect([runs, missed]).toEqual([
    [
      ['a', HOUR],
      ['c', HOUR + 10 * MINUTE],
    ],
    [expect.objectContaining({ name: 'b', reason: 'paused' })],
  ]);
});

test('a pause ends the retrying of a job or of a group', async () => {
  const { scheduler, clock } = virtualScheduler();
  const retry = { attempts: 5, delay: '10m' };
  scheduler
    .add('job', () => fail(), hourly, { retry })
    .group('group', hourly)
    .add('member', () => fail(), { retry });
  await scheduler.start();
  await clock.advance('65m');
  await Promise.all([scheduler.pause('job'), scheduler.pause('group')]);
  for (const name of ['job', 'member'])
    expect(await scheduler.history(name)).toMatchObject([
      { outcome: 'failed', attempts: 1, error: { message: 'boom' } },
    ]);
  expect(clock.pendingTimers).toBe(0);
});

test('a group has one timer, and says when it is running', async () => {
  const { scheduler, clock, record } = virtualScheduler();
  scheduler
    .group('group', hourly)
    .add('a', record)
    .add('b', () => clock.sleep('10m'));
  await scheduler.start();
  expect(clock.pendingTimers).toBe(1);
  await clock.advance('65m');
  expect(await scheduler.get('group')).toMatchObject({
    running: true,
    lastTriggerTime: new Date(on('01:00')),
    lastEndTime: null,
  });
  expect([await stateOf(scheduler, 'a'), await stateOf(scheduler, 'b')]).toEqual(['scheduled', 'running']);
  const stopping = scheduler.stop();
  await clock.advance('5m');
  await stopping;
  expect([await outcomesOf(scheduler, 'group'), clock.pendingTimers]).toEqual([['succeeded'], 0]);
});

test('an async policy is asked again after a fault, and one that never answers holds nothing up', async () => {
  const { scheduler, clock, record, runs, errors } = virtualScheduler();
  let asked = 0;
  scheduler.add(
    'flaky',
    record,
    { calcNextTime: async (_, last) => (asked++ === 0 ? fail() : new Date(+last + 90_000)) },
    { maxCount: 1 },
  );
  await scheduler.add('mute', record, { calcNextTime: () => new Promise(() => {}) }).start();
  await scheduler.runNow('mute');
  await clock.advance('2m');
  expect([runs.map((run) => [run.name, sinceStart(run.scheduledTime)]), errors]).toEqual([
    [
      ['mute', 0],
      ['flaky', 90_000],
    ],
    [withCode('ERR_POLICY_FAULT')],
  ]);
  await scheduler.stop();
});

describe('explain', () => {
  test.each([
    ['job', '00:00', 'notAdded'],
    ['job', '01:00', 'ran'],
    ['job', '01:30', 'noSlot'],
    ['job', '02:00', 'stillRunning'],
    ['job', '03:00', 'paused'],
    ['job', '04:00', 'down'],
    ['job', '05:00', 'ran'],
    ['job', '06:00', 'noSlot'],
    ['job', '06:15', 'running'],
    ['job', '07:15', 'pending'],
    ['member', '01:00', 'ran'],
    ['member', '03:00', 'paused'],
    ['member', '04:00', 'down'],
    ['off', '01:00', 'disabled'],
    ['once', '02:00', 'finished'],
    ['timer', '01:10', 'ran'],
    ['timer', '01:11', 'noSlot'],
    ['timer', '04:30', 'down'],
  ])('%s at %s: %s', async (name, time, reason) => {
    const { scheduler, clock, record } = virtualScheduler();
    await clock.advance('10m');
    scheduler
      .add('job', (run) => sinceStart(run.scheduledTime) !== 5 * HOUR && clock.sleep('70m'), hourly)
      .add('once', record, hourly, { maxCount: 1 });
    scheduler
      .add('timer', record, new TimerTriggerPolicy('1h'))
      .group('group', hourly)
      .add('member', record)
      .add('off', record, { enabled: false });
    await scheduler.start();
    const at = (time) => clock.advance(Date.parse(on(time)) - clock.now());
    await at('02:30').then(() => Promise.all(['job', 'group'].map((name) => scheduler.pause(name))));
    await at('03:30').then(() => Promise.all(['job', 'group'].map((name) => scheduler.resume(name))));
    await scheduler.stop();
    await at('05:30').then(() => scheduler.start());
    await at('05:45').then(() => scheduler.reschedule('job', cron('15 * * * *', UTC)));
    await at('06:20');
    expect(await scheduler.explain(name, on(time))).toMatchObject({ reason, message: expect.stringMatching(/\.$/) });
  });

  test('does not blame an outage for a slot that came while an earlier one waited for concurrency', async () => {
    const { scheduler, clock } = virtualScheduler({ concurrency: 2 });
    for (const name of 'ab') scheduler.add(name, () => clock.sleep('100m'), cron('50 0 * * *', UTC));
    await scheduler.add('job', () => clock.sleep('5m'), hourly, { overlap: 'cancel', missed: 'skip' }).start();
    await clock.advance('160m');
    expect(await scheduler.explain('job', on('02:00'))).toMatchObject({
      reason: 'stillRunning',
      entry: { outcome: 'missed' },
    });
  });
});

describe('modules', () => {
  test('get their options, may add jobs, and are waited for', async () => {
    const log = [];
    const audit = {
      name: 'audit',
      options: { level: 'info' },
      async init(scheduler, options) {
        await Promise.resolve();
        scheduler.on('afterRun', (run, { outcome }) => log.push([options.level, run.name, outcome]));
        scheduler.add('own', () => {}, hourly);
      },
    };
    const { scheduler, clock } = virtualScheduler({ modules: [audit, { name: 'off', enabled: false, init: fail }] });
    await scheduler.start();
    await clock.advance('1h');
    expect(log).toEqual([['info', 'own', 'succeeded']]);
  });

  test('that fail make start reject', async () => {
    const { scheduler, clock } = virtualScheduler({ modules: [{ name: 'bad', init: async () => fail() }] });
    await expect(scheduler.add('job', fail, hourly).start()).rejects.toThrow('boom');
    expect(clock.pendingTimers).toBe(0);
  });
});

test('a failure that nobody listens for is logged, with the name kept as text', async () => {
  const { stdout, stderr, code } = await runModule(`
    import { Scheduler, TimerTriggerPolicy, every } from 'tickwright';
    const scheduler = new Scheduler().add('%s', () => { throw new Error('boom'); }, new TimerTriggerPolicy(1), { maxCount: 1 });
    await scheduler.add('quiet', () => {}, every('1h'), { unref: true }).start();`);
  expect([code, stdout, stderr]).toEqual([0, '', expect.stringMatching(/^tickwright: job "%s" failed: Error: boom/)]);
});

test('a failure that cannot be printed stops no other job, and a paused one-off keeps no process alive', async () => {
  const { stdout, stderr, code } = await runModule(`
    import { at, Scheduler, TimerTriggerPolicy } from 'tickwright';
    const unprintable = { [Symbol.for('nodejs.util.inspect.custom')]() { throw new Error('no'); } };
    const scheduler = new Scheduler().add('bad', () => { throw unprintable; }, new TimerTriggerPolicy(1), { maxCount: 1 });
    scheduler.add('good', () => console.log('ran'), new TimerTriggerPolicy(10), { maxCount: 2 });
    await scheduler.add('paused', () => {}, at('2999-01-01T00:00Z'), { enabled: false }).start();`);
  expect([code, stdout, stderr]).toEqual([0, 'ran\nran\n', expect.stringMatching(/"bad" failed.*cannot be printed/)]);
});

test('a signal removes its job', async () => {
  const { scheduler, clock, record } = virtualScheduler();
  const controller = new AbortController();
  await scheduler.add('job', record, hourly, { signal: controller.signal }).start();
  controller.abort();
  await clock.advance(0);
  expect([await scheduler.get('job'), clock.pendingTimers]).toEqual([null, 0]);
});

test('a stop overtakes a start, and a disabled scheduler runs nothing', async () => {
  for (const [options, act] of [
    [{}, (scheduler) => Promise.all([scheduler.start(), scheduler.stop()])],
    [{ enabled: false }, (scheduler) => scheduler.start()],
  ]) {
    const { scheduler, clock } = virtualScheduler(options);
    await act(scheduler.add('job', fail, hourly));
    expect([clock.pendingTimers, await stateOf(scheduler, 'job')]).toEqual([0, 'scheduled']);
  }
});

test.each([
  [() => new Scheduler({ concurrency: 0 }), /concurrency/],
  [() => new Scheduler({ backend: 'sqlite' }), /what sqlite\(\)/],
  [() => new Scheduler({ modules: [{ name: 'a' }] }), /modules\[0\].init/],
  [(s) => s.add('', fail, hourly), /non-empty/],
  [(s) => s.add('a\nb', fail, hourly), /control characters/],
  [(s) => s.add('a', hourly, fail), /handler must be/],
  [
    (s) =>
      s.add(
        'a',
        class {
          execute() {}
        },
        hourly,
      ),
    /an instance/,
  ],
  [(s) => s.add('a', fail, '@daily'), /Wrap it in cron/],
  [(s) => s.add('a', fail, hourly, { retries: 3 }), /no option "retries"/],
  [(s) => s.add('a', fail, hourly, { timeout: '5' }), /no unit/],
  [(s) => s.add('a', fail, hourly, { clock: {} }), /scheduler's clock/],
  [(s) => s.group('a', hourly, { retry: { attempts: 2 } }), /each member/],
  [(s) => s.group('a', hourly).add('b', fail, { missed: 'all' }), /the group/],
  [(s) => s.group('a', hourly).add('b', fail) && s.add('b', fail, hourly), /already/],
  [(s) => s.group('a', hourly).add('b', fail) && s.reschedule('b', hourly), /Reschedule "a"/],
  [(s) => s.define('send', fail).define('send', fail), /already a handler/],
  [(s) => s.define('send', fail).create('a', { handler: 'sned', policy: hourly }), /Did you mean "send"/],
  [(s) => s.define('send', fail).create('a', { handler: 'send', policy: at(0) }), /no time/],
  [(s) => s.add('a', fail, hourly).update('a', { policy: hourly }), /no option "policy"/],
  [(s) => s.add('a', fail, new TimerTriggerPolicy(1)).backfill('a', { from: 0, until: START }), /schedule/],
  [(s) => s.add('a', fail, every(1)).backfill('a', { from: 0, until: START }), /10,000/],
  [(s) => s.add('a', fail, new TimerTriggerPolicy(1), { overlap: { allow: 2 } }), /needs a schedule/],
  [(s) => s.add('a', fail, hourly, { overlap: 'cancel' }).reschedule('a', { timer: '1m' }), /needs a schedule/],
  [(s) => s.add('a', fail, new TimerTriggerPolicy(1)).update('a', { overlap: 'cancel' }), /needs a schedule/],
  [(s) => s.group('a', hourly, { overlap: { allow: 2 } }), /one pass at a time/],
  [(s) => s.add('a', fail, hourly, { limit: 5 }), /limit must be an object such as/],
  [(s) => s.add('a', fail, hourly, { limit: { key: '' } }), /limit.key/],
  [(s) => s.add('a', fail, hourly, { limit: { perTenant: 0 } }), /limit.perTenant must be a whole number/],
  [(s) => s.add('a', fail, hourly, { tenant: 42 }), /tenant must be a non-empty string/],
  [(s) => s.define('a', fail, { limit: { rate: { max: 0, per: '1s' } } }), /limit.rate.max must be a whole number/],
  [(s) => s.define('a', fail, { limit: { rate: { max: 1, per: 60 } } }), /limit.rate.per: 60 has no unit/],
  [(s) => s.define('a', fail, { limit: { rate: { max: 1, per: '60' } } }), /limit.rate.per: "60" has no unit/],
  [(s) => s.define('a', fail, { limit: { rate: { max: 1, per: '0s' } } }), /limit.rate.per/],
  [(s) => s.define('a', fail, { limit: { rate: { max: 1 } } }), /limit.rate.per/],
  [(s) => s.define('a', fail, { limit: { rate: 10 } }), /limit.rate must be an object such as/],
  [(s) => s.define('a', fail, { concurrency: 0 }), /concurrency must be a whole number/],
  [(s) => s.define('a', fail, { missed: 'all' }), /no option "missed"/],
  [(s) => s.add('a', fail, hourly).remove('a', { transaction: { query() {} } }), /Only the postgres/],
  [(s) => s.createMany({ name: 'a' }), /an array/],
  [(s) => s.list({ state: 'Ready' }), /"scheduled"/],
])('bad input %# is refused', async (act, message) => {
  await expect(async () => act(virtualScheduler().scheduler)).rejects.toMatchObject({
    code: expect.stringMatching(/^ERR_/),
    message: expect.stringMatching(message),
  });
});

describe('edits that race with runs', () => {
  test('backfill leaves out the slot in flight', async () => {
    const { scheduler, clock, runs } = virtualScheduler();
    await scheduler.add('job', (run) => (runs.push(run.id), clock.sleep('1m')), hourly).start();
    await clock.advance('1h');
    expect(await scheduler.backfill('job', { from: START - 14 * HOUR, until: START + HOUR })).toBe(15);
    await clock.advance('30m');
    expect([runs.length, new Set(runs).size]).toEqual([16, 16]);
  });

  test('a schedule given during a run counts from then', async () => {
    const { scheduler, clock, runs } = virtualScheduler();
    await scheduler.add('job', (run) => (runs.push(sinceStart(run.scheduledTime)), clock.sleep('10m')), hourly).start();
    await clock.advance('61m');
    await scheduler.reschedule('job', at(START + 65 * MINUTE));
    await clock.advance('1h');
    expect(runs).toEqual([HOUR, 65 * MINUTE]);
  });

  test('a mute policy holds no place under the limit, and hears every edit', async () => {
    const { scheduler, clock, record, runs } = virtualScheduler({ concurrency: 1 });
    const mute = { calcNextTime: (count) => (count === 0 ? new Date(START + HOUR + 1) : new Promise(() => {})) };
    await scheduler
      .add('other', () => clock.sleep('1m'), hourly)
      .add('mute', (run) => (record(run), clock.sleep('1m')), mute)
      .start();
    await clock.advance('61m30s');
    await scheduler.update('mute', { data: 1 });
    await clock.advance('1h');
    await scheduler.runNow('mute');
    expect([await outcomesOf(scheduler, 'other'), runs.length]).toEqual([['succeeded', 'succeeded'], 2]);
  });

  test('pausing a member that waits to retry lets its group go on', async () => {
    const { scheduler, clock, record, runs } = virtualScheduler();
    scheduler
      .group('group', hourly)
      .add('bad', () => fail(), { retry: { attempts: 2, delay: '1d' } })
      .add('good', record);
    await scheduler.start();
    await clock.advance('61m');
    await scheduler.pause('bad');
    expect(runs).toHaveLength(1);
  });

  test("a removed job's run does not pause the job that has its name now", async () => {
    const { scheduler, clock, record } = virtualScheduler();
    await scheduler.add('job', () => clock.sleep('10m').then(fail), hourly, { stopOnError: true }).start();
    await clock.advance('61m');
    await scheduler.remove('job');
    scheduler.add('job', record, hourly);
    await clock.advance('1h');
    expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']);
  });

  test("slots that wait for a removed job's run are not put down to an outage", async () => {
    const { scheduler, clock, record } = virtualScheduler();
    await scheduler.add('job', () => clock.sleep('10m'), hourly).start();
    await clock.advance('61m');
    await scheduler.remove('job');
    scheduler.add('job', record, cron('2 * * * *', UTC), { missed: 'skip' });
    await clock.advance('2m');
    await scheduler.reschedule('job', cron('30 9 * * * *', UTC));
    await clock.advance('10m');
    expect(await scheduler.history('job')).toMatchObject([
      { outcome: 'succeeded', late: 'overlap' },
      { outcome: 'missed', reason: 'overlap' },
    ]);
  });

  test.each(['abort', 'remove'])('a job added straight after an %s stays', async (way) => {
    const { scheduler, clock, record, runs } = virtualScheduler();
    const controller = new AbortController();
    await scheduler.add('job', fail, hourly, { signal: controller.signal }).start();
    const removing = way === 'abort' ? controller.abort() : scheduler.remove('job');
    scheduler.add('job', record, hourly, { replace: true });
    await removing;
    await clock.advance('1h');
    expect(runs).toHaveLength(1);
  });

  test('a pause calls off the rerun of an interrupted run', async () => {
    const { scheduler, clock, runs } = virtualScheduler();
    await scheduler.add('job', (run) => new Promise(() => runs.push(run)), hourly).start();
    await clock.advance('1h');
    await scheduler.stop({ timeout: 0 });
    await scheduler.pause('job');
    await scheduler.start();
    await clock.advance('1h');
    expect([runs.length, await scheduler.get('job')]).toMatchObject([1, { running: false }]);
  });
});

test('replace keeps the order of members and the place of a created timer, and takes the new data', async () => {
  const { scheduler, clock, record, runs } = virtualScheduler();
  const data = new Map();
  scheduler.define('record', record).group('group', hourly).add('a', fail, { data: new Map() }).add('b', record);
  await scheduler.start();
  scheduler.group('group', hourly, { replace: true }).add('a', record, { replace: true, data });
  for (let turn = 0; turn < 2; turn++) {
    await scheduler.create('made', { handler: 'record', policy: { timer: '70m' }, replace: true });
    await clock.advance('40m');
  }
  expect([runs.map(({ name }) => name), runs[0].data === data]).toEqual([['a', 'b', 'made'], true]);
});

test('explain finds a run in the minute in which its job was added', async () => {
  const { scheduler, clock, record } = virtualScheduler();
  await clock.advance('10s');
  await scheduler.add('job', record, every('20s')).start();
  await clock.advance('1m');
  expect((await scheduler.explain('job', START)).reason).toBe('ran');
});

test('a slot that a backfill has yet to reach is pending', async () => {
  const { scheduler, record } = virtualScheduler();
  await scheduler.add('job', record, cron('0 * * * *', { timeZone: 'UTC' })).pause('job');
  await scheduler.backfill('job', { from: '2020-01-01T00:00Z', until: '2020-01-01T05:00Z' });
  const reasonAt = async (time) => (await scheduler.explain('job', `2020-01-01T${time}Z`)).reason;
  expect(await Promise.all(['03:00', '03:30', '06:00'].map(reasonAt))).toEqual(['pending', 'notAdded', 'notAdded']);
});

test('lastSuccessfulSlot forgets a slot that ran while the clock was a year ahead', async () => {
  const { scheduler, clock, record, runs } = virtualScheduler();
  await scheduler.add('job', record, cron('0 * * * *', { timeZone: 'UTC' })).start();
  for (const days of [365, -365]) {
    clock.jump(days * 86_400_000);
    await clock.advance('3h');
  }
  expect(runs.filter((run) => run.lastSuccessfulSlot > run.scheduledTime)).toEqual([]);
  expect(runs.at(-1).lastSuccessfulSlot).toEqual(runs.at(-2).scheduledTime);
});

test("a run's id holds its slot as toISOString writes it", async () => {
  const slots = [-1001, -1000, -999, -1, 0, 1, 10, 100, 999, 1000, 1005];
  const { scheduler, clock, record, runs } = virtualScheduler({ clock: new VirtualClock(-2000) });
  await scheduler.add('job', record, at(...slots)).start();
  await clock.advance('1m');
  expect(runs.map(({ id }) => id)).toEqual(slots.map((slot) => `job@${new Date(slot).toISOString()}`));
});

describe.each([
  ['in memory', () => undefined],
  ['on SQLite', () => sqlite(join(scratchFolder(), 'jobs.db'))],
])('%s', (_, newBackend) => {
  test('a wait behind the jobs of earlier claims costs no slot, even under skip', async () => {
    const { scheduler, clock, runs, missed } = virtualScheduler({ backend: newBackend() });
    const jobs = Array.from({ length: 1200 }, (_, index) => ({ name: `${index}`, handler: 'work', missed: 'skip' }));
    // The first handler blocks the process for longer than the grace.
    scheduler.define('work', (run) => runs.push(run) === 1 && clock.jump(5 * MINUTE));
    await scheduler.createMany(jobs.map((job) => ({ ...job, policy: { at: on('01:00') } })));
    await scheduler.start();
    await clock.advance('2h');
    expect([runs.length, missed]).toEqual([1200, []]);
    expect(await scheduler.history(runs.at(-1).name)).toMatchObject([{ late: 'concurrency' }]);
  });

  test('every slot that passed while the scheduler was down says so, and one that came during the catch-up does not', async () => {
    const { scheduler, clock } = virtualScheduler({ backend: newBackend() });
    await scheduler.add('job', () => clock.sleep('15m'), hourly, { missed: 'all' }).start();
    await scheduler.stop();
    await clock.advance('280m');
    await scheduler.start();
    await clock.advance('170m');
    const lateness = (await scheduler.history('job')).map(({ late }) => late).reverse();
    expect(lateness).toEqual(['down', 'down', 'down', 'down', 'overlap', undefined, undefined]);
  });

  test('a listener that is added after an attempt has ended is told what the handler was', async () => {
    const { scheduler, clock } = virtualScheduler({ backend: newBackend(), logger: undefined });
    const seen = [];
    const note = (run) => void seen.push({ ...run });
    const listenSoon = () => queueMicrotask(() => scheduler.on('afterRun', note));
    await scheduler.add('job', (run) => (note(run), listenSoon()), hourly).start();
    await clock.advance('1h');
    expect(seen).toEqual([seen[0], seen[0]]);
  });
});

test('a clock that waits for the scheduler makes 30 days of runs that do real I/O', async () => {
  const { scheduler, clock, runs } = virtualScheduler();
  await scheduler.add('job', async (run) => runs.push(await stat('.').then(() => run)), every('1d')).start();
  await clock.advance('30d', { waitFor: scheduler });
  expect(runs).toHaveLength(30);
});

test('stats has a row for each step, and keeps 8 days whatever history drops', async () => {
  const { scheduler, clock } = virtualScheduler({ historyLimit: 1 });
  await scheduler.add('job', () => clock.sleep('1m'), every('6h', { from: HOUR })).start();
  for (let day = 0; day < 10; day++) await clock.advance('1d').then(() => scheduler.stats());
  const rows = await scheduler.stats({ from: START, step: '1d' });
  expect(rows.map(({ time }) => (time - START) / (24 * HOUR))).toEqual([2, 3, 4, 5, 6, 7, 8, 9]);
  expect(rows[0]).toMatchObject({ handler: null, counts: { succeeded: 4 }, duration: 4 * MINUTE });
});

test('retention keeps a job that is paused after it has finished, until it is resumed', async () => {
  const { scheduler, clock, record } = virtualScheduler({ retention: '1h' });
  await scheduler.define('act', record).start();
  await scheduler.create('job', { handler: 'act', policy: at(START + MINUTE) });
  await clock.advance('5m');
  await scheduler.pause('job');
  await clock.advance('2h');
  expect(await scheduler.get('job')).toMatchObject({ state: 'paused', isOneOff: true });
  await scheduler.resume('job');
  await clock.advance('1h');
  expect(await scheduler.get('job')).toBeNull();
});

test('a missing handler is found even if a worker has too many jobs in its code to list them', async () => {
  const path = join(scratchFolder(), 'jobs.db');
  const { scheduler: worker, clock, record } = virtualScheduler({ backend: sqlite(path) });
  for (let index = 0; index <= 10_000; index++) worker.add(`job-${index}`, record, null);
  await worker.start();
  const { scheduler } = virtualScheduler({ backend: sqlite(path), clock });
  await scheduler.create('orphan', { handler: 'gone', policy: hourly });
  expect((await scheduler.list({ noHandler: true })).jobs).toMatchObject([{ name: 'orphan' }]);
});
