import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { createPostgresBackend, Queue } from 'bullmq';
import { every, Scheduler } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { VirtualClock } from 'tickwright/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { becomes, never, often, reaches } from '../scheduler/conformance.js';
import { fail, withCode } from '../support/errors.js';
import { crashTest, expectEverySlotAccountedFor, fleetOn, ONCE, overlapsIn } from '../support/fleet.js';
import { eventually, execute, launch, ROOT, scratchFolder } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { outcomesOf, stateOf, watchedScheduler } from '../support/schedulers.js';
import { freePort, PASSWORD, SERVERS, startRedis } from '../support/servers.mjs';
import { HOUR } from '../support/time.js';

const QUICK_LOCKS = { lockDuration: 2000, stalledInterval: 300 };

function setUpOn(server, timings = QUICK_LOCKS) {
  const store = { connection: server.url, name: randomUUID(), ...timings };
  return { store, fleet: fleetOn(store), reader: watchedScheduler({ backend: bullmq(store) }).scheduler };
}

describe.each(Object.keys(SERVERS))('on %s', (kind) => {
  let server;
  beforeAll(async () => void (server = await SERVERS[kind]()));
  afterAll(() => server?.destroy());
  const setUp = (timings) => setUpOn(server, timings);

  test('four workers whose clocks differ by 2 s share the work, and run each slot once with no overlap', async () => {
    const { fleet, reader } = setUp({});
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
    const { fleet, reader } = setUp({});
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
    const { fleet, reader } = setUp();
    await Promise.all([fleet.start({}, { skew: 2000 }), fleet.start({})]);
    await fleet.start({ added: { policy: { every: '300ms' }, missed: 'all', maxCount: 8 } });
    await becomes(reader, 'added', 'finished');
    expectEverySlotAccountedFor(await reader.history('added'), fleet.noted('start'), 300);
    expect(await outcomesOf(reader, 'added')).toEqual(Array(8).fill('succeeded'));
  });

  test.each([
    ['quick locks', QUICK_LOCKS],
    ['the default locks', {}],
  ])('another worker reruns the slot of one that is killed, with %s', async (_, timings) => {
    const { fleet, reader } = setUp(timings);
    const doomed = await fleet.start({ job: { policy: ONCE, takes: HOUR } });
    await fleet.awaitNoted('start');
    await fleet.start({ job: { policy: ONCE } });
    await doomed.kill();
    const [first, second] = await fleet.awaitNoted('start', 2);
    await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['interrupted', 'succeeded']));
    expect(second.id).toBe(first.id);
  });

  test('a worker that cannot keep up starves no job', async () => {
    const { scheduler, runs } = watchedScheduler({ backend: bullmq(setUp({}).store), concurrency: 1 });
    for (const name of 'abcdefgh') scheduler.add(name, () => (runs.push(name), sleep(100)), every('150ms'));
    await scheduler.start();
    await eventually(() => expect(new Set(runs.slice(16)).size).toBe(8));
  });

  test('a run that outlasts its lock duration keeps its lock', async () => {
    const { fleet, reader } = setUp();
    const jobs = { job: { policy: ONCE, takes: 5000 } };
    await Promise.all([fleet.start(jobs), fleet.start(jobs)]);
    await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['succeeded']));
    expect([fleet.noted('start').length, fleet.noted('abort')]).toEqual([1, []]);
  });

  test.each(['blocked', 'cut off'])(
    'a worker that is %s for longer than its lock is aborted, and writes nothing more',
    async (mishap) => {
      const { store, fleet, reader } = setUp();
      const relay = await relayTo(server);
      const job = { policy: ONCE, takes: 7000, blocks: mishap === 'blocked' ? 6000 : 0 };
      const unlucky = fleet.spawn({ job }, { store: { ...store, connection: relay.url } });
      await fleet.awaitNoted('start');
      if (mishap === 'cut off') relay.cut();
      await fleet.start({ job: { policy: ONCE } });
      await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['interrupted', 'succeeded']));
      const before = [await reader.get('job'), await reader.history('job')];
      expect(await fleet.awaitNoted('abort')).toMatchObject([{ pid: unlucky.child.pid }]);
      relay.mend();
      await fleet.awaitNoted('end', 2);
      expect(await unlucky.kill('SIGTERM')).toBe(0);
      expect([await reader.get('job'), await reader.history('job')]).toEqual(before);
      expect(fleet.noted('error').filter(({ pid }) => pid === unlucky.child.pid)).toContainEqual(
        expect.objectContaining({ code: 'ERR_RUN_INTERRUPTED' }),
      );
    },
  );

  test.each(['blocked by one of its handlers', 'held up by the network'])(
    'the writes under way in a worker that is %s change nothing once its locks have gone',
    async (mishap) => {
      const { store, fleet, reader } = setUp();
      const relay = await relayTo(server);
      const names = Array.from({ length: 24 }, (_, index) => `job${index}`);
      const job = { policy: { every: '500ms' }, missed: 'all' };
      const jobs = Object.fromEntries(names.map((name) => [name, job]));
      const isBlocked = mishap.startsWith('blocked');
      const unlucky = await fleet.start(
        { ...jobs, job12: { ...job, blocks: isBlocked ? 6000 : 0, blocksAtRun: 3 } },
        { store: { ...store, connection: relay.url } },
      );
      if (isBlocked) await fleet.awaitNoted('start', 3, ({ name }) => name === 'job12');
      else await relay.cutAt(/succeeded/);
      const relief = await fleet.start(jobs);
      const isRelief = ({ pid }) => pid === relief.child.pid;
      for (const name of names) await fleet.awaitNoted('end', 6, (end) => isRelief(end) && end.name === name);
      relay.catchUp();
      await fleet.awaitNoted('error', 1, ({ code }) => code === 'ERR_RUN_INTERRUPTED');
      expect(await unlucky.kill('SIGTERM')).toBe(0);
      const goneAt = Date.now();
      for (const name of names) await fleet.awaitNoted('end', 1, (end) => end.time > goneAt && end.name === name);
      expect(await relief.kill('SIGTERM')).toBe(0);
      for (const name of names)
        expectEverySlotAccountedFor(
          await reader.history(name),
          fleet.noted('start').filter((start) => start.name === name),
          500,
        );
    },
  );

  test('a run that fails after its lock has gone does not pause the job', async () => {
    const { fleet, reader } = setUp();
    const job = { policy: ONCE, stopOnError: true };
    const unlucky = await fleet.start({ job: { ...job, blocks: 6000, fails: true } });
    await fleet.awaitNoted('start');
    await fleet.start({ job });
    await fleet.awaitNoted('error', 1, ({ pid }) => pid === unlucky.child.pid);
    expect(await unlucky.kill('SIGTERM')).toBe(0);
    expect([await outcomesOf(reader, 'job'), await stateOf(reader, 'job')]).toEqual([
      ['interrupted', 'succeeded'],
      'scheduled',
    ]);
  });

  test.each([
    ['pause', /paused\\":true,.*"edits"/, (other) => other.resume('job'), 'scheduled'],
    [
      'remove',
      /LREM', KEYS\[2\] \.\. 'wait|DELETE FROM job WHERE queue = \$4/,
      (other) => other.add('job', fail, never).flush(),
      'scheduled',
    ],
    ['create', /\.records.*empty/s, (other) => other.remove('job'), undefined],
  ])('a late %s does not undo the edit that followed it', async (call, itsWrite, undo, state) => {
    const { store } = setUp();
    const relay = await relayTo(server);
    const { scheduler: unlucky } = watchedScheduler({ backend: bullmq({ ...store, connection: relay.url }) });
    await (call === 'create' ? unlucky.define('remind', fail).list() : unlucky.add('job', fail, never).flush());
    const isCut = relay.cutAt(itsWrite);
    const calling =
      call === 'create' ? unlucky.create('job', { handler: 'remind', policy: never }) : unlucky[call]('job');
    await isCut;
    const { scheduler: other } = watchedScheduler({ backend: bullmq(store) });
    await eventually(async () => expect((await other.get('job'))?.state).not.toBe(state));
    await undo(other);
    relay.catchUp();
    await calling;
    await unlucky.stop();
    expect((await other.get('job'))?.state).toBe(state);
  });

  test('a save whose answer is lost is sent again, and recorded once', async () => {
    const relay = await relayTo(server);
    const { scheduler, record, errors } = watchedScheduler({
      backend: bullmq({ ...setUp({}).store, connection: relay.url }),
    });
    relay.loseAnswerTo(/succeeded/);
    await scheduler.add('job', record, often, { maxCount: 2 }).start();
    await eventually(async () => expect(await stateOf(scheduler, 'job')).toBe('finished'), 30_000);
    expect([
      await outcomesOf(scheduler, 'job').then((all) => all.filter((outcome) => outcome !== 'missed')),
      errors[0],
    ]).toEqual([['succeeded', 'succeeded'], withCode('ERR_STORAGE')]);
  });

  test('a stop leaves no handle open, though the server has gone silent', async () => {
    const { store, fleet } = setUp();
    const relay = await relayTo(server);
    const worker = await fleet.start(
      { job: { policy: { timer: '1h' } } },
      { store: { ...store, connection: relay.url } },
    );
    await sleep(300);
    relay.cut();
    expect(await worker.kill('SIGTERM')).toBe(0);
  });

  test('random kills leave every slot run or recorded as missed', { timeout: 300_000 }, async () => {
    const { store, reader } = setUp();
    expect(await crashTest(store, reader, 15, 3)).toContainEqual(expect.objectContaining({ outcome: 'succeeded' }));
  });

  test('with the server away for 30 s the error is reported, a stop still ends, and schedules resume', async () => {
    const { fleet, reader } = setUp({});
    const jobs = { job: { policy: { every: '200ms' }, takes: 50 } };
    const [staying, leaving] = await Promise.all([fleet.start(jobs), fleet.start({})]);
    await fleet.awaitNoted('end', 2);
    await reader.flush();
    await server.stop();
    const away = sleep(30_000);
    try {
      await fleet.awaitNoted('error', 1, ({ code, pid }) => code === 'ERR_STORAGE' && pid === staying.child.pid);
      await expect(reader.pause('job')).rejects.toEqual(withCode('ERR_STORAGE'));
      expect(await Promise.race([leaving.kill('SIGTERM'), away])).toBe(0);
    } finally {
      await away.then(server.start);
    }
    const backAt = Date.now();
    await fleet.awaitNoted('start', 3, ({ slot }) => slot > backAt);
    expect(await staying.kill('SIGTERM')).toBe(0);
    expectEverySlotAccountedFor(await reader.history('job'), fleet.noted('start'), 200);
    expect(JSON.stringify([fleet.noted(), staying.stderr])).not.toContain(PASSWORD);
  });

  test('start rejects clearly, with no password shown and no handle left, if the server is absent or refuses', async () => {
    for (const connection of [
      server.url.replace(`:${server.port}`, `:${await freePort()}`),
      server.url.replace(PASSWORD, `${PASSWORD}2`),
    ]) {
      const backend = bullmq({ connection });
      const error = await new Scheduler({ backend }).start().catch((error) => error);
      expect(error).toEqual(
        withCode('ERR_STORAGE', new RegExp(`^${kind} at 127.0.0.1:\\d+ cannot be reached: .*(ECONNREFUSED|password)`)),
      );
      expect(inspect([error, backend], { depth: 10, showHidden: true })).not.toContain(PASSWORD);
      const worker = fleetOn({ connection }).spawn({});
      expect([await worker.exited, worker.stderr.includes(PASSWORD)]).toEqual([1, false]);
    }
  });

  test.each([1, 2, 3])('start rejects, and does not freeze, if the server takes only %i connections', async (count) => {
    const { store, fleet } = setUp();
    const relay = await relayTo(server);
    relay.admit(count);
    const worker = fleet.spawn({}, { store: { ...store, connection: relay.url } });
    await eventually(() => expect(worker.child.exitCode).toBe(1), 30_000);
    await worker.exited;
    expect(worker.stderr).toMatch(/ERR_STORAGE/);
  });

  test('storage stays bounded, and a store in a newer format is refused', async () => {
    const { store } = setUp();
    const { scheduler, record, runs } = watchedScheduler({ backend: bullmq(store), historyLimit: 5, retention: 0 });
    await scheduler.define('record', record).add('often', record, often, { maxCount: 40 }).start();
    for (let index = 0; index < 10; index++)
      await scheduler.create(`${index}`, { handler: 'record', policy: ONCE, maxCount: 1 });
    await reaches(runs, 50);
    const queues = ['records', 'jobs', 'control'].map((suffix) =>
      kind === 'Redis'
        ? new Queue(`${store.name}.${suffix}`, { connection: { url: server.url } })
        : new Queue(`${store.name}.${suffix}`, { connection: server.url }, createPostgresBackend),
    );
    onTestFinished(() => Promise.all(queues.map((queue) => queue.close())));
    const sizeOf = (queue) => queue.getJobCountByTypes('waiting', 'delayed', 'active', 'completed', 'failed');
    await eventually(async () => expect(await Promise.all(queues.map(sizeOf))).toEqual([2, 1, 0]));
    const jobs = await queues[0].getJobs('waiting');
    expect((await queues[0].getJobLogs(jobs.find(({ id }) => id !== 'store').id)).count).toBe(5);

    await scheduler.stop();
    await jobs.find(({ id }) => id === 'store').updateData({ format: 99, id: 'x' });
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORE_FORMAT', /format 99/));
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

test('a Redis database that does not exist is not swapped for another', async () => {
  const server = await startRedis();
  onTestFinished(() => server.destroy());
  await expect(
    watchedScheduler({ backend: bullmq({ connection: `${server.url}/99` }) }).scheduler.start(),
  ).rejects.toEqual(withCode('ERR_STORAGE', /out of range/));
});

test('when Redis comes back empty, running workers say so and register their jobs again', async () => {
  const server = await startRedis({ persistent: false });
  onTestFinished(() => server.destroy());
  const { fleet } = setUpOn(server, {});
  const jobs = { job: { policy: { every: '100ms' }, takes: 60 } };
  await Promise.all([fleet.start(jobs), fleet.start(jobs)]);
  await fleet.awaitNoted('end');
  const stopped = watchedScheduler({ backend: bullmq({ connection: server.url }) });
  await stopped.scheduler.add('job', stopped.record, never).flush();
  await stopped.scheduler.stop();
  await server.stop().then(server.start);
  expect([(await stopped.scheduler.get('job')).state, stopped.errors]).toEqual([
    'scheduled',
    [withCode('ERR_STORE_LOST')],
  ]);
  const backAt = Date.now();
  await fleet.awaitNoted('error', 2, ({ code }) => code === 'ERR_STORE_LOST');
  const starts = await fleet.awaitNoted('start', 10, ({ slot }) => slot > backAt);
  expect(new Set(starts.map(({ id }) => id)).size).toBe(starts.length);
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
