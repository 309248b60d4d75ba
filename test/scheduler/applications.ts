// The calls that application code leans on, on every store: filters, bulk changes, retry, output and history.
import { at, defineHandler, every, PermanentError, RateLimitError } from 'tickwright';
import * as valibot from 'valibot';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { fail, withCode } from '../support/errors.js';
import { oneOffs } from '../support/loads.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { DAY, HOUR, MINUTE } from '../support/time.js';
import { becomes, counting, isPast, never, reaches, TICK, untilAborted } from './real-time.js';

const namesIn = async (scheduler, filter) => (await scheduler.list(filter)).jobs.map(({ name }) => name);
const now = (scheduler) => at(scheduler.now());

const SCHEMAS = {
  Zod: z.object({ order: z.number(), due: z.string().transform((text) => new Date(text)) }),
  Valibot: valibot.objectAsync({
    order: valibot.number(),
    due: valibot.pipe(
      valibot.string(),
      valibot.transform((text) => new Date(text)),
    ),
  }),
};

function schemaConformance(setUp) {
  test.each(Object.keys(SCHEMAS))(
    "a schema from %s refuses wrong data, and a run gets the schema's output",
    async (library) => {
      const { scheduler, record, runs } = setUp();
      const remind = defineHandler('remind', { schema: SCHEMAS[library] });
      await scheduler.define(remind, record).start();
      const good = { handler: remind, policy: never, data: { order: 42, due: '2027-03-05' } };
      const bad = { ...good, data: { order: '42', due: '2027-03-05' } };
      const refusal = withCode('ERR_INVALID_ARGUMENT', /schema of the handler "remind"\. data\.order: /);
      await expect(scheduler.create('job', bad)).rejects.toEqual(refusal);
      await expect(scheduler.create('job', { ...bad, handler: 'remind' })).rejects.toEqual(refusal);
      const entries = [good, bad].map((job, index) => ({ ...job, name: `job ${index}` }));
      await expect(scheduler.createMany(entries)).rejects.toMatchObject({ path: [1] });
      expect(await scheduler.count()).toBe(0);

      await scheduler.create('job', good);
      await expect(scheduler.update('job', { data: bad.data })).rejects.toEqual(refusal);
      await scheduler.runNow('job', { wait: true });
      expect(runs[0].data).toEqual({ order: 42, due: new Date('2027-03-05') });
      expect((await scheduler.get('job')).data).toEqual(good.data);
    },
  );

  test('stored data that fails a newer schema fails its run at once', async () => {
    const { scheduler, record, runs, errors } = setUp();
    await scheduler.define('remind', record).create('job', { handler: 'remind', policy: null, data: { order: 'x' } });
    const remind = defineHandler('remind', { schema: SCHEMAS.Zod, retry: { attempts: 3, delay: 1 } });
    await scheduler.define(remind, record, { replace: true }).start();
    await scheduler.runNow('job', { wait: true });
    expect(runs).toEqual([]);
    expect(errors).toEqual([expect.any(PermanentError)]);
    expect(await scheduler.history('job')).toMatchObject([{ outcome: 'failed', attempts: 1 }]);
  });
}

