import {
  at,
  every,
  PermanentError,
  RateLimitError,
  RetryAfterError,
  scheduled,
  Scheduler,
  Task,
  TimerTriggerPolicy,
} from 'tickwright';
import { simulate, VirtualClock } from 'tickwright/testing';
import { describe, expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { MINUTE, sinceStart, START, watchedTask } from '../support/time.js';

const untilAborted = ({ run }) => new Promise((_, reject) => (run.signal.onabort = () => reject(run.signal.reason)));

describe('runOnStart', () => {
  test.each([
    ['a schedule', every('1m'), [10_000, 60_000, 120_000]],
    ['a timer, whose first delay it replaces', new TimerTriggerPolicy('1h', '20s'), [10_000, 30_000, 50_000]],
    ['a schedule with no time left', at(0), [10_000]],
  ])('gives a slot that counts like any other, on %s', async (_, policy, expected) => {
    const { task, clock, slots, errors } = watchedTask(policy, { runOnStart: true, maxCount: 3 });
    await clock.advance('10s');
    expect([sinceStart(task.startup().nextTriggerTime), slots]).toEqual([10_000, []]);
    await clock.advance('1h');
    expect([slots, errors, task.state]).toEqual([expected, [], 'Disposed']);
  });

  test('applies to each start and to no change, and waits for a run that is still going', async () => {
    const { task, clock, slots, starts } = watchedTask(every('1h'), { runOnStart: true }, ({ clock }) =>
      clock.sleep('5s'),
    );
    task.startup();
    await clock.advance('2s');
    task.shutdown().startup();
    await clock.advance('1m');
    task.change(every('2h'));
    await clock.advance('1m');
    expect([slots, starts]).toEqual([
      [0, 2000],
      [0, 5000],
    ]);
  });

  test('brings back no slot after the clock is set back', async () => {
    const { task, clock, slots } = watchedTask(every('1m'), { runOnStart: true });
    task.startup();
    await clock.advance('70s');
    clock.jump(-30_000);
    task.shutdown().startup();
    await clock.advance('90s');
    expect(slots).toEqual([0, 60_000, 40_000, 120_000]);
  });
});

describe("overlap: 'cancel'", () => {
  const options = { overlap: 'cancel', retry: { attempts: 9, delay: '50s' }, stopOnError: true };

  test('aborts the run at its next slot, which is no failure', async () => {
    const { task, clock, starts, errors, missed } = watchedTask(every('1m'), options, untilAborted);
    const reasons = [];
    task.on('cancel', (run) => reasons.push(run.signal.reason.code));
    task.startup();
    await clock.advance('3m');
    expect([starts, errors, missed, task.lastError, task.lastSuccessTime]).toEqual([
      [MINUTE, 2 * MINUTE, 3 * MINUTE],
      [],
      [],
      null,
      null,
    ]);
    expect(reasons).toEqual(['ERR_RUN_CANCELLED', 'ERR_RUN_CANCELLED']);
  });

  test('runs the latest slot once a callback that ignores its signal has settled', async () => {
    const { task, clock, starts, slots, missed } = watchedTask(every('1m'), options, ({ clock }) =>
      clock.sleep('130s'),
    );
    task.startup();
    await clock.advance('200s');
    expect([starts, slots, missed]).toEqual([[60_000, 190_000], [60_000, 180_000], [[120_000, 120_000, 1, 'overlap']]]);
  });

  test('starts no retry once the machine has slept past the next slot', async () => {
    const { task, clock, slots } = watchedTask(every('1m'), options, () => fail());
    task.startup();
    await clock.advance('1m');
    clock.jump(MINUTE);
    await clock.advance('50s');
    expect(slots).toEqual([60_000, 120_000]);
  });

  test('ends a wait to retry', async () => {
    const { task, clock, starts, errors } = watchedTask(every('1m'), options, () => fail());
    task.startup();
    await clock.advance('2m');
    expect([starts, errors]).toEqual([[60_000, 110_000, 120_000], []]);
  });

  test.each([
    ['maxCount', { maxCount: 1 }, () => {}],
    ['shutdown', {}, (task) => task.shutdown()],
    ['a change', {}, (task) => task.change(every('1h'))],
  ])('leaves the run alone when %s means that the next slot will not run', async (_, more, act) => {
    const { task, clock } = watchedTask(every('1m'), { ...options, ...more }, ({ clock }) => clock.sleep('90s'));
    task.startup();
    await clock.advance('70s');
    act(task);
    await clock.advance('80s');
    expect(sinceStart(task.lastSuccessTime)).toBe(150_000);
  });

  test('can be simulated', async () => {
    const { runs } = await simulate(every('1m'), {
      from: START,
      until: START + 2 * MINUTE,
      runDuration: '90s',
      overlap: 'cancel',
    });
    expect(runs.map(({ outcome, endTime }) => [outcome, sinceStart(endTime)])).toEqual([
      ['cancelled', 120_000],
      ['succeeded', 210_000],
    ]);
  });

  test.each([
    [() => new Task(fail, new TimerTriggerPolicy(1), options), /needs a schedule/],
    [() => new Task(fail, every(1), options).change(new TimerTriggerPolicy(1)), /needs a schedule/],
    [() => new Task(fail, every(1), { overlap: { allow: 2 } }), /Scheduler/],
    [() => new Task(fail, every(1), { overlap: true }), /'skip', 'cancel'/],
  ])('is refused where it cannot work: %#', (act, message) => {
    expect(act).toThrow(withCode('ERR_INVALID_ARGUMENT', message));
  });
});

test.each([
  ['an ordinary error', new Error('boom'), [1000, 2000]],
  ['a PermanentError', new PermanentError('gone'), []],
  ['a RetryAfterError', new RetryAfterError('1m', { cause: new Error('busy') }), [MINUTE, MINUTE]],
])('%s decides the waits, and each is announced', async (_, error, delays) => {
  const options = { retry: { attempts: 3, maxDelay: '5s' }, maxCount: 1 };
  const { task, clock, starts, errors } = watchedTask(new TimerTriggerPolicy(0, '1h'), options, () => fail(error));
  const retries = [];
  task.on('retry', (thrown, run, delay) => retries.push([thrown, run.attempt, delay]));
  task.startup();
  await clock.advance('1h');
  expect(retries).toEqual(delays.map((delay, index) => [error, index + 1, delay]));
  expect([starts.slice(1).map((start, index) => start - starts[index]), errors]).toEqual([delays, [error]]);
});

test('a RateLimitError is tried again at its time, uses no attempt, and is no failure', async () => {
  const attempts = [];
  const send = ({ run }) => attempts.push(run.attempt) <= 3 && fail(new RateLimitError('1m'));
  const { task, clock, starts, errors } = watchedTask(every('1h'), { stopOnError: true }, send);
  task.startup();
  await clock.advance('90m');
  expect(starts).toEqual([60, 61, 62, 63].map((minutes) => minutes * MINUTE));
  expect(attempts).toEqual([1, 1, 1, 1]);
  expect(errors).toEqual([]);
  expect(task.state).toBe('Scheduling');
  expect(() => new RateLimitError('30')).toThrow(withCode('ERR_INVALID_DURATION', /no unit/));
});

test('a RetryAfterError adds no attempt, and checks its delay', async () => {
  const { task, clock, starts } = watchedTask(every('1h'), {}, () => fail(new RetryAfterError('1s')));
  task.startup();
  await clock.advance('90m');
  expect(starts).toHaveLength(1);
  expect(() => new RetryAfterError('30')).toThrow(withCode('ERR_INVALID_DURATION', /no unit/));
});

test('lastSuccessfulSlot stays put through failures', async () => {
  const seen = [];
  const { task, clock } = watchedTask(
    every('1s'),
    {},
    ({ run }) => [2, 3].includes(seen.push(sinceStart(run.lastSuccessfulSlot))) && fail(),
  );
  task.startup();
  await clock.advance('5s');
  expect(seen).toEqual([null, 1000, 1000, 1000, 4000]);
});

describe.each([
  ['a generator', function* () {}],
  ['an async generator', async function* () {}],
])('%s', (_, generator) => {
  test.each([
    ['a callback', () => new Task(generator, every(1))],
    ['a bound callback', () => new Task(generator.bind(null), every(1))],
    ['a listener', () => new Task(fail, every(1)).on('run', generator)],
    ['a handler', () => new Scheduler().add('job', generator, every(1))],
    ['an execute method', () => new Scheduler().define('job', { execute: generator })],
    ['a decorated method', () => scheduled('@daily')({}, 'job', { value: generator })],
  ])('is refused as %s', (_, act) => {
    expect(act).toThrow(withCode('ERR_INVALID_ARGUMENT', /generator function/));
  });

  test('that a callback returns fails the run', async () => {
    const { task, clock, errors } = watchedTask(every('1s'), {}, () => generator());
    task.startup();
    await clock.advance('1s');
    expect([errors, task.lastSuccessTime]).toEqual([[withCode('ERR_INVALID_ARGUMENT', /generator/)], null]);
  });
});

test('a clock that throws is not taken for a fault of the policy', async () => {
  const clock = new VirtualClock(START);
  const { task, errors } = watchedTask(every('1s'), { clock }, () => (clock.setTimeout = () => fail()));
  task.startup();
  await expect(clock.advance('1s')).rejects.toThrow('boom');
  expect(errors).toEqual([]);
});
