import { cron, Task, TimerTriggerPolicy } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fail } from '../support/errors.js';
import { DAY, HOUR, MINUTE, sinceStart, START, UTC, watchedTask } from '../support/time.js';

const hourly = cron('0 * * * *', UTC);
const minutely = cron('* * * * *', UTC);

describe('the timer', () => {
  test('a 30-day wait works, under fake timers installed after the import', () => {
    vi.useFakeTimers({ now: START });
    onTestFinished(() => vi.useRealTimers());
    const callback = vi.fn();
    new Task(callback, new TimerTriggerPolicy('30d'), 1).startup();
    vi.advanceTimersByTime(30 * DAY - 1);
    expect([callback.mock.calls.length, vi.getTimerCount()]).toEqual([0, 1]);
    vi.advanceTimersByTime(1);
    expect([callback.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
  });

  test.each([minutely, new TimerTriggerPolicy('1m')])(
    'timers 4 ms early give no early or double run',
    async (policy) => {
      class HastyClock extends VirtualClock {
        setTimeout(callback, delay) {
          return super.setTimeout(callback, delay > 4 ? delay - 4 : delay);
        }
      }
      const { task, clock, starts } = watchedTask(policy, { clock: new HastyClock(START) });
      task.startup();
      await clock.advance('3m');
      expect(starts).toEqual([MINUTE, 2 * MINUTE, 3 * MINUTE]);
    },
  );

  test('a time that passes while it is being computed runs from the timer', async () => {
    const { task, clock, starts } = watchedTask(
      { calcNextTime: (_, last) => (clock.jump(50), new Date(+last + 10)) },
      { maxCount: 3 },
    );
    task.startup();
    expect(starts).toEqual([]);
    await clock.advance(0);
    expect(starts).toEqual([50, 100, 150]);
  });

  test('sleep is noticed within a minute', async () => {
    const { task, clock, starts } = watchedTask(cron('0 9 * * *', UTC));
    task.startup();
    clock.jump(9.5 * HOUR);
    await clock.advance('1m');
    expect(starts).toEqual([9.5 * HOUR + MINUTE]);
  });
});

describe('missed slots', () => {
  async function afterJump(policy, options, jump, body) {
    const watched = watchedTask(policy, options, body);
    watched.task.startup();
    watched.clock.jump(jump - MINUTE);
    await watched.clock.advance('1m');
    return watched;
  }

  test("'once' runs the latest and reports the rest as one stretch", async () => {
    const counts = [];
    const { clock, slots, missed } = await afterJump(hourly, {}, 5.5 * HOUR, ({ run }) => counts.push(run.missedCount));
    await clock.advance('30m');
    expect(slots).toEqual([5 * HOUR, 6 * HOUR]);
    expect(missed).toEqual([[HOUR, 4 * HOUR, 4, 'late']]);
    expect(counts).toEqual([4, 0]);
  });

  test("'skip' runs the latest only within its grace", async () => {
    expect((await afterJump(hourly, { missed: 'skip' }, 2 * HOUR + MINUTE)).slots).toEqual([2 * HOUR]);
    const { task, slots, missed } = await afterJump(hourly, { missed: 'skip' }, 2 * HOUR + MINUTE + 1);
    expect([slots, missed, sinceStart(task.nextTriggerTime)]).toEqual([[], [[HOUR, 2 * HOUR, 2, 'late']], 3 * HOUR]);
  });

  test("'skip' counts a timer from the moment it dropped a slot", async () => {
    const { task, missed } = await afterJump(
      new TimerTriggerPolicy('1h', '2h'),
      { missed: 'skip', grace: '5m' },
      2.5 * HOUR,
    );
    expect([missed, sinceStart(task.nextTriggerTime)]).toEqual([[[HOUR, HOUR, 1, 'late']], 4.5 * HOUR]);
  });

  test("'all' runs each in order, up to the limit, and then carries on", async () => {
    const { clock, slots, missed } = await afterJump(hourly, { missed: 'all', catchUpLimit: 3 }, 5.5 * HOUR);
    await clock.advance('30m');
    expect(slots).toEqual([HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR]);
    expect(missed).toEqual([[4 * HOUR, 5 * HOUR, 2, 'catchUpLimit']]);
  });

  test("a year's gap takes few questions, and its count stops at the limit", async () => {
    const schedule = cron('0,20,40 * * * * *', UTC);
    const nextAfter = vi.fn((time) => schedule.nextAfter(time));
    const { slots, missed } = await afterJump({ nextAfter, calcNextTime: fail }, {}, 365 * DAY + 40_000);
    expect(slots.slice(0, 1)).toEqual([365 * DAY]);
    expect(missed).toEqual([[20_000, 365 * DAY - 20_000, 1000, 'late']]);
    expect(nextAfter.mock.calls.length).toBeLessThan(1200);
  });

  test.each([
    ['once', [MINUTE, 4 * MINUTE], [[2 * MINUTE, 3 * MINUTE, 2, 'overlap']]],
    ['all', [MINUTE, 2 * MINUTE, 3 * MINUTE, 4 * MINUTE], []],
  ])('slots that pass during a run, under %s', async (mode, expectedSlots, expectedMissed) => {
    const slowAtFirst = ({ task, clock }) => task.triggerCount === 1 && clock.sleep('150s');
    const { task, clock, slots, missed } = watchedTask(minutely, { missed: mode }, slowAtFirst);
    task.startup();
    await clock.advance('4m');
    expect([slots, missed]).toEqual([expectedSlots, expectedMissed]);
  });

  test.each(['shutdown', 'change'])('%s reports the due slots that it drops', (command) => {
    const { task, clock, missed } = watchedTask(minutely);
    task.startup();
    clock.jump(150_000);
    task[command](hourly);
    expect(missed).toEqual([[MINUTE, 2 * MINUTE, 2, command]]);
  });

  test('a listener that hears of missed slots can stop the run that follows', async () => {
    const { task, clock, slots, missed } = watchedTask(hourly);
    task.startup().on('missed', () => task.shutdown());
    clock.jump(2 * HOUR);
    await clock.advance('1m');
    expect([slots, missed.map((stretch) => stretch[3])]).toEqual([[], ['late', 'shutdown']]);
  });

  test('a timer with no first delay can be restarted at once', () => {
    expect(watchedTask(new TimerTriggerPolicy(0, '1s')).task.startup().shutdown().startup().state).toBe('Scheduling');
  });
});

describe('with the clock set back', () => {
  test('a timer keeps its pace', async () => {
    const { task, clock, starts } = watchedTask(new TimerTriggerPolicy('5m'));
    task.startup();
    await clock.advance('7m');
    clock.jump(-DAY);
    await clock.advance('8m');
    expect(starts).toEqual([5 * MINUTE, 10 * MINUTE - DAY, 15 * MINUTE - DAY]);
  });

  test('timeouts and retry waits keep theirs', async () => {
    const options = { maxCount: 1, timeout: '2m', retry: { attempts: 2, delay: '2m' } };
    const { task, clock, starts } = watchedTask(minutely, options, () => new Promise(() => {}));
    task.startup();
    for (let turn = 0; turn < 2; turn++) {
      await clock.advance('2m');
      clock.jump(-HOUR);
    }
    await clock.advance('1m');
    expect(starts).toEqual([MINUTE, 5 * MINUTE - 2 * HOUR]);
  });

  describe.each(['waiting', 'running', 'shut down'])('while %s', (moment) => {
    test.each([
      ['3 hours, a schedule repeats no slot', 3, [1, 2]],
      ['more, a schedule plans from the new time', 4, [1, -2, -1, 0, 1]],
    ])('by %s', async (_, hours, expected) => {
      const { task, clock, slots } = watchedTask(hourly, {}, ({ clock }) => clock.sleep('10s'));
      task.startup();
      await clock.advance(moment === 'running' ? '1h5s' : '1h30s');
      if (moment === 'shut down') task.shutdown();
      clock.jump(-hours * HOUR);
      task.startup();
      await clock.advance('4h');
      expect(slots).toEqual(expected.map((hour) => hour * HOUR));
    });
  });

  test.each([
    ['after a timer', new TimerTriggerPolicy(0, '1h'), (task) => task.change(minutely)],
    ['after a restart', minutely, (task) => task.shutdown().startup()],
    ['while waiting', minutely, () => {}],
  ])('a schedule that has had no slot has none to avoid, %s', async (_, first, command) => {
    const { task, clock, slots } = watchedTask(first);
    task.startup();
    await clock.advance('10s');
    clock.jump(-2 * HOUR);
    command(task);
    await clock.advance('2m');
    expect(slots.at(-1)).toBe(2 * MINUTE - 2 * HOUR);
  });

  test('a plain policy is not blamed', async () => {
    const policy = { calcNextTime: (_, last) => new Date(+last + 1000) };
    const { task, clock, starts, errors } = watchedTask(policy, { maxCount: 2 }, ({ clock }) => clock.jump(-HOUR));
    task.startup();
    await clock.advance('2s');
    expect([starts, errors]).toEqual([[1000, 2000 - HOUR], []]);
  });
});