function filterConformance(setUp) {
  test('list and count agree on every filter', async () => {
    const { scheduler, record } = setUp();
    scheduler.define('mail', record).define('bad', () => fail());
    scheduler.add('coded', record, never, { tenant: 'acme' }).group('group', never).add('member', record);
    await scheduler.start();
    await scheduler.createMany([
      { name: 'mail:1', handler: 'mail', policy: never, tenant: 'acme' },
      { name: 'mail:2', handler: 'mail', policy: now(scheduler), tenant: 'other' },
      { name: 'Bad:1', handler: 'bad', policy: now(scheduler), tenant: 'acme' },
    ]);
    await scheduler.pause('group');
    await scheduler.idle();
    for (const [filter, names] of [
      [{}, ['Bad:1', 'coded', 'group', 'mail:1', 'mail:2', 'member']],
      [{ prefix: 'm' }, ['mail:1', 'mail:2', 'member']],
      [{ search: 'bad' }, ['Bad:1']],
      [{ handler: defineHandler('mail') }, ['mail:1', 'mail:2']],
      [{ handler: null }, ['coded', 'group', 'member']],
      [{ handler: 'absent' }, []],
      [{ tenant: 'acme' }, ['Bad:1', 'coded', 'mail:1']],
      [{ tenant: 'acme', state: 'scheduled', handler: 'mail' }, ['mail:1']],
      [{ state: 'paused' }, ['group', 'member']],
      [{ state: 'finished' }, ['Bad:1', 'mail:2']],
      [{ failing: true }, ['Bad:1']],
      [{ noHandler: true }, []],
    ]) {
      expect(await namesIn(scheduler, filter), JSON.stringify(filter)).toEqual(names);
      expect(await scheduler.count(filter), JSON.stringify(filter)).toBe(names.length);
    }
  });

  test('pauseMany and resumeMany give how many they changed, over several batches', async () => {
    const { scheduler, record } = setUp();
    scheduler.define('mail', record).group('group', never).add('member', record, { tenant: 'acme' });
    await scheduler.createMany(oneOffs('mail', 1100, { policy: never, tenant: 'acme' }));
    await scheduler.create('other', { handler: 'mail', policy: never, tenant: 'other' });
    await scheduler.pause('mail:7');
    expect(await scheduler.pauseMany({ tenant: 'acme' })).toBe(1100);
    expect(await scheduler.pauseMany({ tenant: 'acme' })).toBe(0);
    expect(await namesIn(scheduler, { state: 'scheduled' })).toEqual(['group', 'other']);
    expect(await scheduler.resumeMany({ state: 'paused' })).toBe(1101);
  });

  test("cancelMany and then removeMany end a tenant's runs, and leave the others", async () => {
    const { scheduler } = setUp();
    const started = [];
    await scheduler.define('sync', (run) => (started.push(run), untilAborted(run))).start();
    for (const tenant of ['gone', 'kept'])
      await scheduler.createMany(oneOffs(tenant, 3, { handler: 'sync', policy: now(scheduler), tenant }));
    await scheduler.create('idle', { handler: 'sync', policy: never, tenant: 'gone' });
    await reaches(started, 6);
    expect(await scheduler.cancelMany({ tenant: 'gone' })).toBe(3);
    expect(await scheduler.removeMany({ tenant: 'gone' })).toBe(4);
    const aborted = started.filter(({ signal }) => signal.aborted);
    expect(aborted.map(({ tenant }) => tenant)).toEqual(['gone', 'gone', 'gone']);
    expect(await namesIn(scheduler)).toEqual(['kept:0', 'kept:1', 'kept:2']);
  });

  test.each(['retryMany', 'pauseMany', 'resumeMany', 'cancelMany', 'removeMany'])(
    '%s refuses a filter that would match every job',
    async (call) => {
      const { scheduler } = setUp();
      for (const filter of [undefined, {}, { prefix: '' }, { failing: false }, { handler: 'mail', tenant: undefined }])
        await expect(scheduler[call](filter), JSON.stringify(filter)).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT'));
    },
  );
}

