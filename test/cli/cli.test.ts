import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, jsonOf, prints, startRun, tickwright } from '../support/cli.js';
import { eventually, launch, ROOT, scratchFolder } from '../support/processes.js';

const JOBS = `
  import { existsSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  setInterval(() => {}, 1000);
  export const quiet = () => {};
  export const fail = () => { throw new Error('two\\nlines'); };
  export const fetching = () => { throw new Error('fetch failed', { cause: new Error('connect ECONNREFUSED') }); };
  export async function wait() { console.log('waiting'); while (!existsSync('go')) await sleep(10); }`;

const folderWith = (settings) => scratchFolder({ 'jobs.mjs': JOBS, 'jobs.yaml': settings });
const run = (cwd, ...options) => startRun(['jobs.yaml', ...options], { cwd });

test('--help lists the commands, and a bad call fails', async () => {
  expect(await tickwright(ROOT, '--help')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/run[^]*check[^]*next[^]*simulate[^]*run-now/),
  });
  for (const args of [
    ['nope'],
    ['check'],
    ['next', '61 * * * *'],
    ['next', '@daily', '--count', '0'],
    ['next', '@daily', '--from', 'soon'],
    ['run', 'absent.yaml'],
  ]) {
    expect(await tickwright(ROOT, ...args)).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.not.stringMatching(/^$|\n\s+at /),
    });
  }
});

test('next takes either syntax', async () => {
  const options = ['--zone', 'Europe/Berlin', '--count', '2', '--from', '2027-03-27 12:00'];
  expect((await tickwright(ROOT, 'next', '30 2 * * *', ...options)).stdout).toBe(
    'At 02:30 every day (Europe/Berlin)\n2027-03-28T03:00:00+02:00\n2027-03-29T02:30:00+02:00\n',
  );
  expect((await jsonOf(ROOT, 'next', '30;2;*;*;*;*', ...options)).times).toEqual([
    '2027-03-28T01:00:00.000Z',
    '2027-03-29T00:30:00.000Z',
  ]);
});

test('next reads text of any kind', async () => {
  const options = ['--zone', '+01:00', '--count', '1', '--from', '2027-01-01 07:20'];
  const first = async (...call) => (await tickwright(ROOT, 'next', ...call, ...options)).stdout.split('\n')[1];
  expect(await first('FREQ=WEEKLY;BYDAY=MO')).toBe('2027-01-04T07:20:00+01:00');
  expect(await first('rate(15 minutes)')).toBe('2027-01-01T07:30:00+01:00');
  expect(await first('cron(0 8 ? * 2 *)')).toBe('2027-01-04T08:00:00+01:00');
  expect(await first('H(5-5) 9 * * *', '--key', 'report')).toBe('2027-01-01T09:05:00+01:00');
  expect((await tickwright(ROOT, 'next', 'H 9 * * *')).stderr).toMatch(/needs --key/);
});

test('next asks for --day-rule where systems disagree', async () => {
  const call = ['next', '0 0 0 1-7 * MON', '--zone', 'UTC', '--count', '1', '--from', '2027-01-01'];
  expect(await tickwright(ROOT, ...call)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/--day-rule and.*--day-rule or.*MON#1/),
  });
  expect((await jsonOf(ROOT, ...call, '--day-rule', 'and')).times).toEqual(['2027-01-04T00:00:00.000Z']);
});

