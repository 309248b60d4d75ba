import { getEventListeners } from 'node:events';
import { cron, Task, TaskDisposedError, TaskState, TimerTriggerPolicy } from 'tickwright';
import { describe, expect, test, vi } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { scripted, sinceStart, UTC, watchedTask } from '../support/time.js';

const eachSecond = new TimerTriggerPolicy('1s');
const slow = ({ clock }) => clock.sleep('500ms');

describe('states', () => {
  test('a task goes through each, and ends at maxCount', async () => {
    const { task, clock, starts, states } = watchedTask(new TimerTriggerPolicy('10s', '5s'), { maxCount: 2 }, slow);
    expect(task).toMatchObject({
      state: TaskState.Ready,
      nextTriggerTime: null,
      lastTriggerTime: null,
      lastError: null,
    });
    expect(task.startup().state).toBe('Scheduling');
    expect(sinceStart(task.nextTriggerTime)).toBe(10_000);
    await clock.advance('1m');
    await task.finished;
    expect(starts).toEqual([10_000, 15_500]);
    expect(states).toEqual(['Scheduling', 'Executing', 'Scheduling', 'Executing', 'Disposed']);
    expect([task.lastTriggerTime, task.lastSuccessTime, task.lastEndTime].map(sinceStart)).toEqual([
      15_500, 16_000, 16_000,
    ]);
    expect(clock.pendingTimers).toBe(0);
  });

  test('repeating a command does nothing', async () => {
    const { task, clock, starts, states } = watchedTask(eachSecond);
    task.shutdown().startup();
    await clock.advance(600);
    task.startup().change(eachSecond);
    await clock.advance(600);
    task.shutdown().shutdown().dispose();
    task.dispose();
    expect(starts).toEqual([1000]);
    expect(states).toEqual(['Scheduling', 'Executing', 'Scheduling', 'Ready', 'Disposed']);
  });

  test('a disposed task refuses to start or change', () => {
    const { task } = watchedTask(eachSecond);
    task.dispose();
    expect(() => task.startup()).toThrow(TaskDisposedError);
    expect(() => task.change(eachSecond)).toThrow(withCode('ERR_TASK_DISPOSED'));
    expect(task.shutdown().state).toBe('Disposed');
  });

  test('a start during an earlier run rejoins it, and owes nothing for the time it was down', async () => {
    const { task, clock, starts, missed } = watchedTask(cron('* * * * * *', UTC), {}, ({ clock }) => clock.sleep(3500));
    task.startup();
    await clock.advance(1100);
    expect(task.shutdown().state).toBe('Ready');
    await clock.advance(2000);
    expect(task.startup().state).toBe('Executing');
    await clock.advance(2000);
    expect(starts).toEqual([1000, 5000]);
    expect(missed).toEqual([[4000, 4000, 1, 'overlap']]);
  });

  test('dispose aborts the run, and finished waits for it', async () => {
    let signal;
    const { task, clock } = watchedTask(eachSecond, {}, ({ run, clock }) => ((signal = run.signal), clock.sleep('5s')));
    const finished = vi.fn();
    task.startup().finished.then(finished);
    await clock.advance('2s');
    task.dispose();
    expect(signal.reason).toBeInstanceOf(TaskDisposedError);
    await clock.advance('3s');
    expect(finished).not.toHaveBeenCalled();
    await clock.advance('1s');
    expect(finished).toHaveBeenCalled();
  });

  test('idle waits for the run in flight and no longer', async () => {
    const { task, clock } = watchedTask(eachSecond, {}, slow);
    await task.startup().idle();
    await clock.advance('1s');
    const idleAt = task.idle().then(() => sinceStart(clock.now()));
    await clock.advance('5s');
    expect(await idleAt).toBe(1500);
  });

  test('one signal disposes many tasks through one listener, which goes when they do', () => {
    const controller = new AbortController();
    const tasks = Array.from({ length: 20 }, () =>
      watchedTask(eachSecond, { signal: controller.signal }).task.startup(),
    );
    expect(getEventListeners(controller.signal, 'abort')).toHaveLength(1);
    controller.abort();
    expect(new Set(tasks.map((task) => task.state))).toEqual(new Set(['Disposed']));
    expect(getEventListeners(controller.signal, 'abort')).toHaveLength(0);
    expect(watchedTask(eachSecond, { signal: controller.signal }).task.state).toBe('Disposed');
  });

  test('using and await using dispose', async () => {
    const [first, second] = [watchedTask(eachSecond).task, watchedTask(eachSecond).task];
    {
      using one = first.startup();
      await using other = second.startup();
      expect([one.state, other.state]).toEqual(['Scheduling', 'Scheduling']);
    }
    expect([first.state, second.state]).toEqual(['Disposed', 'Disposed']);
  });
});

