import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { every, Scheduler } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { VirtualClock } from 'tickwright/testing';
import { expect, test } from 'vitest';
import { becomes, never, reaches } from '../scheduler/conformance.js';
import { onEachServer, queueOf, setUpOn } from '../support/bullmq.js';
import { fail, withCode } from '../support/errors.js';
import { expectEverySlotAccountedFor, overlapsIn } from '../support/fleet.js';
import { eventually, execute, launch, ROOT, scratchFolder } from '../support/processes.js';
import { outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { PASSWORD } from '../support/servers.mjs';
import { HOUR } from '../support/time.js';

onEachServer((server) => {
  test('four workers whose clocks differ by 2 s share the work, and run each slot once with no overlap', async () => {
    const { fleet, reader } = setUpOn(server, {});
    const names = Array.from({ length: 12 }, (_, index) => `job${index}`);
    const jobs = Object.fromEntries(
      names.map((name) => [name, { policy: { every: '500ms' }, takes: 300, missed: 'all' }]),
    );
    const workers = await Promise.all(
      [-1000, -300, 400, 1000].map((skew) => fleet.start(jobs, { skew, options: { concurrency: 2 } })),
    );
    await eventually(() => expect(new Set(fleet.noted('start').map(({ pid }) => pid)).size).toBe(4), 60_000);
    await fleet.awaitNoted('end', 200);
    expect(await Promise.all(workers.map((worker) => worker.kill('SIGTERM')))).toEqual([0, 0, 0, 0]);
    for (const name of names)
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

  test('rapid restarts beside a running worker neither double a job, stop it, nor move its phase', async () => {
    const { fleet, reader } = setUpOn(server, {});
    const jobs = {
      grid: { policy: { every: '200ms' }, takes: 150, missed: 'all' },
      timer: { policy: { timer: '1h' } },
    };
    const steady = await fleet.start(jobs);
    const { nextTriggerTime } = await reader.get('timer');
    for (let restart = 0; restart < 6; restart++) expect(await (await fleet.start(jobs)).kill('SIGTERM')).toBe(0);
    await fleet.awaitNoted('start', fleet.noted('start').length + 2);
    await steady.kill('SIGTERM');
    expectEverySlotAccountedFor(await reader.history('grid'), fleet.noted('start'), 200);
    expect([(await reader.get('timer')).nextTriggerTime, overlapsIn(fleet.noted())]).toEqual([nextTriggerTime, []]);
  });

  test('workers with no handler hand a job back, though their clocks are ahead', async () => {
    // On PostgreSQL a lock as short as the skew has always run out by the clock that is ahead.
    const { fleet, reader } = setUpOn(server, {});
    await Promise.all([fleet.start({}, { skew: 2000 }), fleet.start({})]);
    await fleet.start({ added: { policy: { every: '300ms' }, missed: 'all', maxCount: 8 } });
    await becomes(reader, 'added', 'finished');
    expectEverySlotAccountedFor(await reader.history('added'), fleet.noted('start'), 300);
    expect([await outcomesOf(reader, 'added'), fleet.noted('error')]).toEqual([Array(8).fill('succeeded'), []]);
  });

  test('a worker with no handler backs off from a turn that nobody takes, and not from the next', async () => {
    const { store } = setUpOn(server);
    const [idle, able] = [0, 1].map(() => watchedScheduler({ backend: bullmq(store) }));
    await able.scheduler.add('job', able.record, never).start();
    await able.scheduler.runNow('job', { wait: true });
    await able.scheduler.stop();
    await idle.scheduler.start();
    const queue = queueOf(store, 'jobs');
    const delayOver = (least) =>
      eventually(async () => {
        const [{ delay }] = await queue.getDelayed();
        expect(delay).toSatisfy((delay) => delay > least && delay < HOUR);
        return delay;
      }, 30_000);
    await able.scheduler.runNow('job');
    const grown = await delayOver(1500);
    await able.scheduler.start();
    await reaches(able.runs, 2);
    await able.scheduler.stop();
    await able.scheduler.runNow('job');
    expect([(await delayOver(0)) < grown, idle.errors]).toEqual([true, []]);
  });

  test('a worker that cannot keep up starves no job', async () => {
    const { scheduler, runs } = watchedScheduler({ backend: bullmq(setUpOn(server, {}).store), concurrency: 1 });
    for (const name of 'abcdefgh') scheduler.add(name, () => (runs.push(name), sleep(100)), every('150ms'));
    await scheduler.start();
    await eventually(() => expect(new Set(runs.slice(16)).size).toBe(8));
  });

  test('the command runs and manages a file whose URL is in the environment', async () => {
    const settings = `store: { bullmq: { url: "\${JOBS_URL}", name: ${randomUUID()} } }\njobs: { report: { run: ./job.mjs, timer: 1h } }`;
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
});

test.each([
  [
    () => new Scheduler({ backend: bullmq({ connection: 'redis://127.0.0.1' }), clock: new VirtualClock() }),
    /system clock/,
  ],
  [
    () =>
      new Scheduler({ backend: bullmq({ connection: 'redis://127.0.0.1' }) }).add('a', fail, never, { unref: true }),
    /only in memory/,
  ],
  [() => bullmq({}), /redis:\/\//],
  [() => bullmq({ connection: `mysql://root:${PASSWORD}@127.0.0.1` }), /^[^0]*$/],
  [() => bullmq({ connection: { connect() {} } }), /not a client/],
  [() => bullmq({ connection: { keyPrefix: 'app:' } }), /keyPrefix.*name/],
  [() => bullmq({ connection: 'redis://127.0.0.1?keyPrefix=app' }), /keyPrefix.*name/],
  [() => bullmq({ connection: {}, name: 'a:b' }), /name must be/],
  [() => bullmq({ connection: {}, lockDuration: 30 }), /from 100 ms/],
])('an option that cannot be honoured is refused: %#', (make, message) => {
  expect(make).toThrow(withCode('ERR_INVALID_ARGUMENT', message));
});
