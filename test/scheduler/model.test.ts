// Seeded stories mix every management call with slow and failing handlers, limits, rates, tenants, deploys and clock jumps.
// The model knows only what a user does: which policy each job had, and when it was active.
import { join } from 'node:path';
import fc from 'fast-check';
import { at, cron, every, PermanentError, RateLimitError, Scheduler } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { VirtualClock } from 'tickwright/testing';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/processes.js';
import { HOUR, MINUTE, SECOND, START, UTC } from '../support/time.js';
import { limit, LimitsModel } from './limits-model.js';

const NAMES = ['coded', 'made', 'many', 'group'];
const MEMBERS = ['first', 'second'];
// No slot is on a whole minute, which `explain` would take for all of that minute. A slot's second tells its policy.
const POLICIES = [
  every('1m', { from: 10 * SECOND }),
  every('3m', { from: 20 * SECOND }),
  cron('30 */2 * * * *', UTC),
  at(START + 7 * MINUTE + 40 * SECOND, START + 20 * MINUTE + 40 * SECOND, START + 1000 * HOUR + 40 * SECOND),
];

POLICIES.forEach((policy, index) => (policy[fc.toStringMethod] = () => `POLICIES[${index}]`));

const slotOptions = {
  missed: fc.constantFrom('once', 'skip', 'all'),
  overlap: fc.constantFrom('skip', 'cancel', { allow: 2 }),
  limit,
  tenant: fc.constantFrom('a', 'b'),
};
const runOptions = {
  retry: fc.constant({ attempts: 2, delay: 33_001 }),
  timeout: fc.constant(100_003),
  rerunInterrupted: fc.boolean(),
};
const options = fc.record({ ...slotOptions, ...runOptions }, { requiredKeys: [] });
const defaults = fc.record(
  { limit, retry: runOptions.retry, timeout: runOptions.timeout, concurrency: fc.constant(1) },
  { requiredKeys: [] },
);
const failure = fc.constantFrom(null, null, null, 'plain', 'permanent', 'rateLimit');
const command = (name, ...parts) => fc.tuple(fc.constant(name), ...parts);
const [job, policy] = [fc.constantFrom(...NAMES), fc.constantFrom(...POLICIES)];
const story = fc.record({
  concurrency: fc.constantFrom(1, 2, 1000),
  defaults,
  jobs: fc.tuple(...NAMES.map(() => fc.tuple(policy, options))),
  attempts: fc.array(fc.tuple(fc.constantFrom(0, 5003, 70_001, 190_007), failure, fc.boolean()), {
    minLength: 3,
  }),
  commands: fc.array(
    fc.tuple(
      fc.nat(150),
      fc.oneof(
        ...['pause', 'resume', 'resume', 'runNow', 'cancel', 'backfill'].map((name) => command(name, job)),
        command('enable', job, fc.boolean()),
        command('reschedule', job, policy),
        command('update', job, options),
        command('recreate', policy, options, fc.constantFrom('replace', 'remove', 'removeMany')),
        command('restart', fc.nat(6), fc.boolean(), defaults),
        command('jump', fc.constantFrom(7 * MINUTE, -2 * MINUTE)),
      ),
    ),
    { minLength: 10, maxLength: 30 },
  ),
});

const forGroup = ({ missed, overlap, limit }) => ({
  missed,
  limit,
  overlap: typeof overlap === 'object' ? 'skip' : overlap,
});

const RATE_LIMITED_FOR = 9001;

