import { expect, test } from 'vitest';
import { runModule } from '../support/processes.js';

const PRELUDE = "import { Task, TimerTriggerPolicy, cron } from 'tickwright';";

test('a rejection does not end the process', async () => {
  const { code, stdout, stderr } = await runModule(`${PRELUDE}
    const task = new Task(() => Promise.reject(new Error('boom')), new TimerTriggerPolicy(1), 3).startup();
    await task.finished;
    console.log(String(task.triggerCount));`);
  expect([code, stdout, stderr.match(/Error: boom/g).length]).toEqual([0, '3\n', 3]);
});

test('a task that is unref, shut down or refused holds no process open', async () => {
  const { code } = await runModule(`${PRELUDE}
    new Task(() => {}, cron('@yearly'), { unref: true }).startup();
    new Task(() => {}, cron('@yearly')).startup().shutdown();
    try { new Task(() => {}, cron('0 0 0 1 1 * 1999')).startup(); } catch {}`);
  expect(code).toBe(0);
});

test('disposed tasks are collected, though their policy and signal live on', async () => {
  const { stdout } = await runModule(
    `${PRELUDE}
    import { setImmediate } from 'node:timers/promises';
    const { signal } = (globalThis.controller = new AbortController());
    const policy = (globalThis.policy = new TimerTriggerPolicy(1, '1h'));
    async function make(index) {
      const task = new Task(async () => {}, policy, { signal, timeout: '1h', maxCount: 1 + (index % 2) }).startup();
      await new Promise((resolve) => task.on('success', resolve));
      await task.read(() => {});
      if (index % 2) task.dispose();
      await task.finished;
      return new WeakRef(task);
    }
    const references = await Promise.all(Array.from({ length: 200 }, (_, index) => make(index)));
    await setImmediate();
    gc();
    console.log(String(references.filter((reference) => reference.deref()).length));`,
    ['--expose-gc'],
  );
  expect(stdout).toBe('0\n');
});
