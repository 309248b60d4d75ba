// A SQLite store is made to behave as a distant server can: a write lands and its answer is lost, or comes late.
import { join } from 'node:path';
import { sqlite } from 'tickwright/sqlite';
import { expect, test } from 'vitest';
import { fail } from '../support/errors.js';
import { oneOffs } from '../support/loads.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { gate, outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { atOnce, isPast, never, reaches, untilAborted } from './real-time.js';

/** The hook that follows each of the store's methods. */
const HOOKS = { commit: 'update', lock: 'update', claim: 'claim', read: 'read' };

/** `after.update` and `after.claim` are awaited when a call has been committed, with the names that it was for. */
function setUp() {
  const backend = sqlite(join(scratchFolder(), 'jobs.db'));
  const after = { update() {}, claim() {}, read() {} };
  let listener;
  function connect(host) {
    const store = backend.connect(host);
    for (const [method, hook] of Object.entries(HOOKS)) {
      const original = store[method].bind(store);
      store[method] = async (...args) => {
        let names = method === 'commit' ? args[0].jobs.map(({ job }) => job.name) : args[0];
        const noting = (decide) => (jobs) => {
          if (method === 'claim') names = jobs.map(({ name }) => name);
          return decide(jobs);
        };
        const result = await original(...args.map((arg) => (typeof arg === 'function' ? noting(arg) : arg)));
        await after[hook](names);
        return result;
      };
    }
    const subscribe = store.subscribe.bind(store);
    store.subscribe = (given) => subscribe((listener = given));
    return Object.assign(store, { isLocal: false });
  }
  const watched = watchedScheduler({ backend: { isDurable: true, connect } });
  /** The next write of the job seems to fail, and an edit follows it before it is tried again. */
  function loseAnswerFor(name) {
    after.update = async (names) => {
      if (!names.includes(name)) return;
      after.update = () => {};
      await watched.scheduler.update(name, { data: 'edited' });
      fail(new Error('the connection was lost'));
    };
  }
  return { ...watched, after, loseAnswerFor, loseConnection: () => listener.connectionLost() };
}

test("a result whose answer is lost is announced once, and the job's own policy is still asked", async () => {
  const { scheduler, runs, loseAnswerFor } = setUp();
  const announced = [];
  scheduler.on('afterRun', ({ id }) => announced.push(id));
  const policy = { calcNextTime: (_, last) => new Date(+last + 20) };
  await scheduler.add('job', ({ id }) => runs.push(id) === 1 && loseAnswerFor('job'), policy, { maxCount: 2 }).start();
  await reaches(announced, 2);
  expect([announced, await outcomesOf(scheduler, 'job')]).toEqual([runs, ['succeeded', 'succeeded']]);
});

test("a member whose start's answer is lost still runs, once", async () => {
  const { scheduler, record, runs, loseAnswerFor } = setUp();
  scheduler.group('group', never).add('member', record);
  await scheduler.start();
  loseAnswerFor('member');
  await scheduler.runNow('group', { wait: true });
  expect([runs.length, await outcomesOf(scheduler, 'member')]).toEqual([1, ['succeeded']]);
});

test("slots that a claim has dropped are announced once, though the claim's answer is lost", async () => {
  const { scheduler, record, missed, after } = setUp();
  await scheduler.flush();
  await scheduler.create('job', { handler: 'work', policy: { at: new Date() }, missed: 'skip', grace: 50 });
  await isPast(scheduler, Date.now() + 50);
  after.claim = (names) => names.includes('job') && fail(new Error('the connection was lost'));
  await scheduler.define('work', record).start();
  await reaches(missed, 1);
  await scheduler.stop();
  expect([missed, await outcomesOf(scheduler, 'job')]).toMatchObject([[{ name: 'job', count: 1 }], ['missed']]);
});

test('a cancel that overtakes the answer to a claim aborts the run', async () => {
  const { scheduler, after } = setUp();
  after.claim = (names) => names.includes('job') && scheduler.cancel('job');
  await scheduler.add('job', (run) => run.signal.aborted || untilAborted(run), atOnce).start();
  await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['cancelled']));
});

