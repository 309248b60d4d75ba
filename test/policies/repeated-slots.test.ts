// Policies that give their previous slot again, under a task and under a job.
import { between, jitter, nextTimes, Task } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { withCode } from '../support/errors.js';
import { watchedScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE, SECOND, sinceStart, START } from '../support/time.js';

/** Each starts the callback under the policy, and gives the faults of the policy. */
const RUNNERS = {
  async task(callback, policy, options) {
    const faults = [];
    const task = new Task((_, run) => callback(run), policy, options);
    task.on('error', (error, run) => run === null && faults.push(error));
    onTestFinished(() => task.dispose());
    task.startup();
    return faults;
  },
  async job(callback, policy, options) {
    const faults = [];
    const { scheduler } = watchedScheduler({ clock: options.clock });
    scheduler.on('error', (error, run) => run === null && faults.push(error));
    await scheduler.add('job', callback, policy, options).start();
    return faults;
  },
};

const FORMS = {
  plain: (calcNextTime) => ({ calcNextTime }),
  async: (calcNextTime) => ({ calcNextTime: async (...args) => calcNextTime(...args) }),
};

describe.each(Object.keys(RUNNERS).flatMap((runner) => Object.keys(FORMS).map((form) => [runner, form])))(
  'a %s, with a policy that is %s',
  (runner, form) => {
    const start = RUNNERS[runner];
    const policyOf = FORMS[form];

    /** A token that lasts an hour, from a provider that fails the calls with these numbers. */
    async function refresher(failingCalls, options = {}, wrap = (policy) => policy) {
      const clock = new VirtualClock(START);
      const starts = [];
      const slots = [];
      let expiresAt = START + 2 * MINUTE;
      const refresh = (run) => {
        slots.push(sinceStart(run.scheduledTime));
        if (failingCalls.includes(starts.push(sinceStart(clock.now())))) throw new Error('503');
        expiresAt = clock.now() + HOUR;
      };
      const policy = wrap(policyOf(() => new Date(expiresAt - MINUTE)));
      return { clock, starts, slots, faults: await start(refresh, policy, { clock, ...options }) };
    }

    test.each([
      ['its last time', (last) => +last],
      ['the clock', () => Date.now()],
    ])('polls at once by %s for 2,000 runs, and the event loop keeps turning', async (_, now) => {
      let runs = 0;
      let runsAtFirstTurn;
      let finish;
      const finished = new Promise((resolve) => (finish = resolve));
      const poll = () => {
        if (++runs === 1) setImmediate(() => (runsAtFirstTurn = runs));
        if (runs === 2000) finish();
      };
      const atOnce = policyOf((_, last) => new Date(now(last) + (runs < 2000 ? 0 : 1000)));
      const faults = await start(poll, atOnce, { maxCount: 2000 });
      await finished;
      expect(faults).toEqual([]);
      expect(runsAtFirstTurn, 'runs before the event loop turned').toBeLessThan(2000);
    });

    test.each([false, true])('runs on each whole hour at or after its last time (failing: %s)', async (fails) => {
      const clock = new VirtualClock(START);
      const starts = [];
      const callback = () => {
        starts.push(sinceStart(clock.now()));
        if (fails) throw new Error('down');
      };
      const hourly = policyOf((_, last) => new Date(Math.ceil(+last / HOUR) * HOUR));
      const faults = await start(callback, hourly, { clock });
      await clock.advance('3h');
      expect({ starts, faults }).toEqual({ starts: [0, HOUR, 2 * HOUR, 3 * HOUR], faults: [] });
    });

    test('makes a failed run again under its own slot, and carries on', async () => {
      const { clock, starts, slots, faults } = await refresher([1]);
      await clock.advance('61m');
      expect(faults).toEqual([]);
      expect(starts).toEqual([MINUTE, MINUTE + SECOND, HOUR + SECOND]);
      expect(slots).toEqual([MINUTE, MINUTE, HOUR + SECOND]);
    });

    test('doubles the wait up to a minute, whatever missed says, and starts from 1 s in the next outage', async () => {
      const { clock, starts } = await refresher([1, 2, 3, 4, 5, 6, 7, 8, 10], { missed: 'skip', grace: '5s' });
      await clock.advance('70m');
      const waits = starts.slice(1).map((time, index) => (time - starts[index]) / SECOND);
      expect(waits).toEqual([1, 2, 4, 8, 16, 32, 60, 60, 59 * 60, 1]);
    });

    test('makes a failed run on start again, if the policy gives a time before it', async () => {
      const clock = new VirtualClock(START);
      const starts = [];
      const callback = () => {
        if (starts.push(sinceStart(clock.now())) === 1) throw new Error('503');
      };
      const policy = policyOf(() => new Date(starts.length === 2 ? START + HOUR : 0));
      const faults = await start(callback, policy, { clock, runOnStart: true });
      await clock.advance('1m');
      expect(faults).toEqual([]);
      expect(starts).toEqual([0, SECOND]);
    });

    test('keeps the same waits inside jitter', async () => {
      vi.spyOn(Math, 'random').mockReturnValueOnce(0.1).mockReturnValue(0.9);
      const { clock, starts } = await refresher([1, 2], {}, (policy) => jitter(policy, '10s'));
      await clock.advance('5m');
      expect(starts.map((time) => time - starts[0])).toEqual([0, SECOND, 3 * SECOND]);
    });

    test('does not make again a run that failed after the end of between', async () => {
      const until = START + MINUTE + 2 * SECOND;
      const { clock, starts, faults } = await refresher([1, 2, 3, 4], {}, (policy) => between(policy, { until }));
      await clock.advance('5m');
      expect({ starts, faults }).toEqual({ starts: [MINUTE, MINUTE + SECOND, MINUTE + 3 * SECOND], faults: [] });
    });

    test('goes on to new slots inside between after a failure, however late it is', async () => {
      const clock = new VirtualClock(START);
      const slots = [];
      const callback = (run) => {
        if (slots.push(sinceStart(run.scheduledTime) / HOUR) === 2) throw new Error('down');
      };
      const catchingUp = policyOf((_, __, { previousSlot }) => new Date(+(previousSlot ?? START - 10 * HOUR) + HOUR));
      await start(callback, between(catchingUp, { until: START - 6 * HOUR }), { clock });
      await clock.advance('1s');
      expect(slots).toEqual([-9, -8, -7, -6]);
    });

    test('never runs a slot that it has reported as missed', async () => {
      const clock = new VirtualClock(START);
      const slots = [];
      const callback = (run) => {
        slots.push(sinceStart(run.scheduledTime));
        throw new Error('down');
      };
      const policy = policyOf((runs) => new Date(START + (runs === 0 ? SECOND : MINUTE)));
      const faults = await start(callback, policy, { clock, missed: 'skip' });
      await clock.advance('2s');
      clock.jump(HOUR);
      await clock.advance('90s');
      expect({ slots, faults }).toEqual({ slots: [SECOND], faults: [withCode('ERR_POLICY_FAULT')] });
    });

    test('keeps the length of the wait for a repeat when the clock is set back', async () => {
      const { clock, slots } = await refresher([1, 2, 3, 4, 5, 6, 7]);
      await clock.advance(MINUTE + 64 * SECOND);
      clock.jump(-10 * MINUTE);
      await clock.advance('61s');
      expect(slots).toEqual(Array(8).fill(MINUTE));
    });

    test('is at fault if it repeats a slot that succeeded', async () => {
      const clock = new VirtualClock(START);
      const callback = vi.fn();
      const stuck = policyOf(() => new Date(START + SECOND));
      const faults = await start(callback, stuck, { clock });
      await clock.advance('30s');
      expect(callback).toHaveBeenCalledOnce();
      expect(faults).toEqual([withCode('ERR_POLICY_FAULT', /not after its previous slot/)]);
    });
  },
);

test('the slot that follows a repeat is its own, though the clock goes back while an async policy answers', async () => {
  const clock = new VirtualClock(START);
  const slots = [];
  const callback = (_, run) => {
    if (slots.push(sinceStart(run.scheduledTime)) === 1) throw new Error('503');
  };
  async function calcNextTime(runs) {
    if (runs === 2) clock.jump(-5 * SECOND);
    return new Date(START + (runs < 2 ? MINUTE : HOUR));
  }
  const task = new Task(callback, { calcNextTime }, { clock, maxCount: 3 });
  task.on('error', () => {});
  task.startup();
  await clock.advance('2h');
  expect(slots).toEqual([MINUTE, MINUTE, HOUR]);
});

test('a preview refuses a policy that sticks on its slot', () => {
  const stuck = { calcNextTime: () => new Date(START + SECOND) };
  expect(() => nextTimes(stuck, 2, START)).toThrow(withCode('ERR_POLICY_FAULT', /previous slot/));
});