function retryConformance(setUp) {
  test('retryMany sends 2,000 failed reminders again under their own ids, once', async () => {
    const { scheduler } = setUp();
    const [failed, sent] = [[], []];
    let isDown = true;
    await scheduler.define('remind', ({ id }) => (isDown ? (failed.push(id), fail()) : sent.push(id))).start();
    await scheduler.createMany(oneOffs('remind', 2000, { policy: now(scheduler) }));
    await scheduler.idle();
    await scheduler.stop();
    isDown = false;
    expect(await scheduler.retryMany({ handler: 'remind', failing: true })).toBe(2000);
    expect(await scheduler.retryMany({ handler: 'remind', failing: true })).toBe(0);
    await scheduler.start();
    await scheduler.idle();
    expect(sent.sort()).toEqual(failed.sort());
    expect(await scheduler.count({ failing: true })).toBe(0);
    expect(await scheduler.retryMany({ handler: 'remind' })).toBe(0);
    expect(await scheduler.backfill('remind:0', { from: scheduler.now() - HOUR, until: scheduler.now() })).toBe(0);
  });

  test.each([
    [
      'a timer',
      (scheduler, work, options) =>
        scheduler.add('job', work, { calcNextTime: (runs) => (runs ? null : new Date()) }, options),
    ],
    ['a runNow', (scheduler, work, options) => scheduler.add('job', work, null, options).runNow('job')],
    [
      'a member',
      (scheduler, work, options) => scheduler.group('group', every(TICK), { maxCount: 1 }).add('job', work, options),
    ],
  ])('retry runs the failed slot of %s with a fresh set of attempts', async (_, add) => {
    const { scheduler, runs } = setUp();
    await add(scheduler, (run) => runs.push(run) < 4 && fail(), { retry: { attempts: 2, delay: 1 } });
    await scheduler.start();
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['failed']));
    await scheduler.idle();
    expect(await scheduler.retry('job')).toBe(true);
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['failed', 'succeeded']));
    expect(runs.map(({ id, attempt }) => `${id} ${attempt}`)).toEqual(
      [1, 2, 1, 2].map((attempt) => `${runs[0].id} ${attempt}`),
    );
    expect(await scheduler.retry('job')).toBe(false);
  });

  test('retry does not send a reminder that was moved during its failed attempt', async () => {
    const { scheduler } = setUp();
    const sending = gate();
    await scheduler.define('remind', (run) => sending.handler(run).then(() => fail())).start();
    await scheduler.create('job', { handler: 'remind', policy: now(scheduler) });
    await reaches(sending.entered, 1);
    await scheduler.reschedule('job', at(+scheduler.now() + DAY));
    sending.open();
    await scheduler.idle();
    expect(await scheduler.retry('job')).toBe(false);
  });

  test('a failed runNow does not hide a failed slot from retry', async () => {
    const { scheduler, runs } = setUp();
    await scheduler.define('work', (run) => runs.push(run) < 3 && fail()).start();
    await scheduler.create('job', { handler: 'work', policy: every('1000d') });
    await scheduler.backfill('job', { from: 0, until: 0, wait: true });
    await scheduler.runNow('job', { wait: true });
    await scheduler.retry('job');
    await scheduler.idle();
    expect(runs[2].id).toBe(runs[0].id);
  });

  test('a second retry, after a waiting run has been let go, does not reach an older failure', async () => {
    const { scheduler, runs } = setUp();
    const work = (run) => runs.push(run) < 3 && fail(runs.length === 1 ? new PermanentError() : undefined);
    await scheduler.add('job', work, every('1000d'), { retry: { attempts: 2, delay: '1h' } }).start();
    await scheduler.backfill('job', { from: 0, until: 1000 * DAY });
    await scheduler.idle();
    expect(await scheduler.retry('job')).toBe(true);
    await scheduler.idle();
    expect(await scheduler.retry('job')).toBe(false);
    expect(await outcomesOf(scheduler, 'job')).toEqual(['failed', 'succeeded']);
  });

  test('retry runs a missed slot', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.define('remind', record).flush();
    const time = new Date(+scheduler.now() + 200);
    await scheduler.create('job', { handler: 'remind', policy: at(time), missed: 'skip', grace: 1 });
    await isPast(scheduler, +time + 5);
    await scheduler.start();
    await becomes(scheduler, 'job', 'finished');
    await scheduler.retry('job');
    await scheduler.idle();
    expect(runs).toMatchObject([{ id: `job@${time.toISOString()}` }]);
  });

  test('retry has a run that waits to retry go now, and does not send a moved reminder at its old time', async () => {
    const { scheduler, runs } = setUp();
    await scheduler
      .define('remind', (run) => (runs.push(run), fail()), { retry: { attempts: 3, delay: '1h' } })
      .start();
    await scheduler.create('job', { handler: 'remind', policy: now(scheduler) });
    await scheduler.idle();
    await scheduler.retry('job');
    await scheduler.idle();
    expect(runs.map(({ attempt }) => attempt)).toEqual([1, 2]);
    await scheduler.reschedule('job', at(+scheduler.now() + DAY));
    expect(await scheduler.retry('job')).toBe(false);
  });
}

