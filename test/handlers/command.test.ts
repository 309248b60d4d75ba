import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Task, TimerTriggerPolicy } from 'tickwright';
import { command } from 'tickwright/handlers';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { eventually, launch, scratchFolder } from '../support/processes.js';
import { outcomesOf, runOnce, virtualScheduler } from '../support/schedulers.js';

const STUBBORN = `(trap '' TERM; sh -c 'echo $$ > pid; exec sleep 600' & wait) & wait`;

/** A process that has ended stays listed, as a zombie, until some parent collects it. */
const isRunning = (pid) => existsSync(`/proc/${pid}`) && !/\) [ZX]/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
const pidIn = (cwd) => eventually(() => readFileSync(join(cwd, 'pid'), 'utf8').match(/^(\d+)\n/)[1]);

test('a command is told of its run through its environment, and nothing is spliced into its text', async () => {
  const cwd = scratchFolder();
  const data = { text: '$(touch hacked) "ü"' };
  const variables = ['JOB_NAME', 'RUN_ID', 'SCHEDULED_TIME', 'ATTEMPT', 'DATA'].map((name) => `"$TICKWRIGHT_${name}"`);
  const handler = command(`printf '%s\\n' ${variables.join(' ')} "$EXTRA" > out`, { cwd, env: { EXTRA: 'more' } });
  const { id, scheduledTime, outcome } = await runOnce(handler, { data });
  expect([outcome, existsSync(join(cwd, 'hacked'))]).toEqual(['succeeded', false]);
  const expected = ['job', id, scheduledTime.toISOString(), '1', JSON.stringify(data), 'more', ''];
  expect(readFileSync(join(cwd, 'out'), 'utf8').split('\n')).toEqual(expected);
});

test('it serves a task, and a list of arguments goes to no shell', async () => {
  const cwd = scratchFolder();
  await new Task(command(['touch', 'a b; $c'], { cwd }), new TimerTriggerPolicy(0, '1h'), 1).startup().finished;
  expect(existsSync(join(cwd, 'a b; $c'))).toBe(true);
});

test.each([
  [
    'head -c 50000000 /dev/zero | tr "\\0" x; echo " the end"; exit 3',
    {},
    /^The command exited with code 3: x{1900,2000} the end$/,
  ],
  ['echo oh no >&2; false', {}, /code 1: oh no$/],
  ['kill -USR1 $$', {}, /was ended by SIGUSR1\.$/],
  [['no-such-program'], {}, /"no-such-program" could not be started.*ENOENT/],
  ['true', { cwd: '/no/such/folder' }, /there is no folder \/no\/such\/folder/],
])('%s fails the attempt', async (text, options, message) => {
  expect((await runOnce(command(text, options))).error).toEqual(withCode('ERR_COMMAND_FAILED', message));
});

test('bad arguments, and data too large for a variable, are refused', async () => {
  for (const args of [[' '], [[]], [['ls', 1]], ['ls', { env: { A: 1 } }], ['ls', { shell: true }]])
    expect(() => command(...args)).toThrow(withCode('ERR_INVALID_ARGUMENT'));
  expect((await runOnce(command('true'), { data: 'x'.repeat(200_000) })).error.message).toMatch(/120,000 bytes/);
});

test('a timeout ends even grandchildren that ignore SIGTERM, and they do not outlive stop()', async () => {
  const cwd = scratchFolder();
  const { scheduler, clock } = virtualScheduler();
  await scheduler.add('job', command(STUBBORN, { cwd }), null, { timeout: '1m', runOnStart: true }).start();
  const pid = await pidIn(cwd);
  await clock.advance('1m');
  expect([await outcomesOf(scheduler, 'job'), isRunning(pid)]).toEqual([['timedOut'], true]);
  await scheduler.stop();
  expect(isRunning(pid)).toBe(false);
});

test('a command that is aborted may clean up first', async () => {
  const cwd = scratchFolder();
  const { scheduler } = virtualScheduler();
  const handler = command(
    `sh -c 'trap "sleep 0.1; touch clean" TERM; sleep 600 & echo $$ > pid; wait' >log 2>&1; true`,
    { cwd },
  );
  await scheduler.add('job', handler, null, { runOnStart: true }).start();
  await pidIn(cwd);
  expect([await scheduler.stop({ timeout: 0 }), existsSync(join(cwd, 'clean'))]).toEqual([
    { interrupted: ['job'] },
    true,
  ]);
});

test('a timeout keeps the last output, and the retry waits until the command has gone', async () => {
  const cwd = scratchFolder();
  const text = `echo $TICKWRIGHT_ATTEMPT >> log; trap 'sleep 0.1; echo gone >> log; exit' TERM; echo waiting; sleep 600 & wait`;
  const { error } = await runOnce(command(text, { cwd }), { timeout: '1s', retry: { attempts: 2, delay: 0 } });
  expect(error).toEqual(withCode('ERR_RUN_TIMEOUT', /Its last output: waiting$/));
  expect(readFileSync(join(cwd, 'log'), 'utf8')).toMatch(/^1\ngone\n2\n/);
});

test('what a command leaves in the background ends with it', async () => {
  const cwd = scratchFolder();
  expect((await runOnce(command('sleep 600 & echo $! > pid', { cwd }))).outcome).toBe('succeeded');
  expect(isRunning(await pidIn(cwd))).toBe(false);
});

test('a command ends when the process that started it is killed', async () => {
  const cwd = scratchFolder();
  const program = `
    const [{ Task, every }, { command }] = [require('tickwright'), require('tickwright/handlers')];
    const handler = command(${JSON.stringify(STUBBORN)}, { cwd: ${JSON.stringify(cwd)} });
    new Task((task, run) => [handler(task, run), console.log('started')][0], every('1d'), { runOnStart: true }).startup();`;
  const parent = launch(['--eval', program]);
  const pid = await pidIn(cwd);
  await eventually(() => expect(parent.stdout).toBe('started\n'));
  await parent.kill();
  await eventually(() => expect(isRunning(pid)).toBe(false));
});
