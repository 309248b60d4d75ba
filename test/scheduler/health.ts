// What `health()` must say on every store.
import { at, defineSchedule, every } from 'tickwright';
import { expect, test } from 'vitest';
import { fail } from '../support/errors.js';
import { eventually } from '../support/processes.js';
import { gate } from '../support/schedulers.js';
import { atOnce, becomes, isPast, never, often, reaches } from './real-time.js';

const problemsOf = async (scheduler) =>
  (await scheduler.health()).problems.map(({ name, kind }) => `${name} ${kind}`).sort();
const hasProblems = (scheduler, ...expected) =>
  eventually(async () => expect(await problemsOf(scheduler)).toEqual(expected));

export function healthConformance(setUp) {
  test('health counts the jobs that are not simply waiting, and finds no problem in them', async () => {
    const { scheduler, record } = setUp();
    const running = gate();
    scheduler
      .add('well', record, never)
      .add('off', record, never, { enabled: false })
      .add('busy', running.handler, null);
    scheduler.group('group', never).add('member', record);
    await scheduler.add('bad', () => fail(), never).pause('group');
    const counts = { running: 0, failing: 0, paused: 2, disabled: 1 };
    const well = { storeReachable: true, storeError: null, problems: [] };
    expect(await scheduler.health()).toEqual({ ...well, started: false, workers: 0, counts });
    await scheduler.start();
    await Promise.all([scheduler.runNow('bad', { wait: true }), scheduler.runNow('busy'), reaches(running.entered, 1)]);
    const busy = { ...counts, running: 1, failing: 1 };
    expect(await scheduler.health()).toEqual({ ...well, started: true, workers: 1, counts: busy });
    running.open();
  });

  test('health finds jobs that are overrunning, faulted or stale, until they are mended', async () => {
    const { scheduler, record } = setUp();
    const hung = gate();
    const expecting = { expectSuccessWithin: 1 };
    scheduler
      .add('hung', hung.handler, often)
      .add(
        'broken',
        record,
        defineSchedule(() => fail()),
      )
      .add('quiet', record, never, expecting)
      .add('off', record, never, { ...expecting, enabled: false })
      .add('done', record, often, { ...expecting, maxCount: 1 })
      .add('fresh', record, never, { expectSuccessWithin: '1h' });
    scheduler.group('group', never).add('member', record, expecting);
    await scheduler.start();
    await becomes(scheduler, 'done', 'finished');
    await hasProblems(scheduler, 'broken faulted', 'hung overrunning', 'member stale', 'quiet stale');
    hung.open();
    await scheduler.reschedule('broken', never);
    await scheduler.update('quiet', { expectSuccessWithin: '1h' });
    await scheduler.remove('member');
    await hasProblems(scheduler);
  });

  test('health finds a job that is starved of its limit, or held up by a long wait to retry', async () => {
    const { scheduler, record } = setUp();
    const [hung, limit] = [gate(), { key: 'one' }];
    await scheduler.add('holder', hung.handler, null, { limit, runOnStart: true }).start();
    await reaches(hung.entered, 1);
    scheduler.add('starved', record, often, { limit, grace: 100 });
    scheduler.add('retrying', () => fail(), often, { retry: { attempts: 2, delay: '1h' } });
    await hasProblems(scheduler, 'retrying overrunning', 'starved overdue');
    hung.open();
    await hasProblems(scheduler, 'retrying overrunning');
  });

  test('health finds jobs that are overdue by more than their grace, and lists at most 100', async () => {
    const { scheduler, record } = setUp();
    await scheduler.define('work', record).flush();
    const time = +scheduler.now() + 500;
    await scheduler.create('patient', { handler: 'work', policy: at(time - 1) });
    const job = (_, index) => ({ name: `late:${index}`, handler: 'work', policy: every(1, { from: time }), grace: 0 });
    await scheduler.createMany(Array.from({ length: 150 }, job));
    await isPast(scheduler, time + 1000);
    await eventually(async () => expect((await scheduler.health()).problems.length).toBeGreaterThan(90));
    const { problems } = await scheduler.health();
    const expected = {
      name: expect.stringMatching(/^late/),
      kind: 'overdue',
      message: expect.stringMatching(/No sched/),
    };
    expect([problems.length <= 100, problems]).toEqual([true, problems.map(() => expected)]);
  });
}

/** @param processes - Gives a function that makes schedulers on one store. */
export function sharedHealthConformance(processes) {
  test('any process sees which jobs no started process has code for, and a worker warns once of each', async () => {
    const newProcess = processes();
    const warnings = [];
    const logger = { warn: (fields) => warnings.push(fields), error: fail };
    const [old, worker, observer] = [newProcess(), newProcess({ logger }), newProcess()].map((each) => each.scheduler);
    // A timer cannot overrun, so a busy machine adds no warning of that.
    await old.add('dropped', fail, atOnce).add('kept', fail, never).flush();
    await old.createMany(['a', 'b'].map((name) => ({ name, handler: 'absent', policy: atOnce })));
    await old.create('later', { handler: 'other', policy: never });
    await isPast(old, +old.now() + 100);
    await worker.add('kept', fail, never).start();
    const missing = ['a noHandler', 'b noHandler', 'dropped noHandler', 'later noHandler'];
    expect([await problemsOf(observer), await problemsOf(worker)]).toEqual([missing, missing]);
    await reaches(warnings, 2);

    worker.define('absent', () => {}).add('dropped', () => {}, atOnce);
    await hasProblems(observer, 'later noHandler');
    expect(warnings.map(({ job }) => job).sort()).toEqual([expect.stringMatching(/^[ab]$/), 'dropped']);
  });

  test('any process sees a run that hangs in another', async () => {
    const newProcess = processes();
    const hung = gate();
    await newProcess().scheduler.add('hung', hung.handler, often).start();
    await hasProblems(newProcess().scheduler, 'hung overrunning');
  });
}