test('a job that is added while start is under way gets its slot from runOnStart', async () => {
  const { scheduler, record, runs, after } = setUp();
  after.update = (names) =>
    names.includes('early') &&
    !runs.isAdded &&
    (runs.isAdded = scheduler.add('late', record, null, { runOnStart: true }));
  await scheduler.add('early', record, null, { runOnStart: true }).start();
  await reaches(runs, 2);
  expect(runs.map(({ name }) => name).sort()).toEqual(['early', 'late']);
});

test('a run whose claim has not been answered yet is not taken for one whose result was lost', async () => {
  const { scheduler, record, runs, after, loseConnection } = setUp();
  after.claim = async (names) => {
    if (!names.includes('job')) return;
    after.claim = () => {};
    await new Promise((resolve) => ((after.read = resolve), loseConnection()));
    // By now, whatever the worker made of that has been written.
    for (let data = 0; data < 5; data++) await scheduler.update('job', { data });
  };
  await scheduler.add('job', record, atOnce, { maxCount: 1 }).start();
  await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toContain('succeeded'));
  expect([runs.length, await outcomesOf(scheduler, 'job')]).toEqual([1, ['succeeded']]);
});

test('nor is a member that is given back because its group was stopped during its start', async () => {
  const { scheduler, record, runs, after, loseConnection } = setUp();
  const answer = gate();
  scheduler.group('group', never).add('member', record);
  await scheduler.start();
  after.update = async (names) => {
    if (!names.includes('member')) return;
    after.update = () => {};
    await new Promise((resolve) => ((after.read = resolve), loseConnection()));
    await scheduler.update('group', { grace: '1s' });
    await answer.handler();
  };
  await scheduler.runNow('group');
  await reaches(answer.entered, 1);
  const stopping = scheduler.stop({ timeout: 0 });
  answer.open();
  await stopping;
  expect([runs, await outcomesOf(scheduler, 'member')]).toEqual([[], []]);
});

test('a run that was interrupted and then cancelled is not said to have started again', async () => {
  const { scheduler, record, runs } = setUp();
  await scheduler.add('job', (run) => (record(run), untilAborted(run)), atOnce).start();
  await reaches(runs, 1);
  await scheduler.stop({ timeout: 0 });
  await scheduler.cancel('job');
  expect((await scheduler.explain('job', runs[0].scheduledTime)).message).toMatch(
    /was interrupted\. It was cancelled before it could start again\.$/,
  );
});

test.each([
  ['other data', 'new'],
  ['the same data', 'old'],
])('a createMany that takes its jobs back leaves one that another call has replaced with %s', async (_, data) => {
  const { scheduler, after } = setUp();
  const jobs = Array.from({ length: 3500 }, (_, index) => ({ name: `job-${index}`, handler: 'act', policy: never }));
  after.update = async (names) => {
    if (!names.includes('job-0')) return;
    after.update = () => {};
    await scheduler.create('job-999', { handler: 'act', policy: never });
    await scheduler.create('job-0', { handler: 'act', policy: never, data, replace: true });
  };
  const creating = scheduler.createMany(jobs.map((job) => ({ ...job, data: 'old' })));
  await expect(creating).rejects.toMatchObject({ code: 'ERR_DUPLICATE_JOB', path: [999] });
  expect((await scheduler.list()).jobs.map(({ name }) => name)).toEqual(['job-0', 'job-999']);
});

test("a handler's place is free when its attempt has ended, though the result is not yet on record", async () => {
  const { scheduler, record, runs, after } = setUp();
  const recorded = gate();
  await scheduler.createMany([...'abc'].map((name) => ({ name, handler: 'act', policy: atOnce })));
  after.update = (names) => names.length > 0 && runs.length > 0 && recorded.handler();
  await scheduler.define('act', record, { concurrency: 1 }).start();
  await reaches(runs, 3);
  recorded.open();
  expect(runs.map(({ name }) => name).sort()).toEqual(['a', 'b', 'c']);
});

test('a quick handler does not run far ahead of its results, which a crash would have it make again', async () => {
  const { scheduler, runs } = setUp();
  const unrecorded = [];
  let recorded = 0;
  scheduler.on('afterRun', () => recorded++);
  await scheduler.createMany(oneOffs('act', 100, { policy: atOnce }));
  await scheduler.define('act', (run) => unrecorded.push(runs.push(run) - recorded), { concurrency: 1 }).start();
  await reaches(runs, 100);
  expect(Math.max(...unrecorded)).toBeLessThanOrEqual(2);
});
