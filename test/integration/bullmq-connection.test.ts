import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Scheduler } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { expect, onTestFinished, test } from 'vitest';
import { never } from '../scheduler/conformance.js';
import { onEachServer, setUpOn } from '../support/bullmq.js';
import { withCode } from '../support/errors.js';
import { expectEverySlotAccountedFor, fleetOn } from '../support/fleet.js';
import { eventually } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { watchedScheduler } from '../support/schedulers.js';
import { freePort, PASSWORD, startRedis } from '../support/servers.mjs';

onEachServer((server, kind) => {
  test('a stop leaves no handle open, though the server has gone silent', async () => {
    const { store, fleet } = setUpOn(server);
    const relay = await relayTo(server);
    const worker = await fleet.start(
      { job: { policy: { timer: '1h' } } },
      { store: { ...store, connection: relay.url } },
    );
    await sleep(300);
    relay.cut();
    expect(await worker.kill('SIGTERM')).toBe(0);
  });

  test('with the server away for 30 s the error is reported, a stop still ends, and schedules resume', async () => {
    const { fleet, reader } = setUpOn(server, {});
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
    const { store, fleet } = setUpOn(server);
    const relay = await relayTo(server);
    relay.admit(count);
    const worker = fleet.spawn({}, { store: { ...store, connection: relay.url } });
    await eventually(() => expect(worker.child.exitCode).toBe(1), 30_000);
    await worker.exited;
    expect(worker.stderr).toMatch(/ERR_STORAGE/);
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
