import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { every, Task, TimerTriggerPolicy } from 'tickwright';
import { inWorker } from 'tickwright/handlers';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { eventually, launch, ROOT, runModule, scratchFolder } from '../support/processes.js';
import { outcomesOf, runOnce, virtualScheduler } from '../support/schedulers.js';

const JOBS = `
  import { writeFileSync } from 'node:fs';
  import { parentPort, threadId } from 'node:worker_threads';
  import { PermanentError, RateLimitError, RetryAfterError } from '${pathToFileURL(join(ROOT, 'dist/index.js'))}';
  const write = (value) => writeFileSync(new URL('out', import.meta.url), JSON.stringify(value));
  export default (run) => { setInterval(() => {}, 1000); write({ ...run, threadId }); };
  export class Instance { execute() { write(this.constructor.name); } }
  export const spin = () => { write('spinning'); while (true); };
  export const boom = () => { throw Object.assign(new RangeError('boom', { cause: 'why' }), { code: 'E_BOOM' }); };
  export const permanent = () => { throw new PermanentError('never'); };
  export const limited = (run) => { if (Date.now() - run.scheduledTime < 1000) throw new RateLimitError('1s'); };
  export const logs = (run) => { run.log(run.tenant); run.log('done'); };
  export const later = () => { throw new RetryAfterError(5); };
  export const stray = () => new Promise(() => setTimeout(() => { throw new Error('stray'); }));
  export const exits = () => process.exit(3);
  export const hangs = () => new Promise(() => {});
  export const tidies = (run) => { run.waitUntil(Promise.reject(new Error('late'))); run.waitUntil(new Promise((done) => setTimeout(done, 50)).then(() => write('tidy'))); };
  export const progresses = () => { parentPort.postMessage({ percent: 50 }); parentPort.postMessage('nearly'); };
  export const postsThenFails = () => { parentPort.postMessage(null); throw new Error('after posting'); };
  export const talks = () => { for (let line = 0; line < 3; line++) console.log(line); };`;

function setUp() {
  const folder = scratchFolder({ 'jobs.mjs': JOBS, 'jobs.cjs': 'module.exports = { execute() {}, named() {} };' });
  const handler = (exportName, file = 'jobs.mjs') => inWorker(join(folder, file), { exportName });
  return { folder, handler, output: () => JSON.parse(readFileSync(join(folder, 'out'), 'utf8')) };
}

test('a handler of any kind runs in a thread, for a job or a task', async () => {
  const { folder, handler, output } = setUp();
  const { id, scheduledTime } = await runOnce(handler(), { data: [1] });
  expect(output()).toMatchObject({ name: 'job', id, data: [1], scheduledTime: scheduledTime.toISOString() });
  expect(output().threadId).toBeGreaterThan(0);
  const byUrl = inWorker(pathToFileURL(join(folder, 'jobs.mjs')), { exportName: 'Instance' });
  await new Task(byUrl, new TimerTriggerPolicy(0, '1h'), 1).startup().finished;
  expect(output()).toBe('Instance');
  for (const name of [undefined, 'named']) expect((await runOnce(handler(name, 'jobs.cjs'))).outcome).toBe('succeeded');
});

test.each([
  ['boom', { name: 'RangeError', message: 'boom', code: 'E_BOOM', cause: { message: 'why' } }],
  ['stray', { message: 'stray' }],
  ['exits', { message: expect.stringMatching(/ended with code 3 before/) }],
  ['hangs', { message: expect.stringMatching(/before its handler had finished/) }],
  ['absent', { message: expect.stringMatching(/has no export "absent"/) }],
])('the export %s fails the attempt', async (name, error) => {
  expect(await runOnce(setUp().handler(name))).toMatchObject({ outcome: 'failed', error });
});

test('PermanentError, RetryAfterError and RateLimitError work from a thread', async () => {
  const { handler } = setUp();
  const retry = { attempts: 2, delay: '1h' };
  expect(await runOnce(handler('permanent'), { retry })).toMatchObject({ attempts: 1 });
  expect(await runOnce(handler('later'), { retry })).toMatchObject({ attempts: 2 });
  expect(await runOnce(handler('limited'))).toMatchObject({ outcome: 'succeeded', attempts: 1 });
});

test('what a thread logs is kept with its run', async () => {
  expect(await runOnce(setUp().handler('logs'), { tenant: 'acme' })).toMatchObject({ output: 'acme\ndone' });
});