function recordConformance(setUp) {
  test("run.log is kept with a run's entry, across its attempts", async () => {
    const { scheduler } = setUp();
    function work({ log, attempt }) {
      log(`attempt ${attempt}: \0 '$value$ é postgres://me:secret@db`);
      if (attempt === 1) fail();
    }
    await scheduler.add('job', work, null, { retry: { attempts: 2, delay: 1 } }).start();
    await scheduler.runNow('job', { wait: true });
    const [{ output }] = await scheduler.history('job');
    expect(output).toMatch(/^attempt 1: \0 '\$value\$ é postgres:.*\nattempt 2: .*db$/);
    expect(output).not.toContain('secret');
  });

  test('long output keeps its first 2 kB and its last 14 kB, and marks the cut', async () => {
    const { scheduler } = setUp();
    const lines = Array.from({ length: 20_000 }, (_, index) => `línea ${index} 😀`);
    await scheduler.add('job', (run) => lines.forEach((line) => run.log(line)), null).start();
    await scheduler.runNow('job', { wait: true });
    const [head, tail, ...more] = (await scheduler.history('job'))[0].output.split('\n[… cut …]\n');
    expect(more).toEqual([]);
    expect(lines.join('\n').startsWith(head), 'whether the head is the start').toBe(true);
    expect(lines.join('\n').endsWith(tail), 'whether the tail is the end').toBe(true);
    expect(Buffer.byteLength(head)).toBeCloseTo(2000, -1);
    expect(Buffer.byteLength(tail)).toBeCloseTo(14_000, -1);
  });

  test('runs gives history across jobs, newest first, by handler, outcome and time, in pages', async () => {
    const { scheduler } = setUp();
    scheduler.define('mail', ({ name }) => name.endsWith('3') && fail()).add('coded', () => {}, null);
    await scheduler.start();
    await scheduler.createMany(oneOffs('mail', 25, { policy: now(scheduler) }));
    await scheduler.idle();
    await isPast(scheduler, +scheduler.now() + 5);
    await scheduler.runNow('coded', { wait: true });

    const { runs: all } = await scheduler.runs();
    expect(all).toHaveLength(26);
    expect(all[0]).toEqual({ name: 'coded', handler: null, ...(await scheduler.history('coded'))[0] });
    const paged = [];
    for (let page = { cursor: undefined }; page.cursor !== null; paged.push(...page.runs))
      page = await scheduler.runs({ limit: 7, cursor: page.cursor });
    expect(paged).toEqual(all);
    const namesOf = async (filter) => (await scheduler.runs(filter)).runs.map(({ name }) => name).sort();
    expect(await namesOf({ handler: 'mail', outcome: 'failed' })).toEqual(['mail:13', 'mail:23', 'mail:3']);
    expect(await namesOf({ handler: null })).toEqual(['coded']);
    expect(await namesOf({ from: all[0].endTime })).toEqual(['coded']);
    expect(await namesOf({ until: all[0].endTime })).toHaveLength(25);
    await expect(scheduler.runs({ cursor: 'next' })).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /cursor/));
  });

  test('history gives the entries before one, even if that has been through JSON', async () => {
    const { scheduler, record } = setUp();
    await scheduler.add('job', record, null).start();
    for (let run = 0; run < 5; run++) await scheduler.runNow('job');
    await scheduler.idle();
    const history = await scheduler.history('job');
    const before = JSON.parse(JSON.stringify(history[1]));
    expect(await scheduler.history('job', { before, limit: 2 })).toEqual(history.slice(2, 4));
  });

  test('stats counts the runs of each handler, though their jobs have gone', async () => {
    const { scheduler } = setUp();
    scheduler.define('mail', ({ name }) => name === 'mail:0' && fail()).add('coded', counting(30).handler, null);
    await scheduler.start();
    await scheduler.createMany(oneOffs('mail', 5, { policy: now(scheduler) }));
    await scheduler.runNow('coded', { wait: true });
    await scheduler.idle();
    const [{ startTime, endTime }] = await scheduler.history('coded');
    await scheduler.removeMany({ handler: 'mail' });
    await scheduler.stop();

    const rows = await scheduler.stats({ step: 1000 * DAY });
    expect(rows).toMatchObject([
      { handler: null, counts: { succeeded: 1, failed: 0 } },
      { handler: 'mail', counts: { succeeded: 4, failed: 1, missed: 0 } },
    ]);
    expect(rows[0].duration).toBeGreaterThanOrEqual(endTime - startTime - 1);
    await expect(scheduler.stats({ step: 15 * MINUTE })).rejects.toEqual(
      withCode('ERR_INVALID_ARGUMENT', /10 minutes/),
    );
  });
}

