// How handlers and tenants share the workers, on every store. sharing.test.ts has the same loads at full size.
import { setTimeout as sleep } from 'node:timers/promises';
import { at, RateLimitError } from 'tickwright';
import { expect, test } from 'vitest';
import { fail } from '../support/errors.js';
import { mostInAnyStretch, oneOffs } from '../support/loads.js';
import { eventually } from '../support/processes.js';
import { gate } from '../support/schedulers.js';
import { becomes, counting, dispatchedFor, often, reaches, TICK } from './real-time.js';

export function sharingConformance(setUp) {
  test("a job's own options win over its handler's", async () => {
    const { scheduler } = setUp();
    await scheduler
      .define('hang', () => new Promise(() => {}), { timeout: 20, retry: { attempts: 3, delay: 1 } })
      .start();
    await scheduler.create('plain', { handler: 'hang', policy: at(scheduler.now()) });
    await scheduler.create('own', { handler: 'hang', policy: at(scheduler.now()), retry: { attempts: 2, delay: 1 } });
    await Promise.all([becomes(scheduler, 'plain', 'finished'), becomes(scheduler, 'own', 'finished')]);
    expect(await scheduler.history('plain')).toMatchObject([{ outcome: 'timedOut', attempts: 3 }]);
    expect(await scheduler.history('own')).toMatchObject([{ outcome: 'timedOut', attempts: 2 }]);
  });

  test('a handler that is full holds up no other job, and its wait is named', async () => {
    const warnings = [];
    const { scheduler, record, runs } = setUp({ logger: { warn: (fields) => warnings.push(fields), error: fail } });
    const hung = gate();
    await scheduler.define('hang', hung.handler, { concurrency: 5 }).start();
    const time = scheduler.now();
    await scheduler.createMany(oneOffs('hang', 6, { policy: at(time), grace: 100 }));
    await reaches(hung.entered, 5);
    scheduler.add('steady', record, often);
    await reaches(runs, 3);
    expect(hung.entered).toHaveLength(5);

    const waiting = (await scheduler.list({ prefix: 'hang', state: 'scheduled' })).jobs[0].name;
    await eventually(async () => {
      expect((await scheduler.health()).problems).toMatchObject([
        { name: waiting, kind: 'overdue', message: expect.stringMatching(/"hang" is full/) },
      ]);
      expect(warnings).toContainEqual({ kind: 'overdue', handler: 'hang' });
    });
    expect((await scheduler.explain(waiting, time)).message).toMatch(/concurrency/);
    hung.open();
    await becomes(scheduler, waiting, 'finished');
    expect(await scheduler.history(waiting)).toMatchObject([{ outcome: 'succeeded', late: 'concurrency' }]);
  });

  test('a place that comes free goes to the handler with the fewest runs in flight', async () => {
    const { scheduler } = setUp({ concurrency: 4 });
    const [started, finishers] = [[], []];
    const handler = (run) => new Promise((resolve) => (started.push(run.handler), finishers.push(resolve)));
    await scheduler.define('busy', handler).define('quiet', handler).start();
    await scheduler.createMany(oneOffs('busy', 20, { policy: at(scheduler.now() - 1000) }));
    await reaches(started, 4);
    await scheduler.createMany(oneOffs('quiet', 20, { policy: at(scheduler.now()) }));
    for (let ended = 0; ended < 4; ended++) {
      finishers[ended]();
      await reaches(started, 5 + ended);
    }
    expect(started.slice(4)).toEqual(['quiet', 'quiet', 'busy', 'busy']);
  });

  test('a run that waits under a rate which is being met is explained, and is no problem', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.define('mail', record, { limit: { rate: { max: 1, per: '1500ms' } } }).start();
    const time = scheduler.now();
    await scheduler.createMany(oneOffs('mail', 9, { policy: at(time), grace: 100 }));
    await reaches(runs, 2);
    expect((await scheduler.health()).problems).toEqual([]);
    expect(await scheduler.explain('mail:8', time)).toMatchObject({
      reason: 'pending',
      message: expect.stringMatching(/rate/),
    });
    await becomes(scheduler, runs[1].name, 'finished');
    expect(await scheduler.history(runs[1].name)).toMatchObject([{ late: 'rate' }]);
  });

  test('tenants take turns under a limit, and each keeps its order', async () => {
    const { scheduler, record, runs } = setUp();
    const holder = gate();
    const limit = { key: 'provider' };
    await scheduler
      .define('mail', record, { limit })
      .add('holder', holder.handler, often, { limit, maxCount: 1 })
      .start();
    await reaches(holder.entered, 1);
    const now = scheduler.now();
    const jobs = [
      ...[1, 2, 3, 4].map((place) => ({ name: `big ${5 - place}`, tenant: 'big', policy: at(now - 100 - place) })),
      ...[1, 2].map((place) => ({ name: `small ${3 - place}`, tenant: 'small', policy: at(now - place) })),
    ];
    await scheduler.createMany(jobs.map((job) => ({ ...job, handler: 'mail' })));
    for (const { name } of jobs) await becomes(scheduler, name, 'running');
    holder.open();
    await reaches(runs, jobs.length);
    expect(runs.map(({ name }) => name)).toEqual(['big 1', 'small 1', 'big 2', 'small 2', 'big 3', 'big 4']);
    expect(runs[1].tenant).toBe('small');
  });

  test("perTenant caps one tenant's runs, and leaves the other places to the rest", async () => {
    const { scheduler } = setUp();
    const hung = gate();
    await scheduler.define('mail', hung.handler, { limit: { concurrency: 5, perTenant: 2 } }).start();
    const policy = at(scheduler.now());
    await scheduler.createMany(oneOffs('big', 50, { handler: 'mail', policy, tenant: 'big' }));
    await reaches(hung.entered, 2);
    await scheduler.createMany(oneOffs('small', 3, { handler: 'mail', policy, tenant: 'small' }));
    await reaches(hung.entered, 4);
    await dispatchedFor(scheduler, 2 * TICK);
    expect(hung.entered.map(({ tenant }) => tenant)).toEqual(['big', 'big', 'small', 'small']);
    hung.open();
    await reaches(hung.entered, 53);
  });

  test('a RateLimitError uses no attempt, and is no failure', async () => {
    const { scheduler, runs, errors } = setUp();
    const send = (run) => runs.push(run) <= 3 && Promise.reject(new RateLimitError(20));
    await scheduler.define('mail', send).start();
    await scheduler.create('job', { handler: 'mail', policy: at(scheduler.now()), stopOnError: true });
    await becomes(scheduler, 'job', 'finished');
    expect(runs.map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1]);
    expect(await scheduler.history('job')).toMatchObject([{ outcome: 'succeeded', attempts: 1 }]);
    expect(errors).toEqual([]);
  });
}

