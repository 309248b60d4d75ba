import { cron, RunTimeoutError, Task, TimerTriggerPolicy } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { describe, expect, test, vi } from 'vitest';
import { fail } from '../support/errors.js';
import { sinceStart, UTC, watchedTask } from '../support/time.js';

const eachSecond = new TimerTriggerPolicy('1s');
const hang = () => new Promise(() => {});

describe('a failure', () => {
  test.each([
    ['a throw', () => fail('boom'), 'boom'],
    ['a rejection', async () => fail('boom'), 'boom'],
    ['a rejection with nothing', () => Promise.reject(), undefined],
  ])('%s is reported, and the schedule goes on', async (_, body, thrown) => {
    const { task, clock, errors } = watchedTask(eachSecond, {}, body);
    task.startup();
    await clock.advance('2s');
    expect(errors).toEqual([thrown, thrown]);
    expect(task).toMatchObject({ state: 'Scheduling', lastError: thrown, lastSuccessTime: null });
  });

  test('goes to console.error if nobody listens, and is kept from the final run', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    const clock = new VirtualClock();
    const error = new Error('boom');
    const task = new Task(() => fail(error), eachSecond, { clock, maxCount: 1 }).startup();
    await clock.advance('1s');
    await task.finished;
    expect(log.mock.calls).toEqual([[expect.any(String), error]]);
    expect(task.lastError).toBe(error);
  });

  test('is kept after a success', async () => {
    const { task, clock } = watchedTask(eachSecond, {}, ({ task }) => task.triggerCount === 1 && fail('first'));
    task.startup();
    await clock.advance('2s');
    expect([task.lastError, sinceStart(task.lastSuccessTime)]).toEqual(['first', 2000]);
  });

  test('shuts the task down under stopOnError', async () => {
    const { task, clock, starts } = watchedTask(eachSecond, { stopOnError: true }, () => fail());
    task.startup();
    await clock.advance('5s');
    expect([starts, task.state, clock.pendingTimers]).toEqual([[1000], 'Ready', 0]);
  });
});

describe('retry', () => {
  test('waits grow, and the attempts make one run', async () => {
    const signals = new Set();
    const options = { maxCount: 1, retry: { attempts: 5, maxDelay: '5s' } };
    const body = ({ run }) => (signals.add(run.signal), fail(run.attempt));
    const { task, clock, starts, slots, errors, states } = watchedTask(eachSecond, options, body);
    task.startup();
    await clock.advance('1m');
    expect(starts).toEqual([1000, 2000, 4000, 8000, 13_000]);
    expect([new Set(slots).size, signals.size, task.triggerCount, errors]).toEqual([1, 5, 1, [5]]);
    expect(states).toEqual(['Scheduling', 'Executing', 'Disposed']);
  });

  test('a later success is a success', async () => {
    const options = { maxCount: 1, retry: { attempts: 3, delay: '10s', factor: 3 } };
    const { task, clock, errors } = watchedTask(eachSecond, options, ({ run }) => run.attempt < 3 && fail());
    task.startup();
    await clock.advance('1m');
    expect([errors, sinceStart(task.lastSuccessTime)]).toEqual([[], 41_000]);
  });

  describe.each(['shutdown', 'dispose'])('%s ends the retrying', (command) => {
    test.each([
      ['during an attempt', 1200],
      ['during a wait', 2000],
    ])('%s', async (_, time) => {
      const body = ({ clock }) => clock.sleep(500).then(() => fail('boom'));
      const { task, clock, starts, errors } = watchedTask(eachSecond, { retry: { attempts: 3 } }, body);
      task.startup();
      await clock.advance(time);
      task[command]();
      await clock.advance(300);
      expect([starts, errors, clock.pendingTimers]).toEqual([[1000], ['boom'], 0]);
    });
  });
});

describe('timeout', () => {
  test('aborts the signal, fails the attempt and ignores what it does later', async () => {
    const signals = [];
    const body = ({ run, clock }) => (signals.push(run.signal), clock.sleep('8s').then(fail));
    const { task, clock, starts, errors } = watchedTask(cron('*/10 * * * * *', UTC), { timeout: '3s' }, body);
    task.startup();
    await clock.advance('21s');
    expect(starts).toEqual([10_000, 20_000]);
    expect(errors).toEqual([expect.any(RunTimeoutError)]);
    expect(signals.map((signal) => signal.reason)).toEqual([errors[0], undefined]);
  });

  test('starts afresh for each attempt', async () => {
    const { task, clock, starts } = watchedTask(
      eachSecond,
      { maxCount: 1, timeout: '3s', retry: { attempts: 2 } },
      hang,
    );
    task.startup();
    await clock.advance('1m');
    expect([starts, sinceStart(task.lastEndTime)]).toEqual([[1000, 5000], 8000]);
  });

  test.each(['shutdown', 'dispose'])('stays armed after %s', async (command) => {
    const { task, clock, errors } = watchedTask(eachSecond, { timeout: '3s' }, hang);
    task.startup();
    await clock.advance('2s');
    task[command]();
    await clock.advance('2s');
    await task.idle();
    expect([errors, clock.pendingTimers]).toEqual([[expect.any(RunTimeoutError)], 0]);
  });
});