function runDueConformance(setUp) {
  test('runDue runs 300 due jobs, waits for them, and says when the next is', async () => {
    const { scheduler, record, runs } = setUp();
    await scheduler.define('work', record).flush();
    const next = new Date(+scheduler.now() + 30 * DAY);
    await scheduler.createMany(oneOffs('work', 300, { policy: now(scheduler) }));
    await scheduler.create('later', { handler: 'work', policy: at(next) });
    expect(await scheduler.runDue()).toEqual({ runs: 300, nextTime: next });
    expect(runs).toHaveLength(300);
    expect(await scheduler.health()).toMatchObject({ started: false, workers: 0 });
    await scheduler.remove('later');
    expect(await scheduler.runDue()).toEqual({ runs: 0, nextTime: null });
  });

  test('runDue leaves what falls due after the call, and waits for runs that are in line', async () => {
    const { scheduler, record, runs } = setUp();
    scheduler.define('rated', record, { limit: { rate: { max: 10, per: '1s' } } });
    await scheduler.add('busy', record, every(5)).add('boot', fail, null, { runOnStart: true }).flush();
    await scheduler.createMany(oneOffs('rated', 4, { policy: now(scheduler) }));
    await isPast(scheduler, +scheduler.now() + 10);
    expect(await scheduler.runDue()).toMatchObject({ runs: 5 });
    expect(runs.map(({ name }) => name).sort()).toEqual(['busy', 'rated:0', 'rated:1', 'rated:2', 'rated:3']);
  });

  test('runDue gets through a whole line under a fast rate, and leaves one that is paused or slow', async () => {
    const { scheduler, record, runs } = setUp();
    scheduler.define('rated', record, { limit: { rate: { max: 50, per: '1s' } } });
    await scheduler.define('refused', () => fail(new RateLimitError('1h')), { limit: { concurrency: 1 } }).flush();
    scheduler.define('slow', () => {}, { limit: { rate: { max: 1, per: '1h' } } });
    await scheduler.createMany(
      ['rated', 'refused', 'slow'].flatMap((name) => oneOffs(name, 30, { policy: now(scheduler) })),
    );
    expect(await scheduler.runDue()).toMatchObject({ runs: 32 });
    expect(runs).toHaveLength(30);
  });

  test('runDue and start refuse each other, and a stop calls runDue off', async () => {
    const { scheduler, record } = setUp();
    await scheduler.define('work', record).flush();
    await scheduler.create('job', { handler: 'work', policy: now(scheduler) });
    const running = scheduler.runDue();
    const stopping = scheduler.stop();
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /runDue/));
    await stopping;
    expect(await running).toMatchObject({ runs: 0 });
    const starting = scheduler.start();
    await expect(scheduler.runDue()).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /is started/));
    await starting;
  });

  test('past its timeout, runDue aborts its runs, and the next call makes them again', async () => {
    const { scheduler } = setUp();
    const hung = gate();
    await scheduler.define('work', hung.handler).flush();
    await scheduler.create('job', { handler: 'work', policy: now(scheduler) });
    expect(await scheduler.runDue({ timeout: 1000 })).toMatchObject({ runs: 1, nextTime: expect.any(Date) });
    hung.open();
    await scheduler.runDue();
    expect(await outcomesOf(scheduler, 'job')).toEqual(['interrupted', 'succeeded']);
  });

  test('runDue is refused on a started scheduler, and idle inside a handler', async () => {
    const { scheduler, errors } = setUp();
    await scheduler.add('job', () => scheduler.idle(), null).start();
    await expect(scheduler.runDue()).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /is started/));
    await scheduler.runNow('job', { wait: true });
    expect(errors).toEqual([withCode('ERR_INVALID_ARGUMENT', /cannot call idle/)]);
  });
}