async function play({ concurrency, defaults, jobs, attempts, commands }, newBackend) {
  const clock = new VirtualClock(START);
  const faults = [];
  const check = (holds, ...fault) =>
    holds || faults.push(fault.map((part) => (part > START - HOUR ? new Date(part) : part)));
  /** For each job: its policy and holds, the slots that it has been owed, and the first attempts that it has had. */
  const model = {};
  const begin = (name, policy) =>
    (model[name] = {
      policy,
      paused: false,
      enabled: true,
      since: clock.now(),
      owed: new Set(),
      starts: [],
      heard: [],
    });
  /** The times at which a process was down, or its clock leapt. */
  const outages = [];
  /** The times that the clock has shown twice. An edit made then can overtake a slot that had come once already. */
  const repeats = [];
  const limits = new LimitsModel(clock, concurrency, check);
  let isQuiet = false;
  let calls = 0;
  let scheduler;

  /** Called before each edit, so that a slot is owed under the policy that was in force when it came. */
  function accrue(name) {
    const job = model[name];
    if (!job.paused && job.enabled)
      for (let slot = job.policy.nextAfter(job.since); slot <= clock.now(); slot = job.policy.nextAfter(slot))
        job.owed.add(slot);
    job.since = Math.max(job.since, clock.now());
  }

  async function handler(run) {
    const [takes, failure, heedsSignal] = isQuiet ? [0] : attempts[calls++ % attempts.length];
    check(run.scheduledTime <= Math.max(clock.now(), latestTime), 'early', run.id);
    limits.began(run);
    if (failure === 'rateLimit') {
      limits.rateLimited(run, RATE_LIMITED_FOR);
      limits.going.delete(run);
      throw new RateLimitError(RATE_LIMITED_FOR);
    }
    if (run.attempt === 1) model[run.name].starts.push(run.id);
    await Promise.race([
      clock.sleep(takes),
      ...(heedsSignal ? [new Promise((resolve) => (run.signal.onabort = resolve))] : []),
    ]);
    limits.going.delete(run);
    if (failure) throw failure === 'plain' ? new Error('failed') : new PermanentError();
  }

  async function boot(defaults) {
    const backend = newBackend();
    if (backend || !scheduler) {
      scheduler = new Scheduler({
        clock,
        backend,
        concurrency,
        historyLimit: 10_000,
        logger: { warn() {}, error: console.error },
      });
      scheduler.on('error', (error, run) => check(run !== null, error.stack));
      scheduler.on('missed', ({ name, from }) => model[name].heard.push([+from, clock.now()]));
      for (const event of ['beforeGroup', 'afterGroup']) scheduler.on(event, () => limits.groupWasActive());
      scheduler.use((run, next) => (MEMBERS.includes(run.name) && limits.groupWasActive(), next()));
      scheduler.add('coded', handler, ...jobs[0]);
      const group = scheduler.group('group', jobs[3][0], forGroup(jobs[3][1]));
      for (const name of MEMBERS) group.add(name, handler, { retry: jobs[3][1].retry });
    }
    limits.deployed(defaults);
    await scheduler.define('act', handler, { ...defaults, replace: true }).start();
  }

  async function stop(isPatient) {
    let isStopped = false;
    const stopping = scheduler.stop(isPatient ? {} : { timeout: 0 }).then(() => (isStopped = true));
    for (await clock.advance(0); !isStopped;) await clock.advance('10s');
    await stopping;
  }

  const edit = (name, changes) => (accrue(name), Object.assign(model[name], changes));
  const act = {
    pause: (name) => (edit(name, { paused: true }), scheduler.pause(name)),
    resume: (name) => (edit(name, { paused: false }), scheduler.resume(name)),
    enable: (name, enabled) => (edit(name, { enabled }), scheduler.update(name, { enabled })),
    reschedule: (name, policy) => (edit(name, { policy }), scheduler.reschedule(name, policy)),
    update(name, options) {
      if (name === 'group') return scheduler.update(name, forGroup(options));
      limits.options[name] = { ...limits.options[name], ...options };
      return scheduler.update(name, options);
    },
    runNow: (name) => scheduler.runNow(name),
    cancel: (name) => scheduler.cancel(name),
    backfill: (name) => scheduler.backfill(name, { from: clock.now() - 6 * MINUTE, until: clock.now() }),
    async recreate(policy, options, way) {
      if (way === 'replace') edit('made', { policy, enabled: true });
      else {
        await (way === 'remove' ? scheduler.remove('made') : scheduler.removeMany({ prefix: 'made' }));
        begin('made', policy);
      }
      limits.options.made = options;
      await scheduler.create('made', { handler: 'act', policy, ...options, replace: way === 'replace' });
    },
    async restart(minutes, isPatient, defaults) {
      const from = clock.now();
      await stop(isPatient);
      await clock.advance(minutes * MINUTE);
      await boot(defaults);
      outages.push([from, clock.now()]);
    },
    async jump(step) {
      for (const name of NAMES) accrue(name);
      const from = clock.now();
      clock.jump(step);
      if (step < 0) repeats.push([from + step, latestTime]);
      if (step < 0) limits.forgetTimes();
      // A jump is noticed within a minute.
      await clock.advance('1m');
      outages.push([Math.min(from, from + step), Math.max(from, clock.now())]);
    },
  };

  let latestTime = START;
  for (const [index, name] of [...NAMES, ...MEMBERS].entries()) begin(name, jobs[index]?.[0]);
  for (const index of [0, 1, 2]) limits.options[NAMES[index]] = jobs[index][1];
  await boot(defaults);
  await scheduler.createMany(
    [1, 2].map((index) => ({ name: NAMES[index], handler: 'act', policy: jobs[index][0], ...jobs[index][1] })),
  );
  for (const [seconds, [name, ...given]] of commands) {
    await clock.advance(seconds * SECOND + 13);
    latestTime = Math.max(latestTime, clock.now());
    // What was set for later by a clock that has since gone back waits for that time to come again.
    if (clock.now() > (repeats.at(-1)?.[1] ?? 0) + MINUTE)
      for (const name of Object.keys(limits.options)) limits.checkWait(await scheduler.get(name));
    await act[name](...given);
  }
  isQuiet = true;
  for (const name of NAMES) await act.resume(name).then(() => act.enable(name, true));
  await clock.advance(Math.max(latestTime - clock.now(), 0) + 15 * MINUTE);
  // Just before the slots of a minute, those of the last have all had their turn under a rate.
  await clock.advance(MINUTE - (clock.now() % MINUTE) + 9 * SECOND);
  for (let minutes = 0; minutes < 600 && (await scheduler.count({ state: 'running' })) > 0; minutes += 5)
    await clock.advance('5m');
  await stop(true);

  const outcomes = [];
  for (const name of NAMES) {
    accrue(name);
    const { owed, starts, heard } = model[name];
    const history = await scheduler.history(name);
    const missed = history.filter(({ outcome }) => outcome === 'missed');
    outcomes.push(...history.map(({ outcome, reason }) => reason ?? outcome));
    check(
      missed
        .map(({ scheduledTime }) => +scheduledTime)
        .reverse()
        .join() === heard.map(([from]) => from).join(),
      'events differ from history',
      name,
    );
    check(!(await scheduler.get(name)).running, 'stuck', name);
    for (const slot of owed) {
      const runs = history.filter(({ id }) => id === `${name}@${new Date(slot).toISOString()}`);
      const [own, dropped] = [
        runs.filter(({ trigger }) => trigger === 'schedule'),
        missed.filter(
          ({ scheduledTime: from, until }) => from <= slot && slot <= until && (slot - from) % MINUTE === 0,
        ),
      ];
      const ended = own.filter(({ outcome }) => outcome !== 'interrupted');
      const accounts = Math.min(own.length, 1) + dropped.length;
      const isRepeat = repeats.some(([from, until]) => from <= slot && slot <= until);
      check(
        ended.length <= 1 && (accounts === 1 || (accounts === 0 && isRepeat)),
        'not accounted for once',
        name,
        slot,
        accounts,
      );
      if (accounts === 0) continue;
      check(runs.filter(({ outcome }) => outcome === 'succeeded').length <= 1, 'succeeded twice', name, slot);
      const begun = runs.filter(({ attempts }) => attempts > 0).length;
      if (name !== 'group')
        check(starts.filter((id) => id === runs[0]?.id).length === begun, 'history differs from the calls', name, slot);

      const { reason } = await scheduler.explain(name, slot);
      const droppedAt = heard.find(([from]) => from === +dropped[0]?.scheduledTime)?.[1];
      const wasDown = outages.some(([from, until]) => from <= droppedAt && slot <= until);
      const possible = {
        overlap: ['stillRunning'],
        paused: ['paused', 'disabled'],
        change: ['rescheduled'],
        late: ['stillRunning', wasDown && 'down'],
      };
      check(
        runs.length > 0
          ? reason === (runs.some(({ startTime }) => startTime) ? 'ran' : 'cancelled')
          : possible[dropped[0]?.reason]?.includes(reason),
        'explained wrongly',
        name,
        slot,
        reason,
        dropped[0]?.reason,
      );
    }
  }
  for (const name of MEMBERS) {
    const succeeded = (await scheduler.history(name)).filter(
      ({ outcome, trigger }) => outcome === 'succeeded' && trigger === 'schedule',
    );
    check(new Set(succeeded.map(({ id }) => id)).size === succeeded.length, 'a member ran twice', name);
  }
  await scheduler.stop();
  expect(faults).toEqual([]);
  return outcomes;
}

async function playStories(stories, newStore) {
  const seen = new Set();
  const property = fc.asyncProperty(story, async (given) =>
    (await play(given, newStore())).forEach((outcome) => seen.add(outcome)),
  );
  await fc.assert(property, { seed: Number(process.env.SEED ?? 13), numRuns: Number(process.env.STORIES ?? stories) });
  expect([...seen].sort().join(' ')).toBe('cancelled change failed interrupted late overlap paused succeeded timedOut');
}

// A longer search takes as long as it takes.
const LONG = { timeout: process.env.STORIES ? 0 : 240_000 };

test('in SQLite, every slot of an active job is run once or recorded as missed, and explained', LONG, () =>
  playStories(12, () => {
    const path = join(scratchFolder(), 'jobs.db');
    return () => sqlite(path);
  }),
);

test('so it is in memory', LONG, () => playStories(120, () => () => undefined));