/** @param processes - Gives a function that makes schedulers on one store. */
export function sharedLimitConformance(processes) {
  async function startTwo(handler, options) {
    const newProcess = processes();
    const schedulers = [newProcess().scheduler, newProcess().scheduler];
    for (const scheduler of schedulers) await scheduler.define('mail', handler, options).start();
    return schedulers[0];
  }

  test('with a store, a handler has 100 runs in flight by default', async () => {
    const { scheduler } = processes()();
    const hung = gate();
    await scheduler.define('hang', hung.handler).start();
    await scheduler.createMany(oneOffs('hang', 1000, { policy: at(scheduler.now()) }));
    await reaches(hung.entered, 100);
    await dispatchedFor(scheduler, 2 * TICK);
    expect(hung.entered).toHaveLength(100);
  });

  test('a rate holds across schedulers', async () => {
    const starts = [];
    const limit = { rate: { max: 10, per: '500ms' } };
    const scheduler = await startTwo(() => starts.push(Date.now()), { limit });
    await scheduler.createMany(oneOffs('mail', 40, { policy: at(scheduler.now()) }));
    await reaches(starts, 40);
    expect(mostInAnyStretch(starts, 500)).toBeLessThanOrEqual(10);
  });

  test('a limit with a rate has no concurrency unless one is given', async () => {
    const { handler, counts } = counting(1000);
    const scheduler = await startTwo(handler, { limit: { rate: { max: 100, per: '1s' } } });
    await scheduler.createMany(oneOffs('mail', 5, { policy: at(scheduler.now()) }));
    await reaches(counts, 5);
    expect(Math.max(...counts)).toBeGreaterThan(1);
  });

  test('after a RateLimitError nothing under its limit starts, in any scheduler, until its time', async () => {
    const starts = [];
    async function send({ name }) {
      starts.push({ name, time: Date.now() });
      await sleep(10);
      if (starts.length === 2) throw new RateLimitError('600ms');
    }
    const scheduler = await startTwo(send, { limit: { concurrency: 1 } });
    await scheduler.createMany(oneOffs('mail', 5, { policy: at(scheduler.now()) }));
    await reaches(starts, 6);
    expect(starts[2].time - starts[1].time).toBeGreaterThanOrEqual(600);
    expect(starts[2].name, 'the run that goes first afterwards').toBe(starts[1].name);
  });
}
