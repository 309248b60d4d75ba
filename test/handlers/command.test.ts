import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Task, TimerTriggerPolicy } from 'tickwright';
import { command } from 'tickwright/handlers';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { eventually, launch, runModule, scratchFolder } from '../support/processes.js';
import { outcomesOf, runOnce, virtualScheduler, watchedScheduler } from '../support/schedulers.js';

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
  ['pwd', { cwd: '~', env: { HOME: '/no/such/home' } }, /there is no folder \/no\/such\/home/],
  ['true', { cwd: '/no/such/folder' }, /there is no folder \/no\/such\/folder/],
])('%s fails the attempt', async (text, options, message) => {
  expect((await runOnce(command(text, options))).error).toEqual(withCode('ERR_COMMAND_FAILED', message));
});

test('passwords are masked in output and in errors, and the text around them is kept', async () => {
  const ordinary = [
    '{"url":"http://api:8080/v1","status":500,"owner":"ops@example.com"}',
    'http://api:8080/users/ops@example.com http://[::1]:80/@scope/a http://api:80,ops@example.com',
  ];
  const secret = (password) => `{"db":"pg://app:${password}@db/a?b=c@d","url":"/in?password=${password}","ok":1}`;
  const passwords = ['hunter2', 'hun/t#er@2', '2027#go', '2027/go'];
  const lines = [...ordinary, ...passwords.map(secret), 'redis://:12;a"b@cache'];
  const { output, error } = await runOnce(command('echo "$TEXT"; false', { env: { TEXT: lines.join('\n') } }));
  expect(output.split('\n')).toEqual([...ordinary, ...passwords.map(() => secret('***')), 'redis://:***@cache']);
  expect(error.message).toBe(`The command exited with code 1: ${output}`);
});

test.each([
  ["the error's tail", `pg://app:hunter2@db ${'x'.repeat(1988)}`],
  ['a long line', `${'x'.repeat(15_992)} pg://app:hunter2@db`],
])('a password is masked where the cut of %s falls in its URL', async (_, TEXT) => {
  const { output, error } = await runOnce(command('printf %s "$TEXT"; false', { env: { TEXT } }));
  expect(output + error.message).not.toContain('hunter2');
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

test('an attempt lasts until what the command left in the background has ended, and has its exit code', async () => {
  const cwd = scratchFolder();
  const { error, output } = await runOnce(command('(sleep 0.3; echo done | tee file) & exit 4', { cwd }));
  expect(error.message).toMatch(/code 4/);
  expect(output).toBe('done');
  expect(readFileSync(join(cwd, 'file'), 'utf8')).toBe('done\n');
});

test("bash's process substitution writes a whole file", async () => {
  const cwd = scratchFolder();
  const text = 'seq 1 1000000 | tee >(gzip -9 > dump.gz) | sha256sum';
  expect((await runOnce(command(text, { cwd, shell: 'bash' }))).outcome).toBe('succeeded');
  expect(String(gunzipSync(readFileSync(join(cwd, 'dump.gz')))).slice(-15)).toBe('999999\n1000000\n');
});

test('a process that has left the group is neither waited for nor killed, though it keeps the output open', async () => {
  const cwd = scratchFolder();
  const text = `setsid sh -c 'echo $$ > pid; exec sleep 600' & until [ -s pid ]; do sleep 0.01; done; echo ended`;
  expect(await runOnce(command(text, { cwd }))).toMatchObject({ outcome: 'succeeded', output: 'ended' });
  expect(process.kill(Number(await pidIn(cwd)))).toBe(true);
});

test('output goes to history and to the logger, a line at a time and in order, by whichever way it is written', async () => {
  const lines = [];
  const logger = {
    info: ({ job, kind }, line) => kind === 'output' && lines.push(`${job}: ${line}`),
    warn() {},
    error() {},
  };
  const { scheduler } = watchedScheduler({ logger });
  const text = `echo a > /dev/stderr; echo b | tee /dev/stdout; printf 'c\\r\\n\\n1%%\\r2%%'`;
  scheduler.add('job', command(text), null).add('quiet', command(text, { output: 'discard' }), null);
  await scheduler.start();
  for (const name of ['job', 'quiet']) await scheduler.runNow(name, { wait: true });
  expect(lines).toEqual(['a', 'b', 'b', 'c', '', '1%', '2%'].map((line) => `job: ${line}`));
  expect(await scheduler.history('job')).toMatchObject([{ outcome: 'succeeded', output: 'a\nb\nb\nc\n\n1%\n2%' }]);
  expect((await scheduler.history('quiet'))[0]).not.toHaveProperty('output');
  expect((await scheduler.get('job')).command).toBe(text);
});

test("a task's command prints where its process does", async () => {
  const { stdout } = await runModule(`
    import { every, Task } from 'tickwright';
    import { command } from 'tickwright/handlers';
    new Task(command('echo hello'), every('1d'), { runOnStart: true, maxCount: 1 }).startup();`);
  expect(stdout).toBe('hello\n');
});

test.each(['yes', `tr '\\0' x < /dev/zero`])(
  '%s, which prints without end, fits a small heap and lets other jobs run',
  async (text) => {
    const program = `
    import { Scheduler, TimerTriggerPolicy } from 'tickwright';
    import { command } from 'tickwright/handlers';
    let characters = 0;
    const scheduler = new Scheduler({ logger: { info: (_, line) => (characters += line.length + 200), warn() {}, error() {} } });
    async function stopWhenEnough(run) {
      if (characters < 2e8 || (await scheduler.get('other')).triggerCount < 50) return;
      await scheduler.stop({ timeout: 0 });
      console.log((await scheduler.history('loud'))[0].output.length);
      await scheduler.stop();
    }
    scheduler.add('loud', command(${JSON.stringify(text)}), null, { runOnStart: true });
    await scheduler.add('other', stopWhenEnough, new TimerTriggerPolicy(1, 1)).start();`;
    const { code, stdout } = await runModule(program, ['--max-old-space-size=40']);
    expect({ code, kept: Number(stdout) }).toEqual({ code: 0, kept: 16_011 });
  },
);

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
