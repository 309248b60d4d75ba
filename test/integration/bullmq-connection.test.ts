import { bullmq } from 'tickwright/bullmq';
import { expect, onTestFinished, test } from 'vitest';
import { never, often, reaches } from '../scheduler/real-time.js';
import { withCode } from '../support/errors.js';
import { expectEverySlotAccountedFor } from '../support/fleet.js';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { eventually } from '../support/processes.js';
import { clientOf, startClusterNode } from '../support/redis.js';
import { relayTo } from '../support/relay.js';
import { stateOf, startRunUntilAborted, watchedScheduler } from '../support/schedulers.js';
import { PASSWORD, startRedis, startSentinel } from '../support/servers.mjs';

async function ownServer() {
  const server = await startRedis({ persistent: false });
  onTestFinished(() => server.destroy());
  return Object.assign(server, { kind: 'Redis', backend: bullmq });
}

async function primaryAndReplica() {
  const [primary, replica] = [await ownServer(), await ownServer()];
  const [oldPrimary, newPrimary] = [clientOf(primary), clientOf(replica)];
  for (const client of [oldPrimary, newPrimary])
    await client.config('SET', 'masterauth', PASSWORD).then(() => client.config('SET', 'repl-diskless-sync-delay', 0));
  await newPrimary.replicaof('127.0.0.1', primary.port);
  await eventually(async () => expect(await oldPrimary.info('replication')).toMatch(/state=online/));
  return { primary, replica, oldPrimary };
}

async function sentinelFor(primary) {
  const sentinel = await startSentinel(primary);
  onTestFinished(() => sentinel.destroy());
  return sentinel;
}

