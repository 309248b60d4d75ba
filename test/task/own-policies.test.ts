import { runInNewContext } from 'node:vm';
import { nextTimes, TimerTriggerPolicy } from 'tickwright';
import { describe, expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { DAY, scripted, START, watchedTask } from '../support/time.js';

describe('a plain policy', () => {
  test('is asked once for each slot, and told about the last run', async () => {
    const policy = scripted(1000, 200_000, 300_000);
    const body = ({ task, clock }) => clock.sleep(10).then(() => task.triggerCount < 3 && fail(task.triggerCount));
    const { task, clock } = watchedTask(policy, {}, body);
    task.startup();
    await clock.advance('1h');
    const told = (triggerCount, lastTime, slot, lastError, consecutiveFailures) => ({
      triggerCount,
      lastTime,
      context: {
        lastSlot: slot && new Date(START + slot),
        previousSlot: slot && new Date(START + slot),
        lastError,
        consecutiveFailures,
      },
    });
    expect(policy.asked).toEqual([
      told(0, 0, null, null, 0),
      told(1, 1010, 1000, 1, 1),
      told(2, 200_010, 200_000, 2, 2),
      told(3, 300_010, 300_000, null, 0),
    ]);
    expect(task.state).toBe('Disposed');
  });

  test('may give times that are already past', async () => {
    const { task, clock, slots, errors } = watchedTask(scripted(-5000, -4000));
    task.startup();
    await clock.advance(0);
    expect([slots, errors]).toEqual([[-5000, -4000], []]);
  });

  test.each([
    ['throws', new Error('boom'), /threw: boom/],
    ['gives an invalid date', new Date(NaN), /an invalid Date/],
    ['gives nothing', undefined, /gave undefined/],
    ['goes backwards', 500, /not after its previous slot/],
  ])('that %s is at fault', async (_, answer, message) => {
    const { task, clock, starts, errors } = watchedTask(scripted(1000, answer));
    task.startup();
    await clock.advance('1m');
    expect([starts, errors, task.state]).toEqual([[1000], [withCode('ERR_POLICY_FAULT', message)], 'Disposed']);
    expect([task.lastError, clock.pendingTimers]).toEqual([errors[0], 0]);
  });

  test('that sticks on a skipped slot does not spin', async () => {
    const { task, clock, errors } = watchedTask({ calcNextTime: () => new Date(0) }, { missed: 'skip' });
    task.startup();
    await clock.advance(0);
    expect([errors, task.state]).toEqual([[withCode('ERR_POLICY_FAULT')], 'Disposed']);
  });
});

test('a schedule that does not move forward is at fault', async () => {
  const { task, clock, errors } = watchedTask({ nextAfter: () => START + 1000, calcNextTime: fail });
  task.startup();
  await clock.advance('1m');
  expect([errors, task.state]).toEqual([[withCode('ERR_POLICY_FAULT', /nextAfter/)], 'Disposed']);
});

describe('an async policy', () => {
  function slowly(...answers) {
    const script = scripted(...answers);
    const watched = watchedTask({
      calcNextTime: (...args) => watched.clock.sleep(100).then(() => script.calcNextTime(...args)),
    });
    watched.task.startup();
    return { ...watched, asked: script.asked };
  }

  test('is waited for, and ends the task with null', async () => {
    const { task, clock, starts, errors } = slowly(1000, 2000);
    expect([task.state, task.nextTriggerTime]).toEqual(['Scheduling', null]);
    await clock.advance('3s');
    expect([starts, errors, task.state]).toEqual([[1000, 2000], [], 'Disposed']);
  });

  test('is asked the same again a minute after each fault', async () => {
    const { clock, starts, errors, asked } = slowly(new Error('down'), 'nonsense', 1000);
    await clock.advance(120_300);
    expect(errors).toEqual([withCode('ERR_POLICY_FAULT', /down/), withCode('ERR_POLICY_FAULT', /nonsense/)]);
    expect([starts, asked.map(({ lastTime }) => lastTime)]).toEqual([[120_300], [0, 0, 0]]);
  });

  test('with no time at all is reported', async () => {
    const { task, clock, errors } = slowly(null);
    await clock.advance('1s');
    expect([errors, task.state]).toEqual([[withCode('ERR_POLICY_EXHAUSTED')], 'Disposed']);
  });

  test.each([
    ['shutdown', (task) => task.shutdown(), []],
    ['dispose', (task) => task.dispose(), []],
    ['change', (task) => task.change(new TimerTriggerPolicy('3s')), [3000]],
    ['a restart', (task) => task.shutdown().startup(), [2000]],
  ])('has its answer ignored after %s', async (_, command, expected) => {
    const { task, clock, starts } = slowly(1000, 2000);
    command(task);
    await clock.advance('4s');
    expect(starts).toEqual(expected);
  });

  test('cannot be previewed', () => {
    expect(() => nextTimes({ calcNextTime: async () => fail() }, 1)).toThrow(
      withCode('ERR_INVALID_ARGUMENT', /synchronous/),
    );
  });
});

test.each([[new Date(START + DAY)], [null]])(
  'a policy that changes its task has its own answer, %j, ignored',
  async (answer) => {
    const fickle = { calcNextTime: () => (task.change(new TimerTriggerPolicy('2s')), answer) };
    const { task, clock, starts } = watchedTask(
      new TimerTriggerPolicy('1s'),
      {},
      () => task.triggerCount === 1 && task.change(fickle),
    );
    task.startup();
    await clock.advance('5s');
    expect(starts).toEqual([1000, 3000, 5000]);
  },
);

test('an async policy may dispose its task and then fail', async () => {
  const { task, clock, errors } = watchedTask({ calcNextTime: async () => (task.dispose(), fail()) });
  task.startup();
  await clock.advance(0);
  expect([task.state, errors]).toEqual(['Disposed', []]);
});

test.each([
  ['while it answers', 0, 10_000],
  ['after it failed', 1, 70_100],
])('a relative async policy keeps its pace when the clock goes back %s', async (_, failures, start) => {
  const calcNextTime = (_, last) => clock.sleep(100).then(() => (failures-- > 0 ? fail() : new Date(+last + 10_000)));
  const { task, clock, starts } = watchedTask({ relative: true, calcNextTime }, { maxCount: 1 });
  task.startup();
  clock.jump(-DAY);
  await clock.advance('2m');
  expect(starts[0] + DAY).toBeGreaterThanOrEqual(start);
  expect(starts[0] + DAY).toBeLessThanOrEqual(start + 100);
});

test('a date from another realm is a date', () => {
  expect(nextTimes({ calcNextTime: () => runInNewContext('new Date(5)') }, 1)).toEqual([new Date(5)]);
});
