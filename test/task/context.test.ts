import { AsyncLocalStorage } from 'node:async_hooks';
import { at, every, Task, TimerTriggerPolicy } from 'tickwright';
import { expect, onTestFinished, test } from 'vitest';
import { fail } from '../support/errors.js';
import { watchedTask } from '../support/time.js';

const tenant = new AsyncLocalStorage();

test('with real timers, runs keep the context of startup through a change', async () => {
  const seen = [];
  const task = new Task(() => seen.push(tenant.getStore()), new TimerTriggerPolicy('1h'), 3);
  onTestFinished(() => task.dispose());
  tenant.run('boot', () => task.startup());
  tenant.run('tenant-a', () => task.change(new TimerTriggerPolicy(1)));
  await task.finished;
  expect(seen).toEqual(['boot', 'boot', 'boot']);
});

test.each([
  ['change', (task) => task.change(every('2s'))],
  ['a repeated startup', (task) => task.startup()],
  ['a read that holds up a run', (task, clock) => void task.read(() => clock.sleep('3s'))],
])('attempts and listeners keep the context of startup after %s in another', async (_, act) => {
  const seen = new Set();
  const { task, clock, starts } = watchedTask(every('1s'), { retry: { attempts: 2, delay: 100 } }, () => {
    seen.add(tenant.getStore());
    fail();
  });
  task.on('run', () => seen.add(tenant.getStore()));
  tenant.run('boot', () => task.startup());
  await tenant.run('tenant-a', () => (act(task, clock), clock.advance('10s')));
  expect([[...seen], starts.length > 4]).toEqual([['boot'], true]);
});

test('what one run enters does not reach the next, and a new startup brings its own context', async () => {
  const seen = [];
  const { task, clock } = watchedTask(every('1s'), {}, () => (seen.push(tenant.getStore()), tenant.enterWith('run')));
  tenant.run('first', () => task.startup());
  await clock.advance('2s');
  tenant.run('second', () => task.shutdown().startup());
  await clock.advance('1s');
  expect(seen).toEqual(['first', 'first', 'second']);
});

test("with real timers, a timeout is in its own task's context though another task ran just before", async () => {
  const seen = [];
  const policy = at(Date.now() + 100);
  const tasks = ['a', 'b'].map((name) => {
    const task = new Task(() => new Promise(() => {}), policy, { timeout: 5 });
    task.on('error', () => seen.push([name, tenant.getStore()].join()));
    return tenant.run(name, () => task.startup());
  });
  await Promise.all(tasks.map(({ finished }) => finished));
  expect(seen.sort()).toEqual(['a,a', 'b,b']);
});
