import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { cron, definePolicy, defineSchedule, every } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { VirtualClock } from 'tickwright/testing';
import { expect, test, vi } from 'vitest';
import { atOnce, never, often, reaches } from '../scheduler/conformance.js';
import { fail, withCode } from '../support/errors.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { gate, outcomesOf, stateOf, virtualScheduler, watchedScheduler } from '../support/schedulers.js';
import { HOUR, START, UTC } from '../support/time.js';

const newPath = () => join(scratchFolder(), 'jobs.db');
const lockFilesOf = (path) =>
  readdirSync(dirname(path))
    .filter((name) => name.includes('-lock'))
    .map((name) => join(dirname(path), name));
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
  expect(errors[0]).toEqual(withCode('ERR_STORAGE', /locked/));
  expect(runs).toHaveLength(before);
  other.close();
  await Promise.all([reaches(runs, before + 2), reaches(entered, 2)]);
  await eventually(async () => expect(await outcomesOf(scheduler, 'held')).toEqual(['succeeded']));
});

/** Makes each claim fail at once, while jobs can still be seen as due. It gives a function that ends the fault. */
function refuseClaims(path) {
  const other = new Database(path);
  other.exec("CREATE TRIGGER refuse BEFORE UPDATE ON jobs BEGIN SELECT RAISE(ABORT, 'disk full'); END");
  return () => other.exec('DROP TRIGGER refuse').close();
}

test('a slot that a failing database has held up is not blamed on concurrency or an earlier run', async () => {
  const path = newPath();
  const { scheduler, clock, record, runs, errors, missed } = virtualScheduler({ backend: sqlite(path) });
  await scheduler.add('job', record, every('1h')).start();
  const mend = refuseClaims(path);
  await clock.advance('1h');
  await reaches(errors, 1);
  await clock.advance('150m');
  mend();
  await reaches(runs, 1);
  await scheduler.idle();
  expect(missed).toMatchObject([{ count: 2, reason: 'late' }]);
  expect((await scheduler.history('job'))[0]).toMatchObject({
    late: 'down',
    scheduledTime: new Date(START + 3 * HOUR),
  });
});