test('progress that a handler posts on parentPort does not fail the attempt', async () => {
  const entry = await runOnce(setUp().handler('progresses'), { retry: { attempts: 3, delay: 1 } });
  expect(entry).toMatchObject({ outcome: 'succeeded', attempts: 1 });
});

test('a null that a handler posts on parentPort does not hide its failure', async () => {
  const entry = await runOnce(setUp().handler('postsThenFails'));
  expect(entry).toMatchObject({ outcome: 'failed', error: { message: 'after posting' } });
});

test('the messages that Node.js posts under --watch do not fail the attempt', async () => {
  const folder = scratchFolder({
    // Node.js 24 reports each module that a thread loads in this way. With this file, older ones do too.
    'report.cjs': `require('node:worker_threads').parentPort?.postMessage({ 'watch:require': [__filename] });`,
    'job.mjs': `export default () => {};`,
    'main.mjs': `
      import { Scheduler } from '${pathToFileURL(join(ROOT, 'dist/index.js'))}';
      import { inWorker } from '${pathToFileURL(join(ROOT, 'dist/handlers.js'))}';
      const scheduler = new Scheduler().add('job', inWorker('job.mjs'), null);
      scheduler.on('afterRun', (_, { outcome }) => console.log('outcome:', outcome));
      await scheduler.start();
      await scheduler.runNow('job', { wait: true }).finally(() => scheduler.stop());`,
  });
  const watcher = launch(['--watch', '--require', './report.cjs', 'main.mjs'], { cwd: folder });
  await eventually(() => expect(watcher.stdout, watcher.stderr).toMatch(/outcome: \w+\n/));
  await watcher.kill('SIGTERM');
  expect(watcher.stdout).toContain('outcome: succeeded');
});

test('a result is kept when the thread ends before the main thread has read it', async () => {
  const folder = scratchFolder({
    'job.mjs': `
      export default ({ data: ended, waitUntil }) => {
        process.on('exit', () => {
          Atomics.store(ended, 0, 1);
          Atomics.notify(ended, 0);
        });
        // The second turn comes after the result is posted.
        setImmediate(() => setImmediate(() => process.exit(3)));
        waitUntil(new Promise(() => {}));
      };`,
  });
  const ended = new Int32Array(new SharedArrayBuffer(4));
  const attempt = inWorker(join(folder, 'job.mjs'))({ data: ended, signal: new AbortController().signal });
  expect(Atomics.wait(ended, 0, 0, 20_000)).not.toBe('timed-out');
  await expect(attempt).resolves.toBeUndefined();
});

test("a thread's clean-up does not change the outcome, and stop() waits for it", async () => {
  const { handler, output } = setUp();
  const { scheduler } = virtualScheduler();
  await scheduler.add('job', handler('tidies'), null).start();
  await scheduler.runNow('job', { wait: true });
  await scheduler.stop();
  expect([await outcomesOf(scheduler, 'job'), output()]).toEqual([['succeeded'], 'tidy']);
});

test('a timeout ends a thread that never yields, and other jobs keep time meanwhile', async () => {
  const { folder, handler } = setUp();
  const { scheduler, clock, record, runs } = virtualScheduler();
  scheduler.add('spin', handler('spin'), null, { timeout: '5s', runOnStart: true }).add('tick', record, every('1s'));
  await scheduler.start();
  await eventually(() => expect(existsSync(join(folder, 'out'))).toBe(true));
  await clock.advance('5s');
  await scheduler.stop();
  expect([await outcomesOf(scheduler, 'spin'), runs.length]).toEqual([['timedOut'], 5]);
});

test('all that a thread logs is printed, and no thread holds the process open', async () => {
  const file = JSON.stringify(join(setUp().folder, 'jobs.mjs'));
  const program = `
    import { Scheduler } from 'tickwright';
    import { inWorker } from 'tickwright/handlers';
    const scheduler = new Scheduler();
    for (const exportName of ['talks', 'spin']) scheduler.add(exportName, inWorker(${file}, { exportName }), null);
    scheduler.on('error', () => {});
    await scheduler.start();
    await scheduler.runNow('spin');
    await scheduler.runNow('talks', { wait: true });
    await scheduler.stop({ timeout: 0 });`;
  expect(await runModule(program)).toEqual({ code: 0, stdout: '0\n1\n2\n', stderr: '' });
  expect(() => inWorker('./absent.mjs')).toThrow(withCode('ERR_INVALID_ARGUMENT', /there is no .*absent\.mjs/));
});
