// `tickwright run` as it is used in a container.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CLI, jsonOf, prints, startRun, tickwright } from '../support/cli.js';
import { eventually, execute, ROOT, scratchFolder } from '../support/processes.js';
import { startReceiver } from '../support/receiver.js';

const withEnv = (cwd, env) => ({ cwd, env: { ...process.env, ...env } });
const folderWith = (settings) => scratchFolder({ 'jobs.yaml': settings });

test('a job with no policy runs at the start, and its output is text in the log and in history', async () => {
  const cwd = folderWith(`
    store: { sqlite: jobs.db }
    jobs: { hello: { runOnStart: true, command: "printf 'one\\\\n\\\\033[31mtwo\\\\302\\\\233\\\\n'" } }`);
  expect((await tickwright(cwd, 'check', 'jobs.yaml')).stdout).toMatch(/^hello: At each start\n {2}\$ printf/);
  const running = await startRun(['jobs.yaml'], { cwd });
  await prints(running, /hello: one\n\S+ hello: \\u001b\[31mtwo\\u009b\n\S+ hello succeeded/);
  expect(running.stderr).toBe('');
  const history = (...flags) => tickwright(cwd, 'history', 'jobs.yaml', 'hello', ...flags);
  expect((await history()).stdout).toMatch(/succeeded.*\n {2}\| one\n {2}\| \\u001b\[31mtwo\\u009b\n$/);
  const { stdout } = await history('--json');
  expect(stdout).toContain('one\\n\\u001b[31mtwo\\u009b');
  expect(JSON.parse(stdout).history[0].output).toBe('one\n\x1b[31mtwo\x9b');
});

test('a log that nobody reads loses output, says so, and holds up no job', async () => {
  const cwd = folderWith(`jobs:
    loud: { runOnStart: true, command: "head -c 30000000 /dev/zero | tr '\\\\0' x | fold -w 1000; touch done" }`);
  const running = await startRun(['jobs.yaml'], { cwd });
  running.child.stdout.pause();
  await eventually(() => expect(existsSync(join(cwd, 'done'))).toBe(true));
  running.child.stdout.resume();
  await prints(running, /\d+ lines of output were left out/, 'stderr');
});

test('${NAME} is read in paths, and env, shell and defaults reach every job', async () => {
  const cwd = scratchFolder({
    'volume/code.mjs': 'export default (run) => run.log(`data ${run.data}`)',
    'jobs.yaml': `
      store: { sqlite: '\${VOLUME}/jobs.db' }
      shell: bash
      env: { A: top, B: top }
      defaults: { runOnStart: true, cwd: '\${VOLUME}', data: 1, env: { C: default } }
      jobs:
        shell: { command: 'echo $0 $A $B $C $(basename $PWD)', env: { B: own } }
        code: { run: '\${VOLUME}/code.mjs', data: 2 }
        quiet: { command: echo hidden, output: discard }`,
  });
  const running = await startRun(['jobs.yaml'], withEnv(cwd, { VOLUME: join(cwd, 'volume') }));
  for (const line of [/shell: bash top own default volume\n/, /code: data 2\n/, /quiet succeeded/])
    await prints(running, line);
  expect(running.stdout).not.toContain('hidden');
  expect(existsSync(join(cwd, 'volume/jobs.db'))).toBe(true);
  expect((await tickwright(cwd, 'status', 'jobs.yaml')).stderr).toMatch(/VOLUME is not set/);
});

test.each([
  ['$DB_FILE', /write \$\{DB_FILE\} with braces/],
  ['${DB_FILE:-jobs.db}', /Only a variable's name/],
])('the path %s is refused, and not made into a file', async (path, message) => {
  expect((await tickwright(folderWith(`store: { sqlite: '${path}' }`), 'run', 'jobs.yaml')).stderr).toMatch(message);
});

describe('a job that has left the file', () => {
  const STORE = 'store: { sqlite: jobs.db }\n';
  const JOB = 'jobs: { old: { command: "true", every: 50ms, expectSuccessWithin: 100ms } }';
  const stateOfOld = async (cwd) => (await jsonOf(cwd, 'status', 'jobs.yaml', '--prefix', 'old')).jobs[0].state;

  test('is disabled, is no problem, keeps its history, and runs again when it returns', async () => {
    const cwd = folderWith(STORE + JOB);
    const first = await startRun(['jobs.yaml'], { cwd });
    await prints(first, /old succeeded/);
    await first.kill('SIGTERM');
    writeFileSync(join(cwd, 'jobs.yaml'), STORE);
    const second = await startRun(['jobs.yaml'], { cwd });
    await prints(second, /old has left jobs.yaml, so it is disabled/);
    expect(await tickwright(cwd, 'health', 'jobs.yaml')).toMatchObject({ code: 0 });
    expect((await tickwright(cwd, 'history', 'jobs.yaml', 'old')).stdout).toMatch(/succeeded/);
    writeFileSync(join(cwd, 'jobs.yaml'), STORE + JOB);
    second.kill('SIGHUP');
    await prints(second, /old succeeded/);
  });

  test('is left while an old process has it, and is never disabled by another file', async () => {
    const cwd = scratchFolder({ 'jobs.yaml': STORE + JOB, 'other.yaml': STORE });
    const old = await startRun(['jobs.yaml'], { cwd });
    writeFileSync(join(cwd, 'jobs.yaml'), STORE);
    const next = await startRun(['jobs.yaml'], { cwd });
    expect(await stateOfOld(cwd)).not.toBe('disabled');
    await old.kill('SIGTERM');
    await prints(next, /old has left/);
    await next.kill('SIGTERM');

    writeFileSync(join(cwd, 'jobs.yaml'), STORE + JOB);
    await tickwright(cwd, 'run', 'jobs.yaml', '--once');
    await tickwright(cwd, 'run', 'other.yaml', '--once');
    expect(await stateOfOld(cwd)).toBe('scheduled');
  });
});

test('after TZ has changed, check gives the times at which a stored job will run', async () => {
  const cwd = folderWith('store: { sqlite: jobs.db }\njobs: { report: { command: "true", cron: "0 9 1 1 *" } }');
  const inZone = (TZ, ...args) =>
    execute(process.execPath, [CLI, ...args, 'jobs.yaml', '--json'], withEnv(cwd, { TZ }));
  await inZone('Europe/London', 'run', '--once');
  const [checked] = JSON.parse((await inZone('Europe/Berlin', 'check')).stdout).jobs;
  await inZone('Europe/Berlin', 'run', '--once');
  const [stored] = JSON.parse((await inZone('Europe/Berlin', 'status')).stdout).jobs;
  expect(checked.times[0]).toBe(stored.nextTriggerTime);
  expect(checked.description).toMatch(/Europe\/London\), as it is stored/);
});

test('check does not migrate a store of an earlier release', async () => {
  const old = readFileSync(join(ROOT, 'test/sqlite/fixtures/story-2.db'));
  const cwd = scratchFolder({ 'jobs.db': old, 'jobs.yaml': 'store: { sqlite: jobs.db }' });
  expect(await tickwright(cwd, 'check', 'jobs.yaml')).toMatchObject({ code: 0, stderr: '' });
  expect(readFileSync(join(cwd, 'jobs.db')).equals(old)).toBe(true);
});

test('ping and notify are sent before the command exits, and --listen serves metrics that promtool accepts', async () => {
  const { url, paths, requests } = await startReceiver();
  const cwd = folderWith(`
    notify: { url: '\${SERVER}/hook' }
    jobs: { backup: { command: 'echo no disk; exit 2', runOnStart: true, ping: '\${SERVER}/secret' } }`);
  const running = await startRun(['jobs.yaml', '--listen', '0'], withEnv(cwd, { SERVER: url }));
  await prints(running, /backup failed/);
  const [, served] = /serving (http:\/\/127\.0\.0\.1:\d+)/.exec(running.stdout);
  const input = await (await fetch(`${served}/metrics`)).text();
  expect(input).toContain('{tickwright_job_name="backup"} 0');
  expect(execFileSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' })).toBe('');
  await running.kill('SIGTERM');
  expect(paths().sort()).toEqual(['/hook', '/secret/fail', '/secret/start']);
  expect(requests.find(({ text }) => text).text).toBe('backup failed: The command exited with code 2: no disk');
  expect(running.stdout + running.stderr).not.toContain('secret');
});

test('notify tells of a run that a crash has cut off, and then of the recovery', async () => {
  const { url, requests } = await startReceiver();
  const cwd = folderWith(`
    store: { sqlite: jobs.db }
    notify: ${url}/hook
    jobs: { job: { command: 'test -e mended || { echo busy; sleep 600; }', rerunInterrupted: false } }`);
  const events = () => requests.flatMap(({ notices }) => notices.map(({ event }) => event));
  const first = await startRun(['jobs.yaml'], { cwd });
  await tickwright(cwd, 'run-now', 'jobs.yaml', 'job');
  await prints(first, /busy/);
  await first.kill();
  writeFileSync(join(cwd, 'mended'), '');
  await startRun(['jobs.yaml'], { cwd });
  await eventually(() => expect(events()).toEqual(['failed']));
  await tickwright(cwd, 'run-now', 'jobs.yaml', 'job');
  await eventually(() => expect(events()).toEqual(['failed', 'recovered']));
});

test.each([
  'notify: ftp://hooks.test/SECRET',
  'notify: [https://hooks.test/SECRET]',
  'notify: { https://hooks.test/SECRET }',
  'notify: { url: https://hooks.test/a, on: https://hooks.test/SECRET }',
  'jobs: { a: { command: a, ping:https://hc.test/SECRET } }',
])('the error for %s shows no URL', async (settings) => {
  const { code, stdout, stderr } = await tickwright(folderWith(settings), 'check', 'jobs.yaml', '--json');
  expect(code).toBe(1);
  expect(stdout + stderr).not.toContain('SECRET');
});

test("a run's last ping goes where its first went, though a reload has taken the job away", async () => {
  const { url, paths } = await startReceiver();
  const cwd = folderWith(`jobs:
    job: { command: 'until [ -e go ]; do sleep 0.02; done', runOnStart: true, ping: '${url}/a' }`);
  const running = await startRun(['jobs.yaml'], { cwd });
  await eventually(() => expect(paths()).toEqual(['/a/start']));
  writeFileSync(join(cwd, 'jobs.yaml'), 'jobs: {}');
  running.kill('SIGHUP');
  await prints(running, /reloaded/);
  writeFileSync(join(cwd, 'go'), '');
  await eventually(() => expect(paths()).toEqual(['/a/start', '/a']));
});

describe('as PID 1', () => {
  const recipe = readFileSync(join(ROOT, 'docs/containers.md'), 'utf8');
  const listAfter = (word) => JSON.parse(new RegExp(`^${word} (\\[.*\\])$`, 'm').exec(recipe)[1]);

  /** Runs a command as the first process of a new namespace. */
  async function contain(cwd, command) {
    const asRoot = process.getuid() === 0 ? [] : ['--map-root-user'];
    const child = spawn('unshare', [...asRoot, '--pid', '--fork', '--mount-proc', '--kill-child', ...command], { cwd });
    onTestFinished(() => void child.kill('SIGKILL'));
    const container = { stdout: '', exited: once(child, 'close') };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (container.stdout += text));
    await prints(container, /started/);
    const pid = Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8'));
    return Object.assign(container, { pid });
  }

  test("the docs' recipe is healthy, leaves no zombie, and lets a running job finish on SIGTERM", async () => {
    const cwd = scratchFolder({
      crontab: `HOME=.\n@reboot (true &); echo waiting; until [ -e go ]; do sleep 0.02; done; echo finished\n`,
    });
    mkdirSync(join(cwd, 'node_modules/.bin'), { recursive: true });
    writeFileSync(join(cwd, 'node_modules/.bin/tickwright'), `#!/bin/sh\nexec node ${CLI} "$@"`, { mode: 0o755 });
    const inTest = (word) => word.replace('/data/', '').replace(/^9090$/, '0');
    const container = await contain(cwd, [...listAfter('ENTRYPOINT'), ...listAfter('CMD').map(inTest)]);
    await prints(container, /waiting/);
    const [, port] = /127\.0\.0\.1:(\d+)/.exec(container.stdout);
    const [program, ...args] = listAfter('HEALTHCHECK CMD').map((word) => word.replace('9090', port));
    expect((await execute(program, args)).code, 'the health check').toBe(0);
    const childrenOfInit = () => readFileSync(`/proc/${container.pid}/task/${container.pid}/children`, 'utf8').trim();
    await eventually(() => expect(childrenOfInit()).toMatch(/^\d+$/));

    process.kill(container.pid, 'SIGTERM');
    await prints(container, /stopping/);
    expect((await execute(program, args)).code, 'the health check while it stops').toBe(1);
    writeFileSync(join(cwd, 'go'), '');
    expect(await container.exited).toEqual([0, null]);
    expect(container.stdout).toMatch(/: finished\n.*succeeded/);
  });

  test('with no init, a job that leaves a zombie behind still ends', async () => {
    const cwd = folderWith('jobs: { job: { runOnStart: true, command: "(sleep 0.2; echo late) &" } }');
    await prints(await contain(cwd, [process.execPath, CLI, 'run', 'jobs.yaml']), /job: late\n.*job succeeded/);
  });
});
