// What an edit does to the runs that a job has open, on every store.
import { at } from 'tickwright';
import { expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { DAY } from '../support/time.js';
import { becomes, dispatchedFor, isPast, never, reaches, TICK } from './real-time.js';

const waitsToRetry = (scheduler, name) =>
  eventually(async () => expect((await scheduler.get(name)).retry, 'the retry').not.toBeNull());

export function editConformance(setUp) {
  test.each([
    ['replace', (scheduler, job) => scheduler.create('reminder', { ...job, replace: true })],
    [
      'reschedule',
      async (scheduler, { policy, data }) => {
        await scheduler.reschedule('reminder', policy);
        await scheduler.update('reminder', { data });
      },
    ],
  ])('a reminder that is moved by %s while it waits to retry runs once, at the new time', async (_, move) => {
    const { scheduler } = setUp();
    const sent = [];
    await scheduler.define('remind', (run) => (run.data === 'old' ? fail() : sent.push(run))).start();
    const job = { handler: 'remind', retry: { attempts: 5, delay: 1500 } };
    await scheduler.create('reminder', { ...job, policy: at(scheduler.now()), data: 'old' });
    await waitsToRetry(scheduler, 'reminder');

    const newTime = new Date(+scheduler.now() + 2000);
    await move(scheduler, { ...job, policy: at(newTime), data: 'new' });
    await becomes(scheduler, 'reminder', 'finished');
    expect(sent).toMatchObject([{ data: 'new', scheduledTime: newTime, attempt: 1 }]);
    expect(await outcomesOf(scheduler, 'reminder')).toEqual(['failed', 'succeeded']);
  });

  test('a reminder that is moved during an attempt finishes that attempt, and gets no retry', async () => {
    const { scheduler } = setUp();
    const sending = gate();
    await scheduler.define('remind', (run) => sending.handler(run).then(() => fail())).start();
    const retry = { attempts: 5, delay: 1 };
    await scheduler.create('reminder', { handler: 'remind', policy: at(scheduler.now()), retry });
    await reaches(sending.entered, 1);

    const nextWeek = new Date(+scheduler.now() + 7 * DAY);
    await scheduler.reschedule('reminder', at(nextWeek));
    sending.open();
    await becomes(scheduler, 'reminder', 'scheduled');
    expect(sending.entered[0].signal.aborted, 'whether the attempt was aborted').toBe(false);
    expect(await scheduler.history('reminder')).toMatchObject([{ outcome: 'failed', attempts: 1 }]);
    expect((await scheduler.get('reminder')).nextTriggerTime).toEqual(nextWeek);
  });

  test('a reminder that is due and is moved before it starts is recorded as missed', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.define('remind', record).flush();
    const time = +scheduler.now() + 100;
    await scheduler.create('reminder', { handler: 'remind', policy: at(time) });
    await isPast(scheduler, time);
    await scheduler.reschedule('reminder', at(time + DAY));
    await scheduler.start();
    await dispatchedFor(scheduler, TICK);
    expect(runs).toEqual([]);
    expect(await scheduler.history('reminder')).toMatchObject([{ outcome: 'missed', reason: 'change' }]);
  });

  test('replace starts a finished job again if its data is new, and not if it is the same', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.define('send', record).start();
    const job = { handler: 'send', policy: { timer: '1ms' }, maxCount: 1, replace: true };
    for (const data of ['first', 'first', 'second']) {
      await scheduler.create('job', { ...job, data });
      await becomes(scheduler, 'job', 'finished');
    }
    expect(runs.map(({ data }) => data)).toEqual(['first', 'second']);
  });

  test.each([5, 1500])('of two createMany calls of %i that share a name, one stores nothing', async (count) => {
    const { scheduler, record } = setUp();
    await scheduler.define('act', record).flush();
    const jobsOf = (prefix) =>
      [...Array.from({ length: count }, (_, index) => `${prefix}${index}`), 'shared'].map((name) => ({
        name,
        handler: 'act',
        policy: never,
        data: prefix,
      }));
    const results = await Promise.allSettled(['a', 'b'].map((prefix) => scheduler.createMany(jobsOf(prefix))));

    const refusals = results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason);
    expect(refusals).toEqual([withCode('ERR_DUPLICATE_JOB', /"shared"/)]);
    const winner = results[0].status === 'fulfilled' ? 'a' : 'b';
    const { jobs } = await scheduler.list({ limit: 10_000 });
    expect(jobs.map(({ data }) => data)).toEqual(Array(count + 1).fill(winner));
  });

  test('of two createMany calls with the same names in opposite orders, one stores them all', async () => {
    const { scheduler, record } = setUp();
    await scheduler.define('act', record).flush();
    const jobs = Array.from({ length: 3000 }, (_, index) => ({ name: `job-${index}`, handler: 'act', policy: never }));
    const results = await Promise.allSettled([jobs, jobs.toReversed()].map((list) => scheduler.createMany(list)));
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    expect(await scheduler.count()).toBe(3000);
  });

  test('runNow resolves when its run has ended, even if retention then deletes the job', async () => {
    const { scheduler, runs } = setUp({ retention: 0 });
    await scheduler.define('act', (run) => runs.push(run) === 1 && fail()).start();
    await scheduler.create('job', { handler: 'act', policy: at(scheduler.now()) });
    await becomes(scheduler, 'job', 'finished');
    await scheduler.runNow('job', { wait: true });
    expect(runs).toHaveLength(2);
    await eventually(async () => expect(await scheduler.get('job')).toBeNull());
  });

  test('successes do not push a failure out of history', async () => {
    const { scheduler } = setUp({ historyLimit: 2 });
    let calls = 0;
    await scheduler.add('job', () => ++calls === 1 && fail(), null).start();
    for (let run = 0; run < 5; run++) await scheduler.runNow('job', { wait: true });
    expect(await outcomesOf(scheduler, 'job')).toEqual(['failed', 'succeeded', 'succeeded']);
  });
}
