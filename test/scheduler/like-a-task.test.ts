import fc from 'fast-check';
import {
  backoff,
  cron,
  every,
  jitter,
  PermanentError,
  RateLimitError,
  RetryAfterError,
  Task,
  TimerTriggerPolicy,
} from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { expect, test, vi } from 'vitest';
import { virtualScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE, sinceStart, START, UTC } from '../support/time.js';

class Outage extends Error {}
const THROWN = [
  null,
  null,
  new Outage('down'),
  new PermanentError(),
  new RetryAfterError(11_003),
  new RateLimitError(5003),
];

const SCHEDULES = [() => every('1m'), () => cron('*/3 * * * *', UTC), () => jitter(every('2m'), '30s')];
const TIMERS = [
  () => new TimerTriggerPolicy(0, '50s'),
  () => backoff({ initial: '20s', max: '3m' }),
  // It can tell what was thrown from a copy of it.
  () => ({
    relative: true,
    calcNextTime: (_, last, { lastError }) => new Date(+last + (lastError instanceof Outage ? 90_011 : 30_011)),
  }),
];

const options = fc.record(
  {
    maxCount: fc.integer({ min: 1, max: 20 }),
    missed: fc.constantFrom('once', 'skip', 'all'),
    grace: fc.constant('20s'),
    catchUpLimit: fc.constant(3),
    retry: fc.constant({ attempts: 3, delay: 7001 }),
    timeout: fc.constant(100_003),
    overlap: fc.constant('cancel'),
    runOnStart: fc.constant(true),
    stopOnError: fc.constant(true),
  },
  { requiredKeys: [] },
);
const attempts = fc.array(fc.tuple(fc.constantFrom(0, 5003, 130_007), fc.constantFrom(...THROWN), fc.boolean()), {
  minLength: 1,
});

/** A task and a job behind the same few commands. Each logs all that its callback and listeners are told. */
async function contenders(policy, options, attempts) {
  function subject(clock) {
    const [log, dropped] = [[], []];
    let calls = 0;
    const note = (...facts) => log.push([sinceStart(clock.now()), ...facts]);
    async function act(run) {
      const [takes, thrown, heedsSignal] = attempts[calls++ % attempts.length];
      note('attempt', sinceStart(run.scheduledTime), run.attempt, sinceStart(run.lastSuccessfulSlot));
      dropped.push(run.missedCount);
      await Promise.race([
        clock.sleep(takes),
        ...(heedsSignal ? [new Promise((resolve) => (run.signal.onabort = resolve))] : []),
      ]);
      if (thrown) throw thrown;
    }
    function listenTo(source) {
      source.on('retry', (error, run, delay) => note('retry', error.name, run.attempt, delay));
      source.on('error', (error, run) => note('error', error.name, run?.attempt));
      source.on('missed', ({ from, until, count, reason }) =>
        dropped.push([sinceStart(from), sinceStart(until), count, reason.replace('paused', 'shutdown')]),
      );
    }
    return { clock, log, dropped, act, listenTo };
  }

  const ofTask = subject(new VirtualClock(START));
  const task = new Task((_, run) => ofTask.act(run), policy(), { ...options, clock: ofTask.clock });
  ofTask.listenTo(task);
  const unlessDisposed = (command) => (given) => task.state === 'Disposed' || task[command](given);
  task.startup();

  const { scheduler, clock } = virtualScheduler();
  const ofJob = subject(clock);
  ofJob.listenTo(scheduler);
  await scheduler.add('job', ofJob.act, policy(), options).start();
  return [
    { ...ofTask, stop: () => task.shutdown(), start: unlessDisposed('startup'), change: unlessDisposed('change') },
    {
      ...ofJob,
      stop: () => scheduler.pause('job'),
      start: () => scheduler.resume('job'),
      change: (policy) => scheduler.reschedule('job', policy),
    },
  ];
}

const fitting = (options, policies) =>
  options.overlap ? policies.filter((policy) => SCHEDULES.includes(policy)) : policies;

test('a job does just what a task does, through failures, sleep and clocks that are set back', async () => {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  const steps = fc.array(fc.tuple(fc.nat(5 * MINUTE), fc.constantFrom(0, 0, 11 * MINUTE, -2 * MINUTE, -4 * HOUR)), {
    minLength: 3,
  });
  const property = fc.asyncProperty(fc.nat(), options, attempts, steps, async (choice, given, attempts, steps) => {
    const options = { ...given, stopOnError: false };
    const policies = fitting(options, [...SCHEDULES, ...TIMERS]);
    const [task, job] = await contenders(policies[choice % policies.length], options, attempts);
    // Each notices a jump at its own moment, which decides when a run is cancelled.
    const jumpBy = (jump) => (options.overlap ? 0 : jump);
    for (const { clock } of [task, job])
      for (const [wait, jump] of steps) await clock.advance(wait).then(() => clock.jump(jumpBy(jump)));
    expect([job.log, job.dropped]).toEqual([task.log, task.dropped]);
  });
  await fc.assert(property, { seed: 5, numRuns: Number(process.env.STORIES ?? 250) });
});

test('a job does just what a task does when it is stopped, started and given new policies, mid-run or not', async () => {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  const steps = fc.array(fc.tuple(fc.nat(150), fc.constantFrom('stop', 'start', 'start', 'change'), fc.nat()), {
    minLength: 4,
  });
  let midRunCommands = 0;
  const property = fc.asyncProperty(fc.nat(), options, attempts, steps, async (choice, given, attempts, steps) => {
    // A job's resume is no start. And a job owes a new schedule's slots from the call, but a task from the end of its run.
    const changes = steps.some(([, command]) => command === 'change');
    const options = {
      ...given,
      runOnStart: false,
      // A job with one run is a one-off, whose retries are dropped when it is moved.
      ...(changes && given.maxCount === 1 && { maxCount: 2 }),
      ...(changes && { overlap: undefined, missed: given.missed?.replace('all', 'once') }),
    };
    // A job also owes a slot that is waiting out its jitter.
    const policies = fitting(options, [...SCHEDULES.slice(0, -1), ...TIMERS]);
    // A run that is stopped while it waits out a rate limit is a failure to a task, and a missed slot to a job.
    const plain = attempts.map((attempt) => (attempt[1] instanceof RateLimitError ? attempt.with(1, null) : attempt));
    const [task, job] = await contenders(policies[choice % policies.length], options, plain);
    for (const subject of [task, job]) {
      let current = choice % policies.length;
      for (const [seconds, command, next] of steps) {
        await subject.clock.advance(seconds * 1000 + 17);
        midRunCommands += Number(subject.log.at(-1)?.[1] === 'retry');
        if (command === 'change') current = (current + 1 + (next % (policies.length - 1))) % policies.length;
        await subject[command](policies[current]());
      }
      await subject.clock.advance('10m');
    }
    expect(job.log).toEqual(task.log);
    if (!changes && !options.stopOnError) expect(job.dropped).toEqual(task.dropped);
  });
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.STORIES ?? 350) });
  expect(midRunCommands).toBeGreaterThan(20);
});