describe('check and simulate', () => {
  const settings = `timeZone: America/New_York
store: { sqlite: ./jobs.db }
jobs:
  report: { run: ./jobs.mjs#fail, cron: "0 0 9 * JAN * 2999" }
  off: { run: ./jobs.mjs#fail, hourly: 0, enabled: false }
groups:
  chores: { every: 12h, jobs: { a: { run: ./jobs.mjs#fail, maxCount: 1 }, b: { run: ./jobs.mjs#fail } } }`;

  test('check shows each job in English, and touches no store', async () => {
    const folder = folderWith(settings);
    const { code, stdout } = await tickwright(folder, 'check', 'jobs.yaml');
    expect(stdout).toMatch(
      /^report: At 09:00 every day in January in 2999 \(America\/New_York\)\n {2}2999-01-01T09:00:00-05:00\n[^]*off \(disabled\)[^]*runs a, b[^]*is valid/,
    );
    expect([code, existsSync(join(folder, 'jobs.db'))]).toEqual([0, false]);
  });

  test('check fails on a bad file, and on a job that would never run', async () => {
    expect(await jsonOf(folderWith(settings.replace('12h', '12')), 'check', 'jobs.yaml')).toMatchObject({
      problems: [{ line: 7, path: 'groups.chores.every' }],
    });
    expect(await tickwright(folderWith(settings.replace('2999', '1999')), 'check', 'jobs.yaml')).toMatchObject({
      code: 1,
      stderr: 'These would never run: report.\n',
    });
  });

  test('simulate lists what would run', async () => {
    expect(
      await tickwright(folderWith(settings), 'simulate', 'jobs.yaml', '--from', '2999-01-01', '--until', '2999-01-02'),
    ).toEqual({
      code: 0,
      stderr: '',
      stdout: `2999-01-01T07:00:00-05:00  a (in chores)
2999-01-01T07:00:00-05:00  b (in chores)
2999-01-01T09:00:00-05:00  report
2999-01-01T19:00:00-05:00  b (in chores)\n`,
    });
  });
});

describe('run', () => {
  const waiting = 'jobs: { slow: { run: ./jobs.mjs#wait, timer: { firstDelay: 0, interval: 1ms } } }';

  test('logs one line for each run, as text or JSON', async () => {
    const folder = folderWith('jobs: { bad: { run: ./jobs.mjs#fail, timer: 1ms, maxCount: 2 } }');
    await prints(
      await run(folder),
      /^.* started jobs.yaml: 1 job\n(\S+ bad failed in \w+ \(for \S+\): two\\nlines\n){2}$/,
    );
    const process = await run(folder, '--json');
    await eventually(() =>
      expect(JSON.parse(process.stdout.split('\n')[2])).toMatchObject({
        event: 'run',
        name: 'bad',
        error: { message: 'two\nlines' },
      }),
    );
  });

  test.each(['SIGINT', 'SIGTERM'])('%s lets the run in flight finish, and starts no more', async (signal) => {
    const folder = folderWith(waiting);
    const process = await run(folder);
    await prints(process, /waiting\n/);
    process.kill(signal);
    await prints(process, /stopping/);
    writeFileSync(join(folder, 'go'), '');
    expect([await process.exited, process.stdout.match(/slow succeeded/g).length]).toEqual([0, 1]);
  });

  test('--stop-timeout aborts a run that outlasts it', async () => {
    const process = await run(folderWith(waiting), '--stop-timeout', '50ms');
    await prints(process, /waiting\n/);
    expect([await process.kill('SIGTERM'), process.stdout]).toEqual([1, expect.stringContaining('slow interrupted')]);
  });

  test('a reload asked for while modules load is made afterwards, whatever they do to their options', async () => {
    const settings = 'modules: [{ name: slow, use: ./slow.mjs, options: {} }]\n';
    const slow =
      "import { wait } from './jobs.mjs'; await wait(); export default (_, options) => { options.level = 1; };";
    const folder = scratchFolder({ 'jobs.mjs': JOBS, 'slow.mjs': slow, 'jobs.yaml': settings });
    const process = launch([CLI, 'run', 'jobs.yaml'], { cwd: folder });
    await prints(process, /waiting/);
    writeFileSync(join(folder, 'jobs.yaml'), `${settings}jobs: { added: { run: ./jobs.mjs#quiet, every: 20ms } }`);
    process.kill('SIGHUP');
    writeFileSync(join(folder, 'go'), '');
    await prints(process, /started[^]*reloaded[^]*added succeeded/);
  });

  test('--dashboard prints a URL that serves the jobs', async () => {
    const process = await run(folderWith(waiting), '--dashboard', '--read-only');
    const url = new URL(/dashboard at (\S+)/.exec(process.stdout)[1]);
    expect(await (await fetch(new URL(`/_api/about${url.search}`, url))).json()).toMatchObject({ readOnly: true });
  });

  test('a second signal stops at once', async () => {
    const process = await run(folderWith(waiting));
    await prints(process, /waiting\n/);
    process.kill('SIGTERM');
    await prints(process, /stopping/);
    expect([await process.kill('SIGINT'), process.stdout]).toEqual([130, expect.stringContaining('slow interrupted')]);
  });

  test.each(['SIGHUP', '--watch'])(
    '%s reloads: unchanged jobs keep their place, and a bad edit changes nothing',
    async (way) => {
      const kept = 'jobs:\n  kept: { run: ./jobs.mjs#quiet, timer: { firstDelay: 0, interval: 1h } }\n';
      const folder = folderWith(`${kept}  old: { run: ./jobs.mjs#quiet, every: 50ms }`);
      const process = await run(folder, ...(way === '--watch' ? [way] : []));
      function edit(text) {
        writeFileSync(join(folder, 'draft'), text);
        renameSync(join(folder, 'draft'), join(folder, 'jobs.yaml'));
        if (way === 'SIGHUP') process.kill(way);
      }

      edit(`${kept}  old: { run: ./jobs.mjs#quiet, every: 50 }`);
      await prints(process, /old jobs go on[^]*line 3: jobs.old.every/, 'stderr');
      edit(`concurrency: 1\n${kept}`);
      await prints(process, /concurrency needs a restart/, 'stderr');
      const seen = process.stdout.length;
      await eventually(() => expect(process.stdout.slice(seen)).toMatch(/old succeeded/));

      writeFileSync(join(folder, 'jobs.mjs'), `${JOBS}\nexport const added = () => {};`);
      edit(`${kept}  new: { run: ./jobs.mjs#added, every: 50ms }`);
      await prints(process, /reloaded[^]*new succeeded[^]*new succeeded[^]*new succeeded/);
      expect([
        process.stdout.split('reloaded')[1].includes('old succeeded'),
        process.stdout.match(/kept succeeded/g).length,
      ]).toEqual([false, 1]);
    },
  );
});