export function applicationConformance(setUp) {
  for (const define of [schemaConformance, filterConformance, retryConformance, recordConformance, runDueConformance])
    define(setUp);
}

/** @param processes - Gives a function that makes schedulers on one store. */
export function sharedApplicationConformance(processes) {
  test('a process with no code creates jobs from a definition, and the worker applies its options', async () => {
    const newProcess = processes();
    const [{ scheduler: web }, { scheduler: worker }] = [newProcess(), newProcess()];
    const remind = defineHandler('remind', {
      schema: z.object({ order: z.number() }),
      retry: { attempts: 2, delay: 1 },
    });
    await web.create('job', { handler: remind, policy: null, data: { order: 42 } });
    await expect(web.update('job', { data: {} })).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /data\.order/));
    await worker.define(remind, () => fail()).start();
    await web.runNow('job', { wait: true });
    expect(await web.history('job')).toMatchObject([{ outcome: 'failed', attempts: 2 }]);
  });

  test('two calls of runDue at once run each slot once', async () => {
    const newProcess = processes();
    const ids = [];
    const schedulers = [newProcess(), newProcess()].map(({ scheduler }) =>
      scheduler.define('work', ({ id }) => ids.push(id)),
    );
    await schedulers[0].flush();
    await schedulers[0].createMany(oneOffs('work', 500, { policy: at(schedulers[0].now() - 100) }));
    const [first, second] = await Promise.all(schedulers.map((scheduler) => scheduler.runDue()));
    expect(first.runs + second.runs).toBe(500);
    expect(new Set(ids).size).toBe(500);
  });

  test('while another process has a run in hand, runDue asks to be called again', async () => {
    const newProcess = processes();
    const [other, { scheduler }] = [newProcess(), newProcess()];
    const hung = gate();
    await other.scheduler.define('work', hung.handler).start();
    await other.scheduler.create('job', { handler: 'work', policy: at(other.scheduler.now()) });
    await reaches(hung.entered, 1);
    const { runs, nextTime } = await scheduler.define('work', fail).runDue();
    expect(runs).toBe(0);
    expect(nextTime - scheduler.now()).toBeGreaterThan(0);
    expect(nextTime - scheduler.now()).toBeLessThanOrEqual(MINUTE + 1);
  });

  test('a due job that has left the code is not the next time of runDue', async () => {
    const newProcess = processes();
    const [{ scheduler: old }, { scheduler }] = [newProcess(), newProcess()];
    await old.add('dropped', fail, every(1)).flush();
    await isPast(old, +old.now() + 5);
    expect(await scheduler.add('kept', fail, never).runDue()).toEqual({ runs: 0, nextTime: new Date('2999-01-01') });
  });

  test('jobs that have left the code are listed, found by health however far off, and removed', async () => {
    const newProcess = processes();
    const [{ scheduler: old }, { scheduler: worker }, { scheduler: script }] = [
      newProcess(),
      newProcess(),
      newProcess(),
    ];
    const soon = every('1d');
    for (const scheduler of [old, worker])
      for (let index = 0; index < 120; index++) scheduler.add(`kept:${index}`, fail, soon);
    await old.add('dropped', fail, never).create('orphan', { handler: 'absent', policy: never });
    await old.stop();
    expect(await script.removeMany({ noHandler: true }), 'removed while no worker is up').toBe(0);

    await worker.start();
    expect(await namesIn(script, { noHandler: true })).toEqual(['dropped', 'orphan']);
    expect((await script.health()).problems).toMatchObject([
      { name: 'dropped', kind: 'noHandler' },
      { name: 'orphan', kind: 'noHandler' },
    ]);
    expect(await script.removeMany({ noHandler: true })).toBe(2);
    expect(await script.count()).toBe(120);
  });
}
