import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { at, every, Scheduler } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { expect, test, vi } from 'vitest';
import { becomes, never, reaches } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { expectEverySlotAccountedFor, ONCE, overlapsIn } from '../support/fleet.js';
import { LONG_LOCK, onEachServer, setUpOn } from '../support/on-servers.js';
import { eventually, execute, launch, ROOT, scratchFolder } from '../support/processes.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { HOUR } from '../support/time.js';

const named = (count, job) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`job${index}`, job]));
const stopAll = async (workers) =>
  expect(await Promise.all(workers.map((worker) => worker.kill('SIGTERM')))).toEqual(workers.map(() => 0));

/** The most runs that were going at once. */
function peakOf(lines) {
  let going = 0;
  return Math.max(...lines.map(({ event }) => (going += Number(event === 'start') - Number(event === 'end'))));
}

onEachServer((server) => {
  test('four workers whose clocks differ by minutes share the work, and run each slot once, never early', async () => {
    const { fleet, reader } = setUpOn(server, LONG_LOCK);
    const jobs = named(12, { policy: { every: '500ms' }, takes: 200, missed: 'all' });
    const workers = await Promise.all(
      [-120_000, -1000, 400, 120_000].map((skew) => fleet.start(jobs, { skew, options: { concurrency: 3 } })),
    );
    await eventually(() => expect(new Set(fleet.noted('start').map(({ pid }) => pid)).size).toBe(4), 60_000);
    await fleet.awaitNoted('end', 100);
    await stopAll(workers);
    for (const name of Object.keys(jobs))
      expectEverySlotAccountedFor(
        await reader.history(name),
        fleet.noted('start').filter((start) => start.name === name),
        500,
      );
    expect([overlapsIn(fleet.noted()), fleet.noted('error'), fleet.noted('end').length]).toEqual([
      [],
      [],
      fleet.noted('start').length,
    ]);
  });

  test('a worker whose clock is behind runs a job that another process stored for later', async () => {
    const { fleet, reader } = setUpOn(server, LONG_LOCK);
    await fleet.start({ job: { policy: { timer: '1h' } } }, { skew: -HOUR });
    const slot = Date.now() + 5000;
    await reader.reschedule('job', at(slot));
    await reader.stop();
    expect(await fleet.awaitNoted('start')).toMatchObject([{ slot, early: false }]);
  });

  test.each([
    ['create', (scheduler, policy) => scheduler.create('job', { handler: 'remind', policy, replace: true })],
    [
      'createMany',
      (scheduler, policy) => scheduler.createMany([{ name: 'job', handler: 'remind', policy, replace: true }]),
    ],
    ['reschedule', (scheduler, policy) => scheduler.reschedule('job', policy)],
  ])("%s goes by the server's clock, even as the first call of a process whose own is ahead", async (_, call) => {
    const { reader, schedulerOn } = setUpOn(server);
    await reader.define('remind', fail).create('job', { handler: 'remind', policy: never });
    const realNow = Date.now;
    const slot = realNow() + HOUR;
    vi.spyOn(Date, 'now').mockImplementation(() => realNow() + 2 * HOUR);
    await call(schedulerOn().scheduler.define('remind', fail), at(slot));
    expect((await reader.get('job')).nextTriggerTime).toEqual(new Date(slot));
  });

  test('work spreads over workers that have room for all of it', async () => {
    const { fleet } = setUpOn(server, LONG_LOCK);
    const jobs = named(30, { policy: { every: '200ms' } });
    const workers = await Promise.all([0, 1, 2].map(() => fleet.start(jobs)));
    const readyAt = Date.now();
    for (const { child } of workers)
      await fleet.awaitNoted('end', 60, ({ pid, time }) => pid === child.pid && time > readyAt);
    expect([overlapsIn(fleet.noted()), fleet.noted('error')]).toEqual([[], []]);
  });

  test('rapid restarts beside a running worker neither double a job, stop it, nor move its phase', async () => {
    const { fleet, reader } = setUpOn(server, LONG_LOCK);
    const jobs = {
      grid: { policy: { every: '200ms' }, takes: 150, missed: 'all' },
      timer: { policy: { timer: '1h' } },
    };
    const steady = await fleet.start(jobs);
    const { nextTriggerTime } = await reader.get('timer');
    for (let restart = 0; restart < 5; restart++) await stopAll([await fleet.start(jobs)]);
    await fleet.awaitNoted('start', fleet.noted('start').length + 2);
    await stopAll([steady]);
    expectEverySlotAccountedFor(await reader.history('grid'), fleet.noted('start'), 200);
    expect([(await reader.get('timer')).nextTriggerTime, overlapsIn(fleet.noted())]).toEqual([nextTriggerTime, []]);
  });

  test('a worker that is stopping finishes its run, and holds up no other job', async () => {
    const { schedulerOn } = setUpOn(server);
    const [leaving, staying] = [schedulerOn(), schedulerOn()];
    const slow = gate();
    await leaving.scheduler.add('slow', slow.handler, never).add('quick', leaving.record, every(100)).start();
    await leaving.scheduler.runNow('slow');
    await reaches(slow.entered, 1);
    const stopping = leaving.scheduler.stop();
    await staying.scheduler.add('slow', fail, never).add('quick', staying.record, every(100)).start();
    // These take longer than the lock lasts.
    await reaches(staying.runs, 25);
    slow.open();
    await stopping;
    expect([await outcomesOf(staying.scheduler, 'slow'), staying.errors]).toEqual([['succeeded'], []]);
  });

  test('workers with no code for a job leave every slot to one that has it', async () => {
    const { fleet, reader } = setUpOn(server, LONG_LOCK);
    await Promise.all([fleet.start({}, { skew: 2000 }), fleet.start({})]);
    await fleet.start({ added: { policy: { every: '200ms' }, missed: 'all', maxCount: 8 } });
    await becomes(reader, 'added', 'finished');
    expectEverySlotAccountedFor(await reader.history('added'), fleet.noted('start'), 200);
    expect([await outcomesOf(reader, 'added'), fleet.noted('error')]).toEqual([Array(8).fill('succeeded'), []]);
  });

  test('due jobs that nobody can run hold up no other, and run when their code comes', async () => {
    const { schedulerOn } = setUpOn(server, LONG_LOCK);
    const [idle, able] = [schedulerOn(), schedulerOn()];
    const names = Object.keys(named(1200));
    for (const name of names) able.scheduler.add(name, able.record, never);
    await Promise.all(names.map((name) => able.scheduler.runNow(name)));
    await idle.scheduler.define('late', idle.record).add('own', idle.record, every(50), { maxCount: 5 }).start();
    await reaches(idle.runs, 5);
    // These are due from before the jobs that it has passed over.
    for (const [index, { scheduler }] of [idle, able].entries()) {
      await scheduler
        .define('late', idle.record, { replace: true })
        .create(`late${index}`, { handler: 'late', policy: at(Date.now() - 30_000) });
      await reaches(idle.runs, 6 + index);
    }
    await able.scheduler.start();
    await reaches(able.runs, names.length);
    expect([new Set(able.runs.map(({ name }) => name)).size, idle.errors]).toEqual([names.length, []]);
  });

  test('a worker that cannot keep up starves no job', async () => {
    const { scheduler, runs } = setUpOn(server, LONG_LOCK).schedulerOn(server.url, { concurrency: 1 });
    for (const name of 'abcdefgh') scheduler.add(name, () => (runs.push(name), sleep(40)), every('60ms'));
    await scheduler.start();
    await eventually(() => expect(new Set(runs.slice(16)).size).toBe(8));
  });

  test.each([
    ['a limit', named(6, { policy: { every: '100ms' }, takes: 80, limit: { key: 'printer', concurrency: 2 } })],
    ['overlap', { job: { policy: { every: '40ms' }, takes: 200, overlap: { allow: 2 } } }],
  ])('%s of 2 holds across processes', async (_, jobs) => {
    const { fleet } = setUpOn(server, LONG_LOCK);
    const workers = await Promise.all([0, 1, 2].map(() => fleet.start(jobs, { options: { concurrency: 1 } })));
    await fleet.awaitNoted('end', fleet.noted('end').length + 16);
    await stopAll(workers);
    const starts = fleet.noted('start');
    expect([peakOf(fleet.noted()), new Set(starts.map(({ id }) => id)).size]).toEqual([2, starts.length]);
    expect(new Set(starts.map(({ name }) => name))).toEqual(new Set(Object.keys(jobs)));
  });

  test('cancel aborts a run in another process', async () => {
    const { fleet, reader } = setUpOn(server, LONG_LOCK);
    await fleet.start({ job: { policy: ONCE, takes: HOUR, heedsSignal: true } });
    const [{ id, pid }] = await fleet.awaitNoted('start');
    await reader.cancel('job');
    expect(await fleet.awaitNoted('abort')).toMatchObject([{ id, pid }]);
    await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['cancelled']));
  });

  test('10,000 create calls at once all resolve, beside the calls of another scheduler, and each job runs once', async () => {
    const { schedulerOn } = setUpOn(server, LONG_LOCK);
    const [importer, other] = [schedulerOn(), schedulerOn()];
    await other.scheduler.define('remind', other.record).start();
    await other.scheduler.create('unwanted', { handler: 'remind', policy: never });
    importer.scheduler.define('remind', fail);
    const names = Object.keys(named(10_000));
    const job = { handler: 'remind', policy: ONCE, maxCount: 1 };
    await Promise.all([
      ...names.map((name) => importer.scheduler.create(name, job)),
      other.scheduler.remove('unwanted'),
    ]);
    await reaches(other.runs, names.length);
    await other.scheduler.stop();
    expect(other.runs.map(({ name }) => name).sort()).toEqual(names.sort());
    expect([await importer.scheduler.get('unwanted'), importer.errors, other.errors]).toEqual([null, [], []]);
  });

  test('the command runs and manages a file whose URL is in the environment', async () => {
    const { name } = setUpOn(server).store;
    const key = server.kind === 'Redis' ? 'bullmq' : 'postgres';
    const settings = `store: { ${key}: { url: "\${JOBS_URL}", name: ${name} } }\njobs: { report: { run: ./job.mjs, timer: 1h } }`;
    const options = {
      cwd: scratchFolder({ 'job.mjs': 'export default () => {};', 'jobs.yaml': settings }),
      env: { JOBS_URL: server.url },
    };
    const cli = join(ROOT, 'dist/cli.js');
    const running = launch([cli, 'run', 'jobs.yaml'], options);
    await eventually(() => expect(running.stdout).toMatch(/started/));
    expect(await execute(process.execPath, [cli, 'run-now', 'jobs.yaml', 'report'], options)).toMatchObject({
      code: 0,
      stderr: '',
    });
    await eventually(() => expect(running.stdout).toMatch(/report succeeded/));
    expect(await running.kill('SIGTERM')).toBe(0);
  });

  test('a custom clock and unref are refused', () => {
    const backend = () => server.backend({ connection: server.url });
    expect(() => new Scheduler({ backend: backend(), clock: new VirtualClock() })).toThrow(
      withCode('ERR_INVALID_ARGUMENT', /clock/),
    );
    expect(() => new Scheduler({ backend: backend() }).add('a', fail, never, { unref: true })).toThrow(
      withCode('ERR_INVALID_ARGUMENT', /only in memory/),
    );
  });
});
