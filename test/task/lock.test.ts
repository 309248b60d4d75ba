import { cron, Task, TimerTriggerPolicy } from 'tickwright';
import { expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { DAY, scripted, sinceStart, UTC, watchedTask } from '../support/time.js';

const eachSecond = new TimerTriggerPolicy('1s');

test('readers run together, and a due run waits for the last of them', async () => {
  const { task, clock, starts } = watchedTask(eachSecond);
  task.startup();
  const read = (duration) =>
    task.read(({ state }) => clock.sleep(duration).then(() => [state, sinceStart(clock.now())]));
  const reads = [read('2s'), ...Array.from({ length: 200 }, () => read('3s'))];
  await clock.advance('3s');
  expect([await reads[0], await reads[200], starts]).toEqual([['Scheduling', 2000], ['Scheduling', 3000], [3000]]);
});

test('commands apply afterwards in order, and a later reader waits its turn', async () => {
  const other = new TimerTriggerPolicy('1h');
  const { task, clock, states } = watchedTask(eachSecond);
  task.read(() => clock.sleep('1s'));
  task.startup().change(other);
  const between = task.read((snapshot) => snapshot);
  const afterAll = task
    .shutdown()
    .idle()
    .then(() => task.state);
  expect([task.state, task.policy]).toEqual(['Ready', eachSecond]);
  await clock.advance('1s');
  expect(await between).toMatchObject({ state: 'Scheduling', policy: other });
  expect([await afterAll, states]).toEqual(['Ready', ['Scheduling', 'Ready']]);
  expect(task.startup().state).toBe('Scheduling');
});

test('a run that was already waiting for the lock does not start after shutdown', async () => {
  const { task, clock, starts, missed } = watchedTask(cron('* * * * * *', UTC));
  task.startup().read(() => clock.sleep(2500));
  await clock.advance(1500);
  task.shutdown();
  await clock.advance('5s');
  expect([starts, missed, task.state]).toEqual([[], [[1000, 2000, 2, 'shutdown']], 'Ready']);
});

test('a reader freezes the task but not its callback or its timeout', async () => {
  let signal;
  const { task, clock } = watchedTask(
    eachSecond,
    { timeout: '1s' },
    ({ run }) => new Promise(() => (signal = run.signal)),
  );
  task.startup();
  await clock.advance('1s');
  task.read(() => clock.sleep(1500));
  await clock.advance('1s');
  expect([signal.aborted, task.state, task.lastEndTime]).toEqual([true, 'Executing', null]);
  await clock.advance(500);
  expect([task.state, sinceStart(task.lastEndTime)]).toEqual(['Scheduling', 2000]);
});

test('dispose does not wait for readers', async () => {
  const { task, clock } = watchedTask(eachSecond);
  task.startup().read(() => new Promise(() => {}));
  task.dispose();
  await task.finished;
  expect([task.state, clock.pendingTimers]).toEqual(['Disposed', 0]);
});

test('a reader that fails lets go', async () => {
  const { task } = watchedTask(eachSecond);
  await expect(task.read(() => fail())).rejects.toThrow('boom');
  expect(task.startup().state).toBe('Scheduling');
});

test('a nested read is refused, but another task can be read inside one', async () => {
  const [{ task }, { task: other }] = [watchedTask(eachSecond), watchedTask(eachSecond)];
  const nested = task.read(async () => {
    await other.read(() => task.startup());
    await task.read(() => {});
  });
  await expect(nested).rejects.toEqual(withCode('ERR_NESTED_READ'));
});

test('a queued start whose policy has no time is reported', async () => {
  const { task, errors } = watchedTask(scripted(null));
  await task.read(() => void task.startup());
  await task.finished;
  expect(errors).toEqual([withCode('ERR_POLICY_EXHAUSTED')]);
});

test('finished does not wait for readers that hold up the end of a run', async () => {
  const { task, clock } = watchedTask(eachSecond, {}, ({ task }) => void task.read(() => new Promise(() => {})));
  task.startup();
  await clock.advance('1s');
  task.dispose();
  await task.finished;
  expect(sinceStart(task.lastEndTime)).toBe(1000);
});

test('idle does not wait for readers alone', async () => {
  const { task } = watchedTask(eachSecond);
  task.read(() => new Promise(() => {}));
  await expect(task.idle()).resolves.toBeUndefined();
});

test('the callback of a task that was started inside a read is not part of that read', async () => {
  const { task } = watchedTask(eachSecond);
  const state = await task.read(
    () =>
      new Promise((resolve) =>
        new Task(() => resolve(task.read(({ state }) => state)), new TimerTriggerPolicy(1), 1).startup(),
      ),
  );
  expect(state).toBe('Ready');
});

test.each([
  ['a slot is held up', 0, {}, [1000, 4000 - DAY]],
  ['the end of a run is held up', 1000, {}, [1000, 5000 - DAY]],
  ['a retry is held up', 1000, { retry: { attempts: 2 } }, [1000, 5000 - DAY]],
])('the clock going back while %s causes no stall', async (_, takes, options, expected) => {
  const { task, clock, starts } = watchedTask(eachSecond, options, ({ clock }) => clock.sleep(takes).then(fail));
  task.startup();
  await clock.advance(1500);
  task.read(() => clock.sleep(2500));
  await clock.advance(2000);
  clock.jump(-DAY);
  await clock.advance('5s');
  expect(starts.slice(0, 2)).toEqual(expected);
});

test('a slot that went stale under a reader is not the one that runs', async () => {
  const { task, clock, slots } = watchedTask(cron('* * * * * *', UTC), { maxCount: 1 });
  const remove = task.startup().on('missed', () => (remove(), task.read(() => clock.sleep('10s'))));
  clock.jump(2000);
  await clock.advance('1m');
  expect(slots).toEqual([13_000]);
});
