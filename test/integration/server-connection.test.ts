import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Scheduler } from 'tickwright';
import { expect, test } from 'vitest';
import { never, reaches } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { expectEverySlotAccountedFor, fleetOn } from '../support/fleet.js';
import { LONG_LOCK, onEachServer, QUICK_LOCK, setUpOn } from '../support/on-servers.js';
import { eventually, runModule } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { gate, outcomesOf, startRunUntilAborted } from '../support/schedulers.js';
import { freePort, PASSWORD } from '../support/servers.mjs';

const everythingIn = (value) => inspect(value, { depth: 12, showHidden: true });

onEachServer((server) => {
  test('a stop leaves no handle open, though the server has gone silent', async () => {
    const { store, fleet, reader } = setUpOn(server, LONG_LOCK);
    const relay = await relayTo(server);
    const worker = await fleet.start(
      { job: { policy: { timer: '1h' } } },
      { store: { ...store, connection: relay.url } },
    );
    await reader.runNow('job', { wait: true });
    relay.cut();
    expect(await worker.kill('SIGTERM')).toBe(0);
  });

  test('a health probe after a stop is answered, and leaves no handle open', async () => {
    const layer = server.kind === 'Redis' ? 'bullmq' : 'postgres';
    const program = `
      import { Scheduler } from 'tickwright';
      import { ${layer} as backend } from 'tickwright/${layer}';
      const scheduler = new Scheduler({ backend: backend(${JSON.stringify(setUpOn(server).store)}) });
      await scheduler.start();
      await scheduler.stop();
      for (const { storeReachable } of await Promise.all([scheduler.health(), scheduler.health()])) console.log(storeReachable);`;
    expect(await runModule(program, [], { timeout: 9000 })).toEqual({ code: 0, stdout: 'true\ntrue\n', stderr: '' });
  });

  test.each([
    ['shorter', LONG_LOCK, 0],
    ['longer', QUICK_LOCK, 2 * QUICK_LOCK],
  ])(
    'with the server away for %s than the lock lasts, the error is reported, a stop still ends, and schedules resume',
    async (_, lockDuration, outage) => {
      const { fleet, reader } = setUpOn(server, lockDuration);
      const jobs = { job: { policy: { every: '200ms' }, takes: 50 } };
      const [staying, leaving] = await Promise.all([fleet.start(jobs), fleet.start({})]);
      await fleet.awaitNoted('end', 2);
      await reader.flush();
      await server.stop();
      const away = sleep(outage);
      try {
        await fleet.awaitNoted('error', 1, ({ code, pid }) => code === 'ERR_STORAGE' && pid === staying.child.pid);
        await expect(reader.pause('job')).rejects.toEqual(withCode('ERR_STORAGE'));
        expect(await reader.health()).toMatchObject({ storeReachable: false, storeError: expect.any(String) });
        expect(await leaving.kill('SIGTERM')).toBe(0);
      } finally {
        await away.then(server.start);
      }
      const backAt = Date.now();
      await fleet.awaitNoted('start', 3, ({ slot }) => slot > backAt);
      expect(await staying.kill('SIGTERM')).toBe(0);
      const history = await eventually(() => reader.history('job'));
      expectEverySlotAccountedFor(history, fleet.noted('start'), 200);
      if (outage === 0) expect(history.filter(({ outcome }) => outcome === 'interrupted')).toEqual([]);
      expect(JSON.stringify([fleet.noted(), staying.stderr])).not.toContain(PASSWORD);
    },
  );

  test('runs that end during an outage longer than the lock keep their results, on every worker', async () => {
    const { schedulerOn, reader } = setUpOn(server, 12_000);
    const workers = [schedulerOn().scheduler, schedulerOn().scheduler];
    const names = ['first', 'second'];
    const { handler, entered, open } = gate();
    workers.forEach((scheduler, index) => scheduler.add(names[index], handler, null, { runOnStart: true }));
    const { signal } = await startRunUntilAborted(workers[0]);
    await workers[1].start();
    await reaches(entered, 2);
    const leaseLost = once(signal, 'abort');
    await server.stop();
    open();
    await leaseLost.finally(server.start);
    for (const name of names)
      await eventually(async () => expect(await outcomesOf(reader, name), name).toEqual(['succeeded']));
    expect(entered).toHaveLength(2);
  });

  test('a worker hears of what was asked while its connections were down', async () => {
    const { store, fleet, reader } = setUpOn(server, LONG_LOCK);
    const relay = await relayTo(server);
    await fleet.start({ job: { policy: { timer: '1h' } } }, { store: { ...store, connection: relay.url } });
    relay.cut();
    await reader.runNow('job');
    relay.mend();
    expect(await fleet.awaitNoted('end')).toMatchObject([{ name: 'job' }]);
  });

  test('start rejects clearly, with no password shown and no handle left, if the server is absent or refuses', async () => {
    for (const connection of [
      server.url.replace(`:${server.port}`, `:${await freePort()}`),
      server.url.replace(PASSWORD, `${PASSWORD}2`),
    ]) {
      const backend = server.backend({ connection });
      const error = await new Scheduler({ backend }).start().catch((error) => error);
      expect(error).toEqual(
        withCode('ERR_STORAGE', new RegExp(`^${server.kind} at 127.0.0.1:\\d+ .*(reached: .*ECONNREFUSED|password)`)),
      );
      expect(everythingIn([error, backend])).not.toContain(PASSWORD);
      const worker = fleetOn({ connection }).spawn({});
      expect([await worker.exited, worker.stderr.includes(PASSWORD)]).toEqual([1, false]);
    }
  });

  test('printing a started scheduler or its backend shows no password', async () => {
    const backend = server.backend(setUpOn(server).store);
    const scheduler = new Scheduler({ backend }).add('job', fail, never);
    await scheduler.start();
    const printed = everythingIn([scheduler, backend]);
    await scheduler.stop();
    expect(printed).not.toContain(PASSWORD);
  });
});