describe('beside a running scheduler', () => {
  test('status, pause, run-now, history, why and resume work through the store', async () => {
    const folder = folderWith(
      'timeZone: UTC\nstore: { sqlite: ./jobs.db }\njobs: { report: { run: ./jobs.mjs#fail, cron: "0 0 9 1 1 * 2999" } }',
    );
    const process = await run(folder);
    const say = async (command, ...args) => (await tickwright(folder, command, 'jobs.yaml', ...args)).stdout;
    expect(await say('status')).toMatch(/^JOB +STATE +NEXT.*\nreport +scheduled +2999-01-01T09:00:00Z/);
    expect(await say('pause', 'report')).toBe('report is paused.\n');
    expect(await say('why', 'report', '2999-01-01 09:00')).toBe(
      'report at 2999-01-01T09:00:00Z: The job was paused.\n',
    );
    await say('run-now', 'report');
    await prints(process, /report failed .*runNow/);
    expect(await say('history', 'report')).toMatch(/failed .* runNow: two\\nlines\n$/);
    await say('resume', 'report');
    expect(await jsonOf(folder, 'status', 'jobs.yaml')).toMatchObject({
      jobs: [{ name: 'report', state: 'scheduled', consecutiveFailures: 1 }],
    });
    expect(await tickwright(folder, 'pause', 'jobs.yaml', 'nobody')).toMatchObject({
      code: 1,
      stderr: 'There is no job or group named "nobody".\n',
    });
    writeFileSync(join(folder, 'jobs.yaml'), 'store: { sqlite: ./jobs.db }');
    expect([await say('status'), await say('remove', 'report')]).toEqual([
      expect.stringContaining('scheduled, not in file'),
      'report is removed.\n',
    ]);
  });

  test.each([
    ['jobs: {}', /has no store/],
    ['store: { sqlite: ./absent.db }', /no such database/],
  ])('%s gives an error', async (settings, message) => {
    expect(await tickwright(folderWith(settings), 'status', 'jobs.yaml')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});

test('health exits with 1 if a job has a problem, and the log warns of it', async () => {
  const cwd = folderWith(`
    store: { sqlite: jobs.db }
    jobs: { slow: { run: ./jobs.mjs#wait, every: 50ms } }`);
  const running = await run(cwd);
  await prints(running, /warning: job "slow": The run that began/, 'stderr');
  expect(await tickwright(cwd, 'health', 'jobs.yaml')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Schedulers started: 1\. Jobs: 1 in progress[^]*slow +overrunning/),
  });
  await tickwright(cwd, 'pause', 'jobs.yaml', 'slow');
  writeFileSync(join(cwd, 'go'), '');
  await prints(running, /slow succeeded/);
  const { code, stdout } = await tickwright(cwd, 'health', 'jobs.yaml', '--json');
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { storeReachable: true, counts: { paused: 1 }, problems: [] }]);
});

