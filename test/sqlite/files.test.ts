import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { cron, definePolicy, defineSchedule, every } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { VirtualClock } from 'tickwright/testing';
import { expect, test } from 'vitest';
import { atOnce, often, reaches } from '../scheduler/conformance.js';
import { fail, withCode } from '../support/errors.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { gate, outcomesOf, virtualScheduler, watchedScheduler } from '../support/schedulers.js';
import { UTC } from '../support/time.js';

const newPath = () => join(scratchFolder(), 'jobs.db');
const FIXTURE = new URL('fixtures/version-1.db', import.meta.url);

test.each([
  [
    'a text file',
    (path) => writeFileSync(path, 'not a database, though long enough to be taken for one\n'.repeat(9)),
    /not a Tickwright/,
  ],
  [
    "another program's database",
    (path) => new Database(path).exec('CREATE TABLE jobs (id)').close(),
    /not a Tickwright/,
  ],
  [
    'a newer format',
    (path) => (copyFileSync(FIXTURE, path), new Database(path).exec('PRAGMA user_version = 99').close()),
    /format 99.*Upgrade/,
  ],
])('%s is refused untouched', async (_, make, message) => {
  const path = newPath();
  make(path);
  const before = readFileSync(path);
  await expect(
    watchedScheduler({ backend: sqlite(path) })
      .scheduler.add('job', fail, often)
      .start(),
  ).rejects.toEqual(withCode('ERR_STORE_FORMAT', message));
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('a folder that does not exist is named', async () => {
  await expect(watchedScheduler({ backend: sqlite(join(newPath(), 'jobs.db')) }).scheduler.start()).rejects.toEqual(
    withCode('ERR_STORAGE', /jobs.db.*directory/),
  );
});

test('a busy database is reported; no run starts unrecorded, no outcome is lost, and all resumes', async () => {
  const path = newPath();
  const { scheduler, errors, record, runs } = watchedScheduler({ backend: sqlite(path) });
  const { handler, entered, open } = gate();
  await scheduler.add('held', handler, atOnce).add('often', record, often).start();
  await Promise.all([reaches(entered, 1), reaches(runs, 1)]);

  const other = new Database(path).exec('BEGIN IMMEDIATE');
  const before = runs.length;
  open();
  await reaches(errors, 1);
  scheduler.add('late', handler, atOnce);
  expect([errors[0], runs.length]).toEqual([withCode('ERR_STORAGE', /locked/), before]);
  other.close();
  await Promise.all([reaches(runs, before + 2), reaches(entered, 2)]);
  await eventually(async () => expect(await outcomesOf(scheduler, 'held')).toEqual(['succeeded']));
});

test('a version 1 database opens whole, and its jobs carry on', async () => {
  const path = newPath();
  copyFileSync(FIXTURE, path);
  definePolicy('minutes', (count) => defineSchedule((time) => every({ minutes: count }).nextAfter(time)));
  const clock = new VirtualClock('2027-01-01T03:10Z');
  const { scheduler, record, runs } = watchedScheduler({ backend: sqlite(path), clock });
  const contents = [];
  for (const job of (await scheduler.list()).jobs)
    contents.push({ ...job, history: await scheduler.history(job.name) });
  expect(JSON.parse(JSON.stringify(contents))).toMatchObject(
    JSON.parse(readFileSync(new URL('fixtures/version-1.json', import.meta.url), 'utf8')),
  );
  expect((await scheduler.explain('report', '2027-01-01T03:00Z')).reason).toBe('paused');

  const hourly = cron('0 * * * *', UTC);
  scheduler
    .define('remind', record)
    .add('report', record, hourly, { data: { to: 'ops' } })
    .add('crashed', record, hourly);
  scheduler.add('retrying', record, hourly, { retry: { attempts: 2, delay: '150m' } });
  scheduler.add(
    'own',
    record,
    defineSchedule((time) => every('4h').nextAfter(time)),
  );
  scheduler.group('chores', every('2h')).add('sweep', record).add('mop', record);
  await scheduler.start();
  await clock.advance('50m');
  expect(runs.map(({ id, attempt }) => `${id.replace(/@.*T(..:..).*/, ' $1')} ${attempt}`).sort()).toEqual([
    'crashed 03:00 1',
    'crashed 04:00 1',
    'mop 04:00 1',
    'own 04:00 1',
    'reminder 04:00 1',
    'retrying 01:00 2',
    'retrying 04:00 1',
    'sweep 04:00 1',
  ]);
});

test('an edit that is held up does not bring back a slot that ran meanwhile', async () => {
  const path = newPath();
  const [running, editing] = [0, 1].map(() => virtualScheduler({ backend: sqlite(path) }));
  await running.scheduler.add('job', running.record, every('1h')).start();
  await running.clock.advance('61m');
  await editing.scheduler.reschedule('job', cron('0 * * * *', UTC));
  await running.scheduler.runNow('job');
  await running.clock.advance('1h');
  expect(running.runs.map(({ id }) => id.slice(15, 20))).toEqual(['01:00', '01:01', '02:00']);
});

test('a stop waits for a busy database to take the outcome', async () => {
  const path = newPath();
  const { scheduler, errors } = watchedScheduler({ backend: sqlite(path) });
  const { handler, entered, open } = gate();
  await scheduler.add('job', handler, atOnce).start();
  await reaches(entered, 1);
  const other = new Database(path).exec('BEGIN IMMEDIATE');
  const stopping = scheduler.stop();
  open();
  await reaches(errors, 1);
  other.close();
  await stopping;
  expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']);
});
