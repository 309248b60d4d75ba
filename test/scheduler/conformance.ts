// What every backend must do. It runs in real time, since a backend's waking need not go through a clock of ours.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  at,
  backoff,
  between,
  businessDays,
  cron,
  defineSchedule,
  every,
  except,
  jitter,
  spread,
  TimerTriggerPolicy,
  union,
} from 'tickwright';
import { expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf, stateOf, watchedScheduler } from '../support/schedulers.js';
import { HOUR, UTC } from '../support/time.js';
import { accountingConformance } from './accounting.js';
import { applicationConformance } from './applications.js';
import { editConformance } from './edits.js';
import { featureConformance } from './features.js';
import { healthConformance } from './health.js';
import { atOnce, becomes, counting, dispatchedFor, isPast, never, often, reaches, TICK } from './real-time.js';
import { sharingConformance } from './sharing.js';

export { atOnce, becomes, never, often, reaches, TICK };

/** @param newStore - Gives a function that makes backends on one fresh store. */
export function backendConformance(newStore) {
  const setUp = (options) => watchedScheduler({ backend: newStore()(), ...options });

  accountingConformance(setUp);
  applicationConformance(setUp);
  editConformance(setUp);
  featureConformance(setUp);
  healthConformance(setUp);
  sharingConformance(setUp);

  test('a job runs each slot once, never early, up to its maxCount', async () => {
    const { scheduler, runs, errors } = setUp();
    const events = [];
    for (const event of ['start', 'beforeRun', 'afterRun', 'stop']) scheduler.on(event, () => events.push(event));
    scheduler.add('reminder:42', (run) => runs.push({ ...run, now: Date.now() }), often, {
      maxCount: 3,
      missed: 'all',
      data: { to: ['é', 1, null] },
    });
    await scheduler.start();
    await becomes(scheduler, 'reminder:42', 'finished');
    const history = await scheduler.history('reminder:42');
    expect(await scheduler.get('reminder:42')).toMatchObject({
      triggerCount: 3,
      policy: { every: '60ms' },
      nextTriggerTime: null,
      lastSuccessTime: history[0].endTime,
    });
    await scheduler.stop();

    expect(runs.map((run) => run.scheduledTime - runs[0].scheduledTime)).toEqual([0, TICK, 2 * TICK]);
    expect(runs.filter((run) => run.now < run.scheduledTime)).toEqual([]);
    expect(runs[2]).toMatchObject({ name: 'reminder:42', attempt: 1, id: history[0].id, data: { to: ['é', 1, null] } });
    expect(history[0]).toMatchObject({
      outcome: 'succeeded',
      attempts: 1,
      error: null,
      scheduledTime: runs[2].scheduledTime,
    });
    expect([events.join(' '), errors]).toEqual([`start ${'beforeRun afterRun '.repeat(3)}stop`, []]);
  });

  test('every kind of policy works', async () => {
    const { scheduler, record, runs, errors } = setUp();
    const soon = (_, last) => new Date(+last + TICK);
    const policies = [
      new TimerTriggerPolicy(TICK),
      backoff({ initial: TICK }),
      cron('* * * * * *', UTC),
      jitter(often, TICK),
      between(spread(except(union(often, never), every(2 * TICK)), TICK, 'key'), { from: 0 }),
      businessDays(often, { weekend: [] }),
      defineSchedule((time) => often.nextAfter(time)),
      { calcNextTime: soon },
      { calcNextTime: async (...args) => soon(...args) },
    ];
    await scheduler.start();
    policies.forEach((policy, index) => scheduler.add(`${index}`, record, policy, { maxCount: 2 }));
    for (const index of policies.keys()) await becomes(scheduler, `${index}`, 'finished');
    expect([runs.length, errors]).toEqual([2 * policies.length, []]);
  });

  test('a policy with no time, or at fault, is reported and stops nothing else', async () => {
    const { scheduler, record, runs, errors } = setUp();
    scheduler
      .add('past', record, at(0))
      .add('broken', record, { calcNextTime: () => fail() })
      .add('sound', record, atOnce);
    await scheduler.start();
    await Promise.all([reaches(runs, 1), reaches(errors, 2)]);
    expect(errors.toSorted((a, b) => a.code.localeCompare(b.code))).toEqual([
      withCode('ERR_POLICY_EXHAUSTED', /"past"/),
      withCode('ERR_POLICY_FAULT', /"broken".*boom/),
    ]);
    expect([await stateOf(scheduler, 'past'), await stateOf(scheduler, 'broken')]).toEqual(['finished', 'faulted']);
  });

  test('attempts share an id and make one run, which a timeout can fail', async () => {
    const { scheduler, runs, errors } = setUp();
    const told = [];
    const handler = {
      execute: (run) => (runs.push(run), run.attempt < 3 ? fail() : new Promise(() => {})),
      error: (cause, run) => told.push([cause.code, run.attempt]),
    };
    await scheduler.add('job', handler, atOnce, { retry: { attempts: 3, delay: 20 }, timeout: TICK }).start();
    await reaches(errors, 1);
    expect([runs.map((run) => run.attempt), new Set(runs.map((run) => run.id)).size, runs[2].signal.aborted]).toEqual([
      [1, 2, 3],
      1,
      true,
    ]);
    expect(told).toEqual([['ERR_RUN_TIMEOUT', 3]]);
    expect(await scheduler.history('job')).toMatchObject([
      { outcome: 'timedOut', attempts: 3, error: { code: 'ERR_RUN_TIMEOUT' } },
    ]);
    expect(await scheduler.get('job')).toMatchObject({
      triggerCount: 1,
      consecutiveFailures: 1,
      lastError: { name: 'RunTimeoutError' },
    });
  });

  test('a job never overlaps itself, and the slots that pass are one stretch on record', async () => {
    const { scheduler, missed } = setUp();
    const { handler, entered, open } = gate();
    await scheduler.add('job', handler, often, { maxCount: 2 }).start();
    await reaches(entered, 1);
    await dispatchedFor(scheduler, 4 * TICK);
    expect([entered.length, await stateOf(scheduler, 'job')]).toEqual([1, 'running']);
    open();
    await becomes(scheduler, 'job', 'finished');
    const stretch = (await scheduler.history('job')).find(({ reason }) => reason === 'overlap');
    expect(stretch).toMatchObject({
      outcome: 'missed',
      scheduledTime: new Date(+entered[0].scheduledTime + TICK),
      count: (stretch.until - entered[0].scheduledTime) / TICK,
    });
    expect(missed).toContainEqual({
      name: 'job',
      from: stretch.scheduledTime,
      until: stretch.until,
      count: stretch.count,
      reason: 'overlap',
    });
    expect((await scheduler.explain('job', stretch.until)).reason).toBe('stillRunning');
    expect((await scheduler.explain('job', entered[0].scheduledTime)).reason).toBe('ran');
  });

  test('a pause made during a run holds, and resume does not catch up', async () => {
    const { scheduler } = setUp();
    const { handler, entered, open } = gate();
    await scheduler.add('job', handler, often, { missed: 'all' }).start();
    await reaches(entered, 1);
    await scheduler.pause('job');
    const firstSlotPaused = often.nextAfter(Date.now());
    expect(await scheduler.get('job')).toMatchObject({ state: 'paused', running: true, nextTriggerTime: null });
    await dispatchedFor(scheduler, 5 * TICK);
    open();
    await scheduler.reschedule('job', every(TICK, { from: 7 }));
    await dispatchedFor(scheduler, 3 * TICK);
    expect(entered).toHaveLength(1);
    const resumedAt = Date.now();
    await scheduler.resume('job');
    await reaches(entered, 2);
    expect([entered[1].scheduledTime > resumedAt, entered[1].scheduledTime % TICK]).toEqual([true, 7]);
    expect((await scheduler.explain('job', firstSlotPaused)).reason).toBe('paused');
  });

  test('update and reschedule reach a job that is waiting', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.add('job', record, never, { data: 1, timeout: '1h' }).start();
    await scheduler.update('job', { data: 2, maxCount: 1, timeout: null });
    await scheduler.reschedule('job', { every: `${TICK}ms` });
    await becomes(scheduler, 'job', 'finished');
    expect([runs.map((run) => run.data), (await scheduler.get('job')).options]).toEqual([[2], { maxCount: 1 }]);
    await scheduler.update('job', { maxCount: 2 });
    await reaches(runs, 2);
  });

  test('stopOnError pauses the job', async () => {
    const { scheduler } = setUp();
    await scheduler.add('job', () => fail(), often, { stopOnError: true, missed: 'all' }).start();
    await becomes(scheduler, 'job', 'paused');
    await dispatchedFor(scheduler, 3 * TICK);
    expect((await outcomesOf(scheduler, 'job')).filter((outcome) => outcome !== 'missed')).toEqual(['failed']);
  });

  test('a job removed during a run stays removed, and a new one of that name starts afresh', async () => {
    const { scheduler, record, runs } = setUp();
    const { handler, entered, open } = gate();
    await scheduler.add('job', handler, often).start();
    await reaches(entered, 1);
    await scheduler.remove('job');
    expect(await scheduler.get('job')).toBeNull();
    await scheduler.add('job', record, atOnce).flush();
    await dispatchedFor(scheduler, TICK);
    expect(runs).toEqual([]);
    open();
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']));
    expect([entered.length, runs.length, (await scheduler.get('job')).triggerCount]).toEqual([1, 1, 1]);
  });

  test('runNow waits for the run in flight, and does not count', async () => {
    const { scheduler } = setUp();
    const { handler, entered, open } = gate();
    await scheduler.add('job', handler, atOnce, { maxCount: 1 }).start();
    await reaches(entered, 1);
    await scheduler.runNow('job');
    await dispatchedFor(scheduler, TICK);
    expect(entered).toHaveLength(1);
    open();
    await scheduler.runNow('job', { wait: true });
    expect((await scheduler.history('job')).map(({ trigger }) => trigger)).toEqual(['runNow', 'runNow', 'schedule']);
    expect([new Set(entered.map(({ id }) => id)).size, (await scheduler.get('job')).triggerCount]).toEqual([3, 1]);
  });

  test('backfill runs past slots in order under their own ids, and leaves out those that succeeded', async () => {
    const { scheduler, runs } = setUp();
    const period = { from: '2020-01-01T00:00Z', until: '2022-01-01T00:00Z', wait: true };
    await scheduler.add('job', (run) => runs.push(run.id) === 2 && fail(), cron('@yearly', UTC)).start();
    expect([
      await scheduler.backfill('job', period),
      await scheduler.backfill('job', period),
      await scheduler.backfill('job', period),
    ]).toEqual([3, 1, 0]);
    expect(runs).toEqual([2020, 2021, 2022, 2021].map((year) => `job@${year}-01-01T00:00:00.000Z`));
    expect((await scheduler.get('job')).triggerCount).toBe(0);
  });

  test('a created job finds its handler, and is dropped some time after it finishes', async () => {
    const { scheduler, record, runs } = setUp({ retention: 500 });
    await scheduler.define('remind', record).start();
    await scheduler.create('42', { handler: 'remind', policy: atOnce, maxCount: 1, data: { id: 42 } });
    await scheduler.create('43', { handler: 'remind', policy: never });
    await expect(scheduler.create('43', { handler: 'remind', policy: never })).rejects.toEqual(
      withCode('ERR_DUPLICATE_JOB'),
    );
    await eventually(async () => expect(await scheduler.get('42')).toBeNull());
    expect(runs).toMatchObject([{ name: '42', data: { id: 42 } }]);
  });

  test('a group runs its enabled members in order, past failures and through retries', async () => {
    const { scheduler } = setUp();
    const log = [];
    scheduler.on('beforeGroup', ({ name }) => log.push(`<${name}`));
    scheduler.on('afterGroup', (_, { outcome }) => log.push(`${outcome}>`));
    const step = async (run) => (await sleep(5), log.push(run.name));
    scheduler
      .group('chores', often, { maxCount: 2 })
      .add('z', (run) => step(run).then(() => fail()), { stopOnError: true })
      .add('off', step, { enabled: false })
      .add('flaky', (run) => step(run).then(() => run.attempt === 1 && fail()), { retry: { attempts: 2, delay: 20 } })
      .add('once', step, { maxCount: 1 });
    await scheduler.start();
    await becomes(scheduler, 'chores', 'finished');
    await eventually(() =>
      expect(log.join(' ')).toBe('<chores z flaky flaky once failed> <chores flaky flaky succeeded>'),
    );
    expect(await scheduler.get('chores')).toMatchObject({
      kind: 'group',
      running: false,
      members: ['z', 'off', 'flaky', 'once'],
      lastEndTime: expect.any(Date),
    });
    expect(await scheduler.get('flaky')).toMatchObject({ kind: 'member', group: 'chores', triggerCount: 2 });
    expect([await stateOf(scheduler, 'z'), await stateOf(scheduler, 'off'), await outcomesOf(scheduler, 'z')]).toEqual([
      'paused',
      'disabled',
      ['failed'],
    ]);

    await scheduler.runNow('off', { wait: true });
    expect(log.slice(-2)).toEqual(['succeeded>', 'off']);
    await scheduler.remove('chores');
    expect((await scheduler.list()).jobs).toEqual([]);
  });

  test('concurrency caps the runs in flight, and none is lost', async () => {
    const { scheduler, missed } = setUp({ concurrency: 2 });
    const { handler, counts } = counting(TICK);
    for (const name of 'abcde') scheduler.add(name, handler, atOnce);
    await scheduler.start();
    await reaches(counts, 5);
    expect([Math.max(...counts), missed]).toEqual([2, []]);
  });

  test('concurrency holds through a backlog in which only some runs are slow', async () => {
    const { scheduler, record, runs } = setUp({ concurrency: 1000 });
    const { handler, entered, open } = gate();
    const jobs = Array.from({ length: 4400 }, (_, index) => ({
      name: `job-${index}`,
      handler: 'work',
      policy: { at: new Date() },
    }));
    const recorded = [];
    let calls = 0;
    scheduler.on('afterRun', (run) => recorded.push(run));
    await scheduler.define('work', (run) => (++calls % 4 === 0 ? handler(run) : record(run))).createMany(jobs);
    await scheduler.start();
    await Promise.all([reaches(entered, 1000), reaches(recorded, 3000)]);
    expect([entered.length, runs.length]).toEqual([1000, 3000]);
    open();
    await reaches(recorded, 4400);
    expect([calls, new Set(recorded.map(({ id }) => id)).size]).toEqual([4400, 4400]);
  });

  test('a wait for the limit is not lateness, and a mute policy neither holds a place nor ignores edits', async () => {
    const { scheduler, record, runs } = setUp({ concurrency: 1 });
    const { handler, entered, open } = gate();
    await scheduler.add('mute', record, { calcNextTime: () => new Promise(() => {}) }).start();
    await scheduler.add('slow', handler, new TimerTriggerPolicy(300, '1h')).flush();
    await reaches(entered, 1);
    await scheduler.add('strict', record, new TimerTriggerPolicy(50, '1h'), { missed: 'skip', grace: 400 }).flush();
    await isPast(scheduler, +scheduler.now() + 600);
    open();
    await scheduler.reschedule('mute', atOnce);
    await eventually(() => expect(runs.map(({ name }) => name).sort()).toEqual(['mute', 'strict']));
  });

  test('by default, many runs are in flight together', async () => {
    const { scheduler } = setUp();
    const { handler, entered, open } = gate();
    for (let index = 0; index < 150; index++) scheduler.add(`${index}`, handler, atOnce);
    await scheduler.start();
    await eventually(() => expect(entered).toHaveLength(150));
    open();
  });

  test('history is bounded, and explain says when it no longer reaches', async () => {
    const { scheduler, record, runs } = setUp({ historyLimit: 3 });
    await scheduler.add('job', record, often, { maxCount: 6, missed: 'all' }).start();
    await becomes(scheduler, 'job', 'finished');
    expect((await scheduler.history('job')).map(({ id }) => id)).toEqual(
      runs
        .slice(3)
        .map(({ id }) => id)
        .reverse(),
    );
    expect((await scheduler.history('job', { limit: 1 })).map(({ id }) => id)).toEqual([runs[5].id]);
    expect((await scheduler.explain('job', runs[0].scheduledTime)).reason).toBe('forgotten');
  });

  test('history keeps the latest successes and the latest other entries, in order, after each run', async () => {
    const { scheduler } = setUp({ historyLimit: 2 });
    const message = 'naïve\t"😀"\n'.repeat(500);
    const all = [];
    scheduler.on('afterRun', (_, entry) => all.unshift(entry));
    await scheduler.add('job', () => [2, 7, 8].includes(all.length) && fail(new Error(message)), null).start();
    const isAmongLatest = (entry) => all.filter(({ outcome }) => outcome === entry.outcome).indexOf(entry) < 2;
    while (all.length < 15) {
      await scheduler.runNow('job', { wait: true });
      expect(await scheduler.history('job')).toEqual(all.filter(isAmongLatest));
    }
    expect(await outcomesOf(scheduler, 'job')).toEqual(['failed', 'failed', 'succeeded', 'succeeded']);
    expect(await scheduler.history('job', { limit: 3 })).toEqual(all.filter(isAmongLatest).slice(0, 3));
    expect(all.filter(({ error }) => error?.message.startsWith(message.slice(0, 100)))).toHaveLength(3);
  });

  test('a handler may have any name', async () => {
    const { scheduler, record, runs } = setUp();
    const handlers = ["it's", 'back\\', "\\'); --", '$1 $$', '{"a",b}', '日本'];
    for (const handler of handlers)
      await scheduler.define(handler, record).create(handler, { handler, policy: { at: new Date() } });
    await scheduler.start();
    await reaches(runs, handlers.length);
    expect(runs.map(({ handler }) => handler).sort()).toEqual(handlers.sort());
  });

  test('history keeps to its limit when one save brings more entries than that', async () => {
    const { scheduler, record, missed } = setUp({ historyLimit: 1 });
    await scheduler.add('job', (run) => (record(run), sleep(3 * TICK).then(fail)), often).start();
    await reaches(missed, 1);
    await scheduler.stop();
    expect(await scheduler.history('job')).toHaveLength(1);
  });

  test('management works before start, and list filters and pages', async () => {
    const { scheduler, record, runs } = setUp();
    for (const name of ['b_2', 'a', 'b_1', 'b%', 'b_3', '__proto__']) scheduler.add(name, record, never);
    await scheduler.pause('b_2');
    await scheduler.runNow('a');
    const names = async (options) => (await scheduler.list(options)).jobs.map(({ name }) => name);
    const page = await scheduler.list({ prefix: 'b_', limit: 2 });
    expect(page.jobs).toMatchObject([
      { name: 'b_1', state: 'scheduled', nextTriggerTime: new Date('2999-01-01T00:00Z') },
      { name: 'b_2' },
    ]);
    expect(await scheduler.list({ prefix: 'b_', limit: 1, cursor: page.cursor })).toMatchObject({
      jobs: [{ name: 'b_3' }],
      cursor: null,
    });
    expect([
      await names({ state: 'paused' }),
      await names({ search: 'PROTO' }),
      await names({ failing: true }),
      runs,
    ]).toEqual([['b_2'], ['__proto__'], [], []]);
    for (const call of ['pause', 'resume', 'remove', 'runNow', 'history']) {
      await expect(scheduler[call]('nobody')).rejects.toEqual(withCode('ERR_JOB_NOT_FOUND'));
    }
    await scheduler.start();
    await reaches(runs, 1);
  });

  test('stop waits for runs, and past its timeout aborts and reports them', async () => {
    const { scheduler, errors } = setUp();
    const [quick, stuck] = [gate(), gate()];
    await scheduler.add('quick', quick.handler, often).add('stuck', stuck.handler, atOnce).start();
    await Promise.all([reaches(quick.entered, 1), reaches(stuck.entered, 1)]);
    const stopping = scheduler.stop({ timeout: 500 });
    quick.open();
    expect(await stopping).toEqual({ interrupted: ['stuck'] });
    expect([quick.entered.length, stuck.entered[0].signal.aborted, errors]).toEqual([
      1,
      true,
      [withCode('ERR_RUN_INTERRUPTED', /stuck@/)],
    ]);
    expect([await outcomesOf(scheduler, 'stuck'), await outcomesOf(scheduler, 'quick')]).toEqual([
      ['interrupted'],
      expect.arrayContaining(['succeeded']),
    ]);

    stuck.open();
    await scheduler.start();
    await eventually(async () => expect(await outcomesOf(scheduler, 'stuck')).toEqual(['interrupted', 'succeeded']));
    expect(stuck.entered[1].id).toBe(stuck.entered[0].id);
    expect((await scheduler.explain('stuck', stuck.entered[0].scheduledTime)).message).toMatch(
      /^It started at .* and was interrupted\. It started again at .* and succeeded\.$/,
    );
  });

  test('replace swaps the code and keeps the place of an unchanged policy', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.add('job', fail, new TimerTriggerPolicy(HOUR)).start();
    const { nextTriggerTime } = await scheduler.get('job');
    expect(() => scheduler.add('job', record, never)).toThrow(withCode('ERR_DUPLICATE_JOB'));
    await isPast(scheduler, scheduler.now());
    await scheduler.add('job', record, new TimerTriggerPolicy('1h'), { replace: true }).runNow('job', { wait: true });
    expect([runs.length, (await scheduler.get('job')).nextTriggerTime]).toEqual([1, nextTriggerTime]);
  });
}
