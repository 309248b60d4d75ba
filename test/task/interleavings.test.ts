import fc from 'fast-check';
import { cron, Task, TimerTriggerPolicy } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { expect, test } from 'vitest';
import { HOUR, START, UTC } from '../support/time.js';

const POLICIES = [
  () => new TimerTriggerPolicy(0, '700ms'),
  () => cron('* * * * * *', UTC),
  () => cron('*/3 * * * * *', UTC),
  () => ({ calcNextTime: (_, last) => new Date(+last + 900) }),
  (clock) => ({ calcNextTime: (_, last) => clock.sleep(150).then(() => new Date(+last + 400)) }),
];
const NEXT_STATES = {
  Ready: ['Scheduling', 'Executing', 'Disposed'],
  Scheduling: ['Executing', 'Ready', 'Disposed'],
  Executing: ['Scheduling', 'Ready', 'Disposed'],
  Disposed: [],
};

const step = (name, argument = fc.constant(null)) => fc.tuple(fc.constant(name), argument);
const command = fc.oneof(
  { weight: 12, arbitrary: step('startup') },
  { weight: 6, arbitrary: step('shutdown') },
  { weight: 6, arbitrary: step('change', fc.nat(POLICIES.length - 1)) },
  { weight: 6, arbitrary: step('read', fc.nat(2500)) },
  {
    weight: 3,
    arbitrary: step('jump', fc.oneof(fc.integer({ min: -5000, max: 9000 }), fc.constantFrom(HOUR, -4 * HOUR))),
  },
  { weight: 1, arbitrary: step('dispose') },
);
const sometimes = (arbitrary) => fc.oneof(fc.constant(null), fc.constant(null), arbitrary);
const scenario = fc.record({
  policy: fc.nat(POLICIES.length - 1),
  options: fc.record(
    {
      maxCount: fc.integer({ min: 1, max: 12 }),
      missed: fc.constantFrom('once', 'skip', 'all'),
      catchUpLimit: fc.constant(4),
      retry: fc.constant({ attempts: 3, delay: 300 }),
      timeout: fc.constant(1200),
    },
    { requiredKeys: ['catchUpLimit'] },
  ),
  callbacks: fc.array(fc.record({ takes: sometimes(fc.nat(3000)), fails: fc.boolean(), does: sometimes(command) }), {
    minLength: 1,
  }),
  listeners: fc.array(sometimes(command), { maxLength: 30, size: 'max' }),
  steps: fc.array(fc.oneof(command, step('advance', fc.nat(4000))), { maxLength: 50, size: 'max' }),
});

async function play({ policy, options, callbacks, listeners, steps }) {
  const clock = new VirtualClock(START);
  const faults = [];
  const check = (holds, fault) => holds || faults.push(fault);
  const timers = new Set();
  const taskClock = {
    now: () => clock.now(),
    setTimeout(callback, delay) {
      const handle = clock.setTimeout(() => (timers.delete(handle), callback()), delay);
      check(timers.add(handle).size === 1, 'a second pending timer');
      return handle;
    },
    clearTimeout: (handle) => (timers.delete(handle), clock.clearTimeout(handle)),
  };
  const running = new Set();
  let isStopped = true;
  let calls = 0;
  let runs = 0;
  let isAnnounced = false;
  let isQuiet = false;
  let latestTime = START;

  const task = new Task(
    (_, run) => {
      const { takes, fails, does } = callbacks[calls++ % callbacks.length];
      check(
        [...running].every(({ signal }) => signal.reason?.code === 'ERR_RUN_TIMEOUT'),
        'an overlap',
      );
      check(!isStopped || isAnnounced, 'an attempt after shutdown');
      check(run.attempt > 1 || ++runs <= task.maxCount, 'more than maxCount runs');
      isAnnounced = false;
      act(does);
      const end = () => {
        running.delete(run);
        if (fails) throw new Error('failed');
      };
      running.add(run);
      return takes === null ? end() : clock.sleep(takes).then(end);
    },
    POLICIES[policy](clock),
    { ...options, clock: taskClock },
  );

  function act(action) {
    const [name, argument] = (isQuiet ? null : action) ?? [];
    const progress = () => JSON.stringify([task.state, task.triggerCount, task.lastEndTime, task.nextTriggerTime]);
    latestTime = Math.max(latestTime, clock.now());
    if (name === 'jump') clock.jump(argument);
    if (name === undefined || name === 'jump' || task.state === 'Disposed') return;
    if (name === 'read') {
      task.read(async () => {
        const before = progress();
        await clock.sleep(argument);
        check(task.state === 'Disposed' || progress() === before, 'a change under a reader');
      });
      return;
    }
    if (name !== 'change') isStopped = name !== 'startup';
    task[name](name === 'change' ? POLICIES[argument](clock) : undefined);
  }

  let state = 'Ready';
  task.on('state', (to, from) => {
    check(from === state && NEXT_STATES[from].includes(to), `${state}: ${from} to ${to}`);
    state = to;
    if (from !== 'Scheduling' || to !== 'Executing') return;
    // From here the run is in flight, so a listener's shutdown lets its first attempt go ahead.
    isAnnounced = true;
    check(!isStopped, 'a run after shutdown');
  });
  task.on('error', (error, run) => check(run !== null, error.message));
  const reactions = listeners.filter((action) => action?.[0] !== 'jump');
  for (const event of ['state', 'run', 'success', 'error', 'missed']) task.on(event, () => act(reactions.shift()));
  task.on('run', (run) => check(run.scheduledTime <= clock.now(), 'an early run'));

  act(['startup']);
  for (const action of steps) await (action[0] === 'advance' ? clock.advance(action[1]) : act(action));
  // Left alone, a started task must run again: at once, or when the clock has caught up with its last slot.
  isQuiet = true;
  await clock.advance('15s');
  const runsBefore = runs;
  clock.jump(task.policy.relative ? 0 : Math.min(Math.max(latestTime - clock.now(), 0), 3 * HOUR));
  for (let turn = 0; turn < 20 && runs === runsBefore; turn++) await clock.advance('4s');
  check(['Ready', 'Disposed'].includes(task.state) || runs > runsBefore, 'a stall');
  task.dispose();
  await clock.advance('5m');
  await task.finished;
  check(timers.size === 0 && task.triggerCount === runs, 'a timer or a count left over');
  expect(faults).toEqual([]);
  return runs;
}

test('random interleavings keep every promise', async () => {
  let runs = 0;
  await fc.assert(
    fc.asyncProperty(scenario, async (given) => void (runs += await play(given))),
    { seed: 2027, numRuns: 3000 },
  );
  expect(runs).toBeGreaterThan(5000);
});