onServer('Redis', (server) => {
  test.each([1, 2, 3])('start rejects, and does not freeze, if the server takes only %i connections', async (count) => {
    const { store, fleet } = setUpOn(server);
    const relay = await relayTo(server);
    relay.admit(count);
    const worker = fleet.spawn({}, { store: { ...store, connection: relay.url } });
    expect(await worker.exited).toBe(1);
    expect(worker.stderr).toMatch(/ERR_STORAGE/);
  });

  test('a started scheduler needs 4 connections, and one that is not started needs 1', async () => {
    const relay = await relayTo(server);
    const { schedulerOn } = setUpOn(server);
    const [worker, manager] = [schedulerOn(relay.url), schedulerOn(relay.url)];
    relay.admit(5);
    await worker.scheduler.add('job', worker.record, never).start();
    await manager.scheduler.runNow('job', { wait: true });
    expect(worker.runs).toHaveLength(1);
    expect(worker.errors, "the worker's errors").toEqual([]);
    expect(manager.errors, "the manager's errors").toEqual([]);
  });

  test("ioredis's options are taken, and a database that does not exist is not swapped for another", async () => {
    const inDatabase = (db) =>
      watchedScheduler({
        backend: bullmq({
          connection: { host: '127.0.0.1', port: server.port, password: PASSWORD, db, sentinels: null },
        }),
      });
    const [first, second] = [inDatabase(1), inDatabase(2)];
    await first.scheduler.add('job', first.record, often).start();
    await reaches(first.runs, 2);
    expect(await second.scheduler.get('job')).toBeNull();
    await expect(inDatabase(99).scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', /out of range/));
  });

  test("a URL's query may choose the database, but does not override the store's own options", async () => {
    const { schedulerOn } = setUpOn(server, LONG_LOCK);
    const query = 'db=3&commandTimeout=1&stringNumbers=true&maxRetriesPerRequest=5&retryStrategy=none';
    const { scheduler, record, runs, errors } = schedulerOn(`${server.url}?${query}`);
    await scheduler.add('job', record, often).start();
    await reaches(runs, 5);
    expect(errors).toEqual([]);
    expect(await schedulerOn(`${server.url}/3`).scheduler.get('job')).toMatchObject({ name: 'job' });
    expect(await schedulerOn().scheduler.get('job'), 'the job in database 0').toBeNull();
  });

  test('a node of a Redis Cluster is refused by that name, and nothing is written to it', async () => {
    const node = await startClusterNode();
    const { scheduler } = watchedScheduler({ backend: bullmq({ connection: node.url }) });
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', /Redis Cluster.*cluster mode turned off/));
    expect(await clientOf(node).dbsize()).toBe(0);
  });

  test('when the server comes back empty, running workers say so and register their jobs again', async () => {
    const server = await ownServer();
    const { fleet } = setUpOn(server, LONG_LOCK);
    const jobs = { job: { policy: { every: '100ms' }, takes: 60 } };
    await Promise.all([fleet.start(jobs), fleet.start(jobs)]);
    await fleet.awaitNoted('end');
    const stopped = watchedScheduler({ backend: bullmq({ connection: server.url }) });
    await stopped.scheduler.add('job', stopped.record, never).flush();
    await stopped.scheduler.stop();
    await server.stop().then(server.start);
    expect(await stateOf(stopped.scheduler, 'job')).toBe('scheduled');
    expect(stopped.errors).toEqual([withCode('ERR_STORE_LOST')]);
    const backAt = Date.now();
    await fleet.awaitNoted('error', 2, ({ code }) => code === 'ERR_STORE_LOST');
    const starts = await fleet.awaitNoted('start', 10, ({ slot }) => slot > backAt);
    expect(new Set(starts.map(({ id }) => id)).size).toBe(starts.length);
  });

  test('a worker that lost its lease in the outage does so too', async () => {
    const server = await ownServer();
    const { scheduler, record, runs, errors } = setUpOn(server).schedulerOn();
    scheduler.add('job', record, never);
    const { signal } = await startRunUntilAborted(scheduler);
    await server.stop();
    await eventually(() => expect(signal.aborted, 'the run is aborted').toBe(true));
    await server.start();
    await eventually(() => expect(errors).toContainEqual(withCode('ERR_STORE_LOST')));
    await scheduler.runNow('job', { wait: true });
    expect(runs).toHaveLength(1);
  });

  test('an idle worker notices a server that is emptied while it stays connected', async () => {
    const server = await ownServer();
    const { reader, schedulerOn } = setUpOn(server, LONG_LOCK);
    const { scheduler, record, runs, errors } = schedulerOn();
    await scheduler.add('job', record, never).start();
    await clientOf(server).flushall();
    await eventually(() => reader.runNow('job'));
    await reaches(runs, 1);
    expect(errors).toEqual([withCode('ERR_STORE_LOST')]);
  });

  test('start says so if the server is a replica', async () => {
    const replica = await ownServer();
    await clientOf(replica).replicaof('127.0.0.1', server.port);
    await expect(setUpOn(replica).reader.start()).rejects.toEqual(withCode('ERR_STORAGE', /read.only replica/));
  });

  test('jobs resume after a failover that leaves the old primary as a replica', async () => {
    const { primary, replica, oldPrimary } = await primaryAndReplica();
    // The relay stands for a name that is pointed at the new primary, while old connections stay where they are.
    const address = { ...primary };
    const relay = await relayTo(address);
    const { store, fleet, schedulerOn } = setUpOn({ ...primary, url: relay.url }, LONG_LOCK);
    const jobs = { job: { policy: { every: '100ms' }, missed: 'all' }, asked: { policy: { timer: '1h' } } };
    const worker = await fleet.start(jobs, { store });
    const { scheduler: manager } = schedulerOn();
    await manager.flush();
    await fleet.awaitNoted('end', 3);

    await oldPrimary.failover();
    address.port = replica.port;
    await eventually(async () => expect(await oldPrimary.info('replication')).toMatch(/role:slave[^]*no-failover/));
    const doneAt = Date.now();
    await manager.runNow('asked', { wait: true });
    await fleet.awaitNoted('end', 5, ({ time }) => time > doneAt);
    expect(await worker.kill('SIGTERM')).toBe(0);
    const starts = fleet.noted('start').filter(({ name }) => name === 'job');
    expectEverySlotAccountedFor(await manager.history('job'), starts, 100);
  });

  test('a worker follows a failover by Sentinel at once, and does not wait for the old primary to refuse it', async () => {
    const { primary, replica, oldPrimary } = await primaryAndReplica();
    const sentinel = await sentinelFor(primary);
    const { store, fleet, schedulerOn } = setUpOn(replica, LONG_LOCK);
    const { connection } = sentinel;
    const worker = await fleet.start({ asked: { policy: { timer: '1h' } } }, { store: { ...store, connection } });
    await oldPrimary.wait(1, 5000);
    await eventually(() => clientOf(sentinel).sentinel('failover', 'main'));

    await eventually(() => schedulerOn(replica.url).scheduler.runNow('asked'));
    await fleet.awaitNoted('end');
    expect(await oldPrimary.info('replication')).toMatch(/role:master/);
    expect(await worker.kill('SIGTERM')).toBe(0);
  });

  test('while no Sentinel answers, the error names the primary and is not repeated for each try', async () => {
    const primary = await ownServer();
    const sentinel = await sentinelFor(primary);
    const { scheduler, record, runs, errors } = setUpOn(primary, LONG_LOCK).schedulerOn(sentinel.connection);
    await scheduler.add('job', record, often).start();
    await sentinel.stop();
    await clientOf(primary).client('KILL', 'TYPE', 'normal');
    const unreachable = () => errors.filter(({ message }) => message.includes('sentinels are unreachable'));
    await eventually(() => expect(unreachable()[0].message).toMatch(/^Redis, which Sentinel knows as "main", failed/));
    await sentinel.start();
    await reaches(runs, runs.length + 2);
    expect(unreachable()).toHaveLength(1);
  });
});

test.each([
  [{}, /redis:\/\//],
  [{ connection: `mysql://root:${PASSWORD}@127.0.0.1` }, /^[^0]*$/],
  [
    { connection: `postgres://root:${PASSWORD}@/jobs` },
    /^[^0]*postgres\({ connection, name }\) from 'tickwright\/postgres'/,
  ],
  [{ connection: { connectionString: 'postgresql://127.0.0.1' } }, /tickwright\/postgres/],
  [{ connection: { database: 'jobs' } }, /tickwright\/postgres/],
  [{ connection: { connect() {} } }, /not a client/],
  [{ connection: { sentinels: [{ host: '127.0.0.1', port: 1 }] } }, /Sentinel.*name/],
  [{ connection: { keyPrefix: 'app:' } }, /keyPrefix.*name/],
  [{ connection: 'redis://127.0.0.1?keyPrefix=app' }, /keyPrefix.*name/],
  [{ connection: {}, name: 'a:b' }, /name must be/],
  [{ connection: {}, lockDuration: 30 }, /from 100 ms/],
])('an option for Redis that cannot be honoured is refused: %#', (options, message) => {
  expect(() => bullmq(options)).toThrow(withCode('ERR_INVALID_ARGUMENT', message));
});
