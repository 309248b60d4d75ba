import { join } from 'node:path';
import { at } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { expect, test } from 'vitest';
import { untilAborted } from '../scheduler/real-time.js';
import { jsonOf, tickwright } from '../support/cli.js';
import { fail } from '../support/errors.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { virtualScheduler, watchedScheduler } from '../support/schedulers.js';

/** Five reminders that have failed alike, one that has failed otherwise, and one with no code. */
async function outage() {
  const folder = scratchFolder({ 'jobs.yaml': 'store: { sqlite: ./jobs.db }' });
  const { scheduler } = watchedScheduler({ backend: sqlite(join(folder, 'jobs.db')) });
  const mail = { isDown: true };
  scheduler.define(
    'remind',
    ({ data }) => mail.isDown && fail(new Error(data < 5 ? `order ${data} timed out` : 'No address.')),
  );
  const policy = at(scheduler.now());
  await scheduler.createMany(
    [0, 1, 2, 3, 4, 5].map((data) => ({ name: `r${data}`, handler: 'remind', policy, data, tenant: `t${data % 2}` })),
  );
  await scheduler.create('orphan', { handler: 'absent', policy: at('2999-01-01T00:00Z') });
  await scheduler.start();
  await eventually(async () => expect(await scheduler.count({ failing: true })).toBe(6));
  return { scheduler, mail, folder, run: (name, ...args) => tickwright(folder, name, 'jobs.yaml', ...args) };
}

test('failures gives a cause that retry takes, and nothing changes until the count is confirmed', async () => {
  const { scheduler, mail, run } = await outage();
  expect((await run('failures')).stdout).toMatch(
    /^JOBS .*\n5 +remind +r0 +order … timed out\n1 +remind +r5 +No address\.\n$/,
  );
  mail.isDown = false;
  const filter = ['--handler', 'remind', '--cause', 'order … timed out'];
  expect(await run('retry', ...filter)).toMatchObject({
    code: 1,
    stdout: 'The filter matches 5 jobs.\n',
    stderr: expect.stringContaining('--yes'),
  });
  expect(await scheduler.count({ failing: true })).toBe(6);
  expect(await run('retry', ...filter, '--yes')).toMatchObject({
    code: 0,
    stdout: 'The filter matches 5 jobs.\n5 jobs will run again.\n',
  });
  await eventually(async () => expect(await scheduler.count({ failing: true })).toBe(1));
  expect((await run('retry', 'r5')).stdout).toBe('r5 will run again.\n');
  await eventually(async () => expect(await scheduler.count({ failing: true })).toBe(0));
  expect((await run('retry', 'r5')).stdout).toMatch(/has nothing to run again/);
});

test('the filters choose the jobs to list and to change, and a command needs a job or a filter', async () => {
  const { scheduler, folder, run } = await outage();
  const names = async (...filter) =>
    (await jsonOf(folder, 'status', 'jobs.yaml', ...filter)).jobs.map(({ name }) => name);
  expect(await names('--no-code')).toEqual(['orphan']);
  expect((await run('pause', '--tenant', 't1', '--yes')).stdout).toMatch(/3 jobs paused/);
  expect(await names('--state', 'paused')).toEqual(['r1', 'r3', 'r5']);
  for (const args of [['--yes'], ['r0', '--failing']])
    expect(await run('remove', ...args)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/either the name of a job, or a filter/),
    });
  expect((await run('remove', '--search', '', '--yes')).code).toBe(1);
  await run('remove', '--no-code', '--yes');
  expect(await scheduler.count()).toBe(6);
});

test("a group's members are counted with it, and a run that never started took no time", async () => {
  const { scheduler, run } = await outage();
  scheduler
    .group('house', at('2999-01-01T00:00Z'))
    .add('tmp', () => {})
    .add('logs', () => {});
  scheduler.define('held', (attempt) => untilAborted(attempt), { limit: { concurrency: 1 } });
  await scheduler.createMany(['a', 'b'].map((name) => ({ name, handler: 'held', policy: at(scheduler.now()) })));
  expect((await run('remove', '--search', 'hous')).stdout).toBe('The filter matches 1 job and 2 group members.\n');
  await eventually(async () => expect(await scheduler.count({ state: 'running' })).toBe(2));
  await scheduler.cancel('b');
  expect((await run('history', 'b')).stdout).toMatch(/cancelled +- +0/);
});

test('runs prints the runs of all jobs, by handler, outcome and time', async () => {
  const { run } = await outage();
  const { stdout } = await run('runs', '--handler', 'remind', '--outcome', 'failed', '--last', '1h', '--limit', '4');
  expect(stdout).toMatch(/^ENDED .*\n(\S+ +r\d +remind +failed .*\n){4}These are the latest 4 runs/);
  for (const filter of [
    ['--outcome', 'succeeded'],
    ['--handler', 'absent'],
    ['--until', '2020-01-01'],
  ])
    expect((await run('runs', ...filter)).stdout).toBe('No such run is on record.\n');
});

test.each([
  [new Error('connect ECONNREFUSED 10.0.0.5:25'), 'connect ECONNREFUSED …'],
  [
    new TypeError('fetch failed', { cause: new AggregateError([new Error('connect ETIMEDOUT')]) }),
    'fetch failed: connect ETIMEDOUT',
  ],
  [
    new Error('Request failed with status code 503 for billing@example.com'),
    'Request failed with status code 503 for …',
  ],
  [
    new Error('No customer cus_9s6XKz in S3, id 0b9e4c1e-aaaa-4bbb-8ccc-0123456789ab\nat line 2'),
    'No customer … in S3, id …',
  ],
  [new Error('550 no mailbox 7'), '550 no mailbox …'],
  [new Error('12345 failed with 401'), '… failed with 401'],
  [new Error('{\n  "error": "quota"\n}'), '{ "error": "quota" }'],
  [new Error(`${'x'.repeat(199)}😀`), 'x'.repeat(199)],
  [new RangeError(''), 'RangeError'],
])('the cause of %s has no particulars', async (error, cause) => {
  const { scheduler, clock } = virtualScheduler();
  await scheduler.add('job', () => fail(error), null, { runOnStart: true }).start();
  await clock.advance('1s');
  expect([
    (await scheduler.get('job')).cause,
    await scheduler.count({ cause }),
    await scheduler.count({ cause: 'other' }),
  ]).toEqual([cause, 1, 0]);
});

test('resume says how many jobs are still paused, and status says when it has cut its list', async () => {
  const { scheduler, mail, run } = await outage();
  const filter = ['--cause', 'order … timed out', '--yes'];
  await run('pause', ...filter);
  mail.isDown = false;
  await scheduler.runNow('r0', { wait: true });
  expect((await run('resume', ...filter)).stdout).toContain('4 jobs resumed. 1 job is still paused.');
  expect((await run('status', '--limit', '2')).stdout).toMatch(/These are the first 2 jobs/);
});

test('run-now on a one-off that is still to come says that it is an extra run', async () => {
  const { run } = await outage();
  expect((await run('run-now', 'orphan')).stdout).toContain('This is an extra run');
  expect((await run('run-now', 'r0')).stdout).not.toContain('extra run');
});