test('a slot that was already waiting for concurrency still runs after a fault', async () => {
  const path = newPath();
  const { scheduler, clock, record, errors } = virtualScheduler({ backend: sqlite(path) });
  scheduler.define('one', ({ name }) => name === 'long' && clock.sleep('3h'), { concurrency: 1 });
  await scheduler.create('long', { handler: 'one', policy: atOnce, maxCount: 1 });
  await scheduler.create('waiting', { handler: 'one', policy: every('30m'), missed: 'skip', maxCount: 1 });
  await scheduler.add('other', record, every('1h')).start();
  await clock.advance('45m');
  const mend = refuseClaims(path);
  await clock.advance('15m');
  await reaches(errors, 1);
  await clock.advance('10m');
  mend();
  await eventually(async () => expect(await outcomesOf(scheduler, 'other')).toEqual(['succeeded']));
  await clock.advance('2h');
  expect(await scheduler.history('waiting')).toMatchObject([
    { outcome: 'succeeded', late: 'concurrency', scheduledTime: new Date(START + HOUR / 2) },
  ]);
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

test('a management call waits for a busy database, and the event loop goes on meanwhile', async () => {
  const path = newPath();
  const { scheduler } = watchedScheduler({ backend: sqlite(path) });
  await scheduler.add('job', fail, never).flush();
  const other = new Database(path).exec('BEGIN IMMEDIATE');
  // Only a timer frees the database, and a read does not wait for it.
  setTimeout(() => other.close(), 300);
  const pausing = scheduler.pause('job');
  expect(await stateOf(scheduler, 'job')).toBe('scheduled');
  expect(other.open, 'the read was answered while the database was busy').toBe(true);
  await pausing;
  expect(await stateOf(scheduler, 'job')).toBe('paused');
  expect(other.open, 'the pause waited for the database').toBe(false);
});

test('a copy made by VACUUM INTO is put back in WAL mode, and every commit is synced', async () => {
  const [path, copy] = [newPath(), newPath()];
  await watchedScheduler({ backend: sqlite(path) })
    .scheduler.add('job', fail, never)
    .flush();
  new Database(path).exec(`VACUUM INTO '${copy}'`).close();
  const prepare = vi.spyOn(Database.prototype, 'prepare');
  await watchedScheduler({ backend: sqlite(copy) }).scheduler.pause('job');
  // `synchronous` belongs to a connection, so only the store's own can show it. 2 is FULL.
  const used = prepare.mock.contexts.at(-1);
  expect(used.pragma('journal_mode')).toEqual([{ journal_mode: 'wal' }]);
  expect(used.pragma('synchronous')).toEqual([{ synchronous: 2 }]);
});

function replace(path) {
  writeFileSync(`${path}.new`, '');
  renameSync(`${path}.new`, path);
}

test.each([
  ['the database is deleted', (path) => rmSync(path)],
  ['the database is replaced', replace],
  ['its log is deleted', (path) => rmSync(`${path}-wal`)],
  ["its log's index is deleted", (path) => rmSync(`${path}-shm`)],
  ['its folder is deleted', (path) => rmSync(dirname(path), { recursive: true })],
  ['the lock file is deleted', (path) => rmSync(lockFilesOf(path)[0])],
  ['the lock file is replaced', (path) => replace(lockFilesOf(path)[0])],
])('when %s, calls reject, the run in flight is aborted and no other starts', async (_, harm) => {
  const path = newPath();
  const { scheduler, clock, record, runs, errors } = virtualScheduler({ backend: sqlite(path) });
  const { handler, entered } = gate();
  await scheduler.add('held', handler, atOnce).add('hourly', record, every('1h')).start();
  await reaches(entered, 1);
  harm(path);
  await clock.advance('2h');
  const lost = withCode('ERR_STORE_LOST', /deleted or replaced/);
  await expect(scheduler.create('made', { handler: 'any', policy: never })).rejects.toEqual(lost);
  await expect(scheduler.list()).rejects.toEqual(lost);
  await scheduler.stop();
  expect(errors).toEqual([lost]);
  expect(runs).toEqual([]);
  expect(entered[0].signal.aborted, 'the run in flight was aborted').toBe(true);
});

test('an idle scheduler reports a lost database by itself, and works again after a stop and a start', async () => {
  const path = newPath();
  const { scheduler, errors } = watchedScheduler({ backend: sqlite(path) });
  await scheduler.add('job', () => {}, never).start();
  rmSync(path);
  await reaches(errors, 1);
  expect(errors).toEqual([withCode('ERR_STORE_LOST', /jobs.db was deleted/)]);
  expect(existsSync(path), 'the file was made again').toBe(false);
  await scheduler.stop();
  await scheduler.start();
  await scheduler.runNow('job', { wait: true });
  expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']);
});

test('a database that is deleted between a stop and a start gets the jobs from code again', async () => {
  const path = newPath();
  const { scheduler, clock, record, runs } = virtualScheduler({ backend: sqlite(path) });
  await scheduler.add('job', record, every('1h')).start();
  await scheduler.stop();
  rmSync(path);
  await scheduler.start();
  await clock.advance('1h');
  expect(runs).toHaveLength(1);
});

test('a member that was removed from elsewhere is left out by runDue, and is back in its group after a start', async () => {
  const path = newPath();
  const { scheduler, clock, record, runs } = virtualScheduler({ backend: sqlite(path) });
  scheduler.group('group', every('1h')).add('first', record).add('second', record);
  await scheduler.start();
  await scheduler.stop();
  await virtualScheduler({ backend: sqlite(path), clock }).scheduler.remove('second');
  await clock.advance('1h');
  await scheduler.runDue();
  expect(runs.splice(0).map(({ name }) => name)).toEqual(['first']);
  await scheduler.start();
  await clock.advance('1h');
  expect(runs.map(({ name }) => name)).toEqual(['first', 'second']);
});

test('a scheduler that is no longer listed as a worker joins again, and lets go of its old lock', async () => {
  const path = newPath();
  await watchedScheduler({ backend: sqlite(path) }).scheduler.start();
  const [old] = lockFilesOf(path);
  new Database(path).exec('DELETE FROM workers').close();
  await eventually(() => expect(lockFilesOf(path).map((file) => file === old)).toEqual([false]));
});

test("a backup that is moved over the database is not harmed by the old one's log", async () => {
  const path = newPath();
  const { scheduler } = watchedScheduler({ backend: sqlite(path) });
  await scheduler.create('kept', { handler: 'any', policy: never });
  new Database(path).exec(`VACUUM INTO '${path}.backup'`).close();
  await scheduler.create('later', { handler: 'any', policy: never, data: 'x'.repeat(50_000) });
  renameSync(`${path}.backup`, path);
  await scheduler.stop();
  expect((await watchedScheduler({ backend: sqlite(path) }).scheduler.list()).jobs).toMatchObject([{ name: 'kept' }]);
});

test('a scheduler that reaches the file by a link sees that the other is alive, and a stop leaves no lock file', async () => {
  const [path, link] = [newPath(), newPath()];
  const { handler, entered, open } = gate();
  const first = watchedScheduler({ backend: sqlite(path) }).scheduler;
  await first.add('job', handler, atOnce).start();
  await reaches(entered, 1);
  symlinkSync(path, link);
  // A start takes back the runs of every worker that it finds dead.
  const second = watchedScheduler({ backend: sqlite(link) }).scheduler;
  await second.add('job', handler, atOnce).start();
  expect(await outcomesOf(second, 'job')).toEqual([]);
  expect(lockFilesOf(path)).toHaveLength(2);
  open();
  await Promise.all([first.stop(), second.stop()]);
  expect(readdirSync(dirname(path))).toEqual(['jobs.db']);
});

test('the due jobs of each handler start earliest first, past those of a handler that is not here', async () => {
  const { scheduler, clock, record, runs } = virtualScheduler({ backend: sqlite(newPath()), concurrency: 3 });
  const handlers = 'xxxxabbbaxbaaaab'.split('');
  await scheduler.createMany(
    handlers
      .map((handler, index) => ({
        name: `${index}`,
        handler,
        policy: { at: new Date(START + HOUR + index).toISOString() },
      }))
      .reverse(),
  );
  await clock.advance('2h');
  await scheduler.define('a', record).define('b', record).start();
  await clock.advance(0);
  const startedOf = (handler) => runs.map(({ name }) => +name).filter((index) => handlers[index] === handler);
  expect({ a: startedOf('a'), b: startedOf('b'), x: startedOf('x') }).toEqual({
    a: [4, 8, 11, 12, 13, 14],
    b: [5, 6, 7, 10, 15],
    x: [],
  });
});

test('pages follow the order of code points, within a prefix, and large data comes back whole', async () => {
  const { scheduler } = watchedScheduler({ backend: sqlite(newPath()) });
  const names = ['a', 'a%', 'aé', 'a\uffff', 'a😀', 'a\u{10ffff}z'];
  const data = 'é"'.repeat(100_000);
  await scheduler.createMany(['A', ...names, 'b'].map((name) => ({ name, handler: 'any', policy: never, data })));
  for (const filter of [{}, { state: 'scheduled' }]) {
    const found = [];
    for (let cursor = ''; cursor !== null;) {
      const page = await scheduler.list({ prefix: 'a', limit: 1, cursor, ...filter });
      found.push(...page.jobs.map((job) => job.data === data && job.name));
      cursor = page.cursor;
    }
    expect(found).toEqual(names);
  }
});

test('what a handler does to its data is not stored, even when its failure pauses the job', async () => {
  const { scheduler, clock } = virtualScheduler({ backend: sqlite(newPath()) });
  const spoil = ({ data }) => ((data.self = data), fail());
  await scheduler.add('job', spoil, every('1h'), { data: { to: 'ops' }, stopOnError: true }).start();
  await clock.advance('1h');
  expect(await scheduler.get('job')).toEqual(expect.objectContaining({ state: 'paused', data: { to: 'ops' } }));
  expect(await outcomesOf(scheduler, 'job')).toEqual(['failed']);
});
