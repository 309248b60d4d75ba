import { readFileSync } from 'node:fs';
import { cron, every, TimerTriggerPolicy } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { expect, test } from 'vitest';
import { often, reaches } from '../scheduler/conformance.js';
import { onEachServer, queueOf, setUpOn } from '../support/bullmq.js';
import { withCode } from '../support/errors.js';
import { ONCE } from '../support/fleet.js';
import { eventually } from '../support/processes.js';
import { outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { UTC } from '../support/time.js';

onEachServer((server) => {
  test('storage stays bounded, and a store in a newer format is refused', async () => {
    const { store } = setUpOn(server);
    const { scheduler, record, runs } = watchedScheduler({ backend: bullmq(store), historyLimit: 5, retention: 0 });
    await scheduler.define('record', record).add('often', record, often, { maxCount: 40 }).start();
    for (let index = 0; index < 10; index++)
      await scheduler.create(`${index}`, { handler: 'record', policy: ONCE, maxCount: 1 });
    await reaches(runs, 50);
    const queues = ['records', 'jobs', 'control'].map((suffix) => queueOf(store, suffix));
    const sizeOf = (queue) => queue.getJobCountByTypes('waiting', 'delayed', 'active', 'completed', 'failed');
    await eventually(async () => expect(await Promise.all(queues.map(sizeOf))).toEqual([2, 1, 0]));
    const jobs = await queues[0].getJobs('waiting');
    expect((await queues[0].getJobLogs(jobs.find(({ id }) => id !== 'store').id)).count).toBe(5);

    await scheduler.stop();
    await jobs.find(({ id }) => id === 'store').updateData({ format: 99, id: 'x' });
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORE_FORMAT', /format 99/));
  });

  test('a store in format 1 opens whole, and carries on', async () => {
    const { queues, jobs } = JSON.parse(readFileSync(new URL('fixtures/bullmq-1.json', import.meta.url), 'utf8'));
    const { store } = setUpOn(server);
    for (const [suffix, rows] of Object.entries(queues)) {
      const queue = queueOf(store, suffix);
      for (const { id, name, data, logs } of rows) {
        await queue.add(name, data, { jobId: id });
        for (const row of logs) await queue.addJobLog(id, row);
      }
    }
    const { scheduler, record, runs } = watchedScheduler({ backend: bullmq(store) });
    const contents = [];
    for (const job of (await scheduler.list()).jobs)
      contents.push({ ...job, history: await scheduler.history(job.name) });
    expect(JSON.parse(JSON.stringify(contents))).toMatchObject(jobs);

    const timer = new TimerTriggerPolicy(0, '1h');
    scheduler
      .define('remind', record)
      .add('report', record, cron('0 * * * *', UTC), { data: { to: 'ops' } })
      .add('crashed', record, timer, { maxCount: 1 })
      .add('retrying', record, timer, { maxCount: 1, retry: { attempts: 2, delay: '10m' } });
    scheduler.group('chores', timer, { maxCount: 2 }).add('sweep', record).add('mop', record);
    await scheduler.start();
    await reaches(runs, 5);
    await scheduler.stop();
    expect(runs.map(({ name, attempt }) => `${name} ${attempt}`).sort()).toEqual([
      'crashed 1',
      'mop 1',
      'reminder:42 1',
      'retrying 2',
      'sweep 1',
    ]);
    expect([await outcomesOf(scheduler, 'crashed'), await outcomesOf(scheduler, 'sweep')]).toEqual([
      ['interrupted', 'succeeded'],
      ['succeeded', 'succeeded'],
    ]);
    expect(await scheduler.get('report')).toMatchObject({ state: 'paused', policy: every('2h').toJSON() });
  });
});