describe('commands from inside', () => {
  const places = {
    'a callback': (act) => watchedTask(eachSecond, {}, ({ task }) => act(task)),
    'an async callback': (act) => watchedTask(eachSecond, {}, async ({ task }) => act(await task)),
    ...Object.fromEntries(
      ['run', 'success'].map((event) => [
        `a ${event} listener`,
        (act) => {
          const watched = watchedTask(eachSecond);
          watched.task.on(event, () => act(watched.task));
          return watched;
        },
      ]),
    ),
  };

  describe.each(Object.entries(places))('%s', (_, setUp) => {
    test.each([
      ['shutdown', 'Ready'],
      ['dispose', 'Disposed'],
    ])('%s is not undone', async (command, state) => {
      const { task, clock, starts } = setUp((task) => task[command]());
      task.startup();
      await clock.advance('10s');
      expect([starts, task.state, clock.pendingTimers]).toEqual([[1000], state, 0]);
    });

    test('change is not undone', async () => {
      const other = cron('*/4 * * * * *', UTC);
      const { task, clock, starts } = setUp((task) => task.change(other));
      task.startup();
      await clock.advance('10s');
      expect(starts).toEqual([1000, 4000, 8000]);
      expect(task).toMatchObject({ policy: other, triggerCount: 3, currentPolicyTriggerCount: 2 });
    });
  });

  test('a policy that disposes its task leaves no timer', () => {
    const { task, clock } = watchedTask({ calcNextTime: (_, last) => (task.dispose(), new Date(+last + 1000)) });
    expect([task.startup().state, task.nextTriggerTime, clock.pendingTimers]).toEqual(['Disposed', null, 0]);
  });

  test('every listener hears nested transitions in order', () => {
    const { task } = watchedTask(eachSecond);
    const heard = [];
    task.on('state', (to) => to === 'Scheduling' && task.shutdown());
    task.on('state', (to, from) => heard.push(`${from}>${to}`));
    task.startup();
    expect(heard).toEqual(['Ready>Scheduling', 'Scheduling>Ready']);
  });
});

describe('change', () => {
  test('while waiting, counts from now', async () => {
    const { task, clock, starts } = watchedTask(eachSecond);
    task.startup();
    await clock.advance(1500);
    task.change(new TimerTriggerPolicy('2s', '1h'));
    expect([task.triggerCount, task.currentPolicyTriggerCount, clock.pendingTimers]).toEqual([1, 0, 1]);
    await clock.advance('1m');
    expect(starts).toEqual([1000, 3500]);
  });

  test.each([
    ['has no time', () => scripted(null), 'ERR_POLICY_EXHAUSTED'],
    ['throws', () => scripted(new Error('boom')), 'ERR_POLICY_FAULT'],
    ['gives no date', () => scripted('soon'), 'ERR_POLICY_FAULT'],
  ])('to a policy that %s throws and changes nothing, as does starting on one', async (_, bad, code) => {
    const { task, clock, starts } = watchedTask(eachSecond);
    expect(() => task.startup().change(bad())).toThrow(withCode(code));
    await clock.advance('1s');
    expect([task.policy, starts]).toEqual([eachSecond, [1000]]);
    expect(() => task.shutdown().change(bad()).startup()).toThrow(withCode(code));
    expect([task.state, clock.pendingTimers]).toEqual(['Ready', 0]);
  });

  test('during a run, to a policy with no time, is reported before the task is disposed', async () => {
    const { task, clock, errors } = watchedTask(eachSecond, {}, ({ task }) => task.change(scripted(null)));
    task.startup();
    await clock.advance('1s');
    expect([errors, task.state]).toEqual([[withCode('ERR_POLICY_EXHAUSTED')], 'Disposed']);
  });
});

describe('listeners', () => {
  test('hear a run, and can be removed', async () => {
    const { task, clock } = watchedTask(eachSecond, { data: { id: 7 } });
    const heard = [];
    const remove = task.on('run', (run) => heard.push(['run', run.attempt, run.data]));
    task.on('success', (run) => heard.push(['success', sinceStart(run.scheduledTime)]));
    task.startup();
    await clock.advance('1s');
    remove();
    await clock.advance('1s');
    expect(heard).toEqual([
      ['run', 1, { id: 7 }],
      ['success', 1000],
      ['success', 2000],
    ]);
  });

  test('that fail are logged and harm nothing', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    const { task, clock, starts, errors } = watchedTask(eachSecond, { maxCount: 1 });
    task.on('run', () => fail());
    task.on('success', async () => fail());
    task.startup();
    await clock.advance('1s');
    expect([starts, errors, log.mock.calls.length]).toEqual([[1000], [], 2]);
  });
});

test('properties', () => {
  const task = new Task(() => {}, eachSecond, { properties: { a: 1 } }).set('__proto__', { b: 2 });
  expect([task.get('a'), task.get('__proto__'), task.has('b'), task.has('toString')]).toEqual([
    1,
    { b: 2 },
    false,
    false,
  ]);
  expect(Object.keys(task.properties)).toEqual(['a', '__proto__']);
  expect([task.delete('a'), task.delete('a'), task.get('a')]).toEqual([true, false, undefined]);
  expect(() => task.set('', 1)).toThrow(withCode('ERR_INVALID_ARGUMENT', /non-empty/));
});

test.each([
  [['nope', eachSecond], /callback must be a function/],
  [[fail, '* * * * *'], /Wrap it in cron/],
  [[fail, {}], /calcNextTime/],
  [[fail, undefined], /calcNextTime/],
  ...[0, -1, 1.5, NaN, '3'].map((maxCount) => [[fail, eachSecond, maxCount], /maxCount must be a whole number/]),
  [[fail, eachSecond, null], /must be an object/],
  [[fail, eachSecond, { maxcount: 1 }], /Did you mean "maxCount"/],
  [[fail, eachSecond, { missed: 'never' }], /"once", "skip", "all"/],
  [[fail, eachSecond, { retry: 3 }], /retry must be an object/],
  [[fail, eachSecond, { retry: {} }], /retry.attempts/],
  [[fail, eachSecond, { retry: { attempts: 2, factor: 0.5 } }], /retry.factor/],
  [[fail, eachSecond, { catchUpLimit: 0 }], /catchUpLimit/],
  [[fail, eachSecond, { clock: { now: Date.now } }], /clock must be/],
  [[fail, eachSecond, { signal: {} }], /AbortSignal/],
  [[fail, eachSecond, { unref: 'yes' }], /true or false/],
  [[fail, eachSecond, { properties: new Map() }], /plain object/],
])('bad arguments %# are refused', (args, message) => {
  expect(() => new Task(...args)).toThrow(withCode('ERR_INVALID_ARGUMENT', message));
});
