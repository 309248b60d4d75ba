// The jobs that the servers' fixtures hold, and what a store must do with them.
import { readFileSync } from 'node:fs';
import { cron, every, TimerTriggerPolicy } from 'tickwright';
import { expect } from 'vitest';
import { reaches } from '../scheduler/real-time.js';
import { outcomesOf } from './schedulers.js';
import { UTC } from './time.js';

export const fixture = (name) =>
  JSON.parse(readFileSync(new URL(`../integration/fixtures/${name}.json`, import.meta.url), 'utf8'));
export const FORMAT_1 = fixture('bullmq-1');
export const idOf = (name) => `job-${Buffer.from(name).toString('base64url')}`;
export const copiesOf = (count) =>
  Array.from({ length: count }, (_, index) => `copy-${String(index).padStart(4, '0')}`);

/** Stores the fixture, and copies of its job "report" under these names. */
export async function fillQueues(queueFor, copies = []) {
  for (const [suffix, rows] of Object.entries(FORMAT_1.queues)) {
    const queue = queueFor(suffix);
    const report = JSON.stringify(rows.find(({ id }) => id === idOf('report')));
    const copied = copies.map((name) => ({ ...JSON.parse(report.replaceAll('report', name)), id: idOf(name) }));
    const all = [...rows, ...copied];
    await queue.addBulk(all.map(({ id, name, data }) => ({ name, data, opts: { jobId: id } })));
    await Promise.all(all.flatMap(({ id, logs }) => logs.map((row) => queue.addJobLog(id, row))));
  }
}

export async function expectWhole(scheduler, jobs, copies = []) {
  const report = JSON.stringify(jobs.find(({ name }) => name === 'report'));
  const expected = [...jobs, ...copies.map((name) => JSON.parse(report.replaceAll('report', name)))];
  const contents = await Promise.all(
    (await scheduler.list()).jobs.map(async (job) => ({ ...job, history: await scheduler.history(job.name) })),
  );
  expect(JSON.parse(JSON.stringify(contents))).toMatchObject(expected.sort((a, b) => (a.name < b.name ? -1 : 1)));
}

/** The fixtures of every format hold the same jobs. */
export async function expectToCarryOn({ scheduler, record, runs }) {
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
  expect(await outcomesOf(scheduler, 'crashed')).toEqual(['interrupted', 'succeeded']);
  expect(await outcomesOf(scheduler, 'sweep')).toEqual(['succeeded', 'succeeded']);
  expect(await scheduler.get('report')).toMatchObject({ state: 'paused', policy: every('2h').toJSON() });
}