test('backfill, reschedule and cancel mend a job, and status filters the jobs', async () => {
  const cwd = folderWith(`
    timeZone: Asia/Tokyo
    store: { sqlite: jobs.db }
    jobs:
      report: { run: ./jobs.mjs#quiet, cron: '0 9 1 1 *' }
      flaky: { run: ./jobs.mjs#fail, at: 2999-01-01 09:00, runOnStart: true, retry: { attempts: 2, delay: 1h } }`);
  const running = await run(cwd);
  const says = async (command, ...args) => (await tickwright(cwd, command, 'jobs.yaml', ...args)).stdout;
  await prints(running, /flaky failed attempt 1, and retries in 1h/);
  expect(await says('status', '--failing')).toMatch(/^JOB.*\nflaky +retrying.*error: two.*\n$/);
  expect(await says('status', '--state', 'scheduled', '--search', 'POR')).toMatch(/^JOB.*\nreport.*\n$/);
  expect(await says('status', '--prefix', 'none')).toBe('No job matches.\n');
  expect(await says('cancel', 'flaky')).toBe(
    'The retry of flaky is cancelled. History keeps the error of its last attempt.\n',
  );
  expect(await says('backfill', 'report', '--from', '2020-01-01', '--until', '2021-01-01')).toBe(
    '2 slots of report will run. The period begins before the job existed.\n',
  );
  await prints(running, /report succeeded .*backfill, for 2021-01-01T00:00/);
  await running.kill('SIGTERM');
  expect(await says('reschedule', 'report', '30 7 * * MON')).toMatch(
    /is saved. No scheduler is started.*At 07:30 on Monday \(Asia\/Tokyo\)/,
  );
  expect((await tickwright(cwd, 'reschedule', 'jobs.yaml', 'report', '0 0 9 ? * 2')).stderr).toMatch(
    /--dialect 'quartz'/,
  );
});

test("the log gives the cause of an attempt's error, and resume says when there was no pause", async () => {
  const cwd = folderWith(`
    store: { sqlite: jobs.db }
    jobs:
      mail: { run: ./jobs.mjs#fetching, every: 1000h, runOnStart: true, retry: { attempts: 2, delay: 1ms } }`);
  const running = await run(cwd);
  await prints(running, /mail failed attempt 1, .*: fetch failed: connect ECONNREFUSED\n/);
  await prints(running, /mail failed in .*: fetch failed: connect ECONNREFUSED\n/);
  expect((await tickwright(cwd, 'resume', 'jobs.yaml', 'mail')).stdout).toBe('mail was not paused.\n');
});

test('run --once runs what is due and exits, with 1 if a run has failed', async () => {
  const jobs =
    'a: { run: ./jobs.mjs#quiet, every: 1ms, maxCount: 1 }, b: { run: ./jobs.mjs#fail, every: 1ms, maxCount: 1 }';
  const cwd = folderWith(
    `store: { sqlite: jobs.db }\njobs: { ${jobs}, c: { run: ./jobs.mjs#quiet, at: 2999-01-01T00:00Z } }`,
  );
  const once = () => tickwright(cwd, 'run', 'jobs.yaml', '--once');
  // The first call stores the jobs, and may come before their slots.
  const calls = [await once(), await once()];
  expect(calls.map(({ stdout }) => stdout).join()).toMatch(/a succeeded[^]*b failed|b failed[^]*a succeeded/);
  expect(calls.map(({ code }) => code).sort()).toEqual([0, 1]);
  expect(await once()).toMatchObject({ code: 0, stdout: expect.stringMatching(/0 runs, and the next is due at 2999/) });
  expect(await tickwright(folderWith(`jobs: { ${jobs} }`), 'run', 'jobs.yaml', '--once')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/needs a store/),
  });
});
