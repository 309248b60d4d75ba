import { Worker } from 'bullmq';
import { expect, onTestFinished, test } from 'vitest';
import { never, reaches } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { onServer, setUpOn } from '../support/on-servers.js';
import { eventually } from '../support/processes.js';
import { clientOf, queueOf } from '../support/redis.js';
import { relayTo } from '../support/relay.js';
import { outcomesOf, stateOf } from '../support/schedulers.js';
import {
  copiesOf,
  expectToCarryOn,
  expectWhole,
  fillQueues,
  fixture,
  FORMAT_1,
  idOf,
} from '../support/server-formats.js';

const markerOf = (store) => queueOf(store, 'records').getJob('store');
const loadFormat1 = (store, copies) => fillQueues((suffix) => queueOf(store, suffix), copies);

/** A BullMQ worker on a queue of format 1, as the release that wrote it had. */
function oldWorkerOn({ connection, name }, suffix) {
  const worker = new Worker(`${name}.${suffix}`, null, { connection: { url: connection }, lockDuration: 1000 });
  onTestFinished(() => worker.close(true));
  return worker.on('error', () => {});
}

onServer('Redis', (server) => {
  test('a store in format 1 opens whole and carries on, and only a marker of the newer format is left of it', async () => {
    const { store, reader, schedulerOn } = setUpOn(server);
    await loadFormat1(store);
    await expectWhole(reader, FORMAT_1.jobs);
    await expectToCarryOn(schedulerOn());
    expect((await markerOf(store)).data).toEqual({ format: 2, id: expect.any(String) });
    expect(await clientOf(server).keys(`bull:${store.name}.*:job-*`)).toEqual([]);
  });

  test.each([
    ['before it has copied anything', /\.jobs:paused/, 0],
    ['half-way through copying', /copy-0300\r\n/, 200],
    ['half-way through deleting the old data', new RegExp(`${idOf('copy-0300')}\r\n\\$1\r\n1\r\n`), 607],
  ])('a migration that is killed %s is finished by the next process', async (_, itsRequest, copied) => {
    const { store, fleet, reader, schedulerOn } = setUpOn(server);
    const copies = copiesOf(600);
    await loadFormat1(store, copies);
    const relay = await relayTo(server);
    const isCut = relay.cutAt(itsRequest);
    const doomed = fleet.spawn({}, { store: { ...store, connection: relay.url } });
    await isCut;
    await doomed.kill();
    expect((await markerOf(store)).data).toMatchObject({ format: 2, isMigrating: true });
    expect(await clientOf(server).hlen(`tickwright:${store.name}:heads`)).toBe(copied);
    await expectWhole(reader, FORMAT_1.jobs, copies);
    await expectToCarryOn(schedulerOn());
    expect(await clientOf(server).keys(`bull:${store.name}.*:job-*`)).toEqual([]);
  });

  test('processes that open format 1 at once migrate it once', async () => {
    const { store, fleet, reader } = setUpOn(server);
    const copies = copiesOf(900);
    await loadFormat1(store, copies);
    const jobs = { crashed: { policy: { timer: { firstDelay: 0, interval: '1h' } }, maxCount: 1 } };
    await Promise.all([fleet.start(jobs), fleet.start(jobs), fleet.start(jobs)]);
    await eventually(async () => expect(await outcomesOf(reader, 'crashed')).toEqual(['interrupted', 'succeeded']));
    const others = FORMAT_1.jobs.filter(({ name }) => name !== 'crashed');
    await expectWhole(reader, [...others, { name: 'crashed' }], copies);
    expect([fleet.noted('start').length, fleet.noted('error')]).toMatchObject([1, [{ code: 'ERR_RUN_INTERRUPTED' }]]);
  });

  test('a migration that is overtaken brings back no job that has been removed since', async () => {
    const { store, reader, schedulerOn } = setUpOn(server);
    await loadFormat1(store);
    const relay = await relayTo(server);
    const isCut = relay.cutAt(/reminder:42\r\n/);
    const slow = schedulerOn(relay.url).scheduler.get('report');
    await isCut;
    await reader.remove('reminder:42');
    relay.catchUp();
    expect([(await slow).state, await reader.get('reminder:42')]).toEqual(['paused', null]);
  });

  test('a process with a shorter historyLimit migrates all the history', async () => {
    const { store, reader, schedulerOn } = setUpOn(server);
    await loadFormat1(store);
    const [entry] = FORMAT_1.queues.records.find(({ id }) => id === idOf('report')).logs;
    await queueOf(store, 'records').addJobLog(idOf('report'), entry);
    await schedulerOn(server.url, { historyLimit: 1 }).scheduler.list();
    expect(await reader.history('report')).toHaveLength(2);
  });

  test('format 1 is left as it is while a process of its release is connected', async () => {
    const { store, reader } = setUpOn(server);
    await loadFormat1(store);
    const old = oldWorkerOn(store, 'control');
    await old.waitUntilReady();
    await expect(reader.list()).rejects.toEqual(withCode('ERR_STORAGE', /format 1.*Stop every such process/));
    expect([(await markerOf(store)).data.format, await queueOf(store, 'jobs').isPaused()]).toEqual([1, false]);
    await old.close();
    await eventually(() => expectWhole(reader, FORMAT_1.jobs));
  });

  test('an old worker that is not seen keeps its job until its lock runs out, and gets no other', async () => {
    const { store, reader } = setUpOn(server);
    await loadFormat1(store);
    const old = oldWorkerOn(store, 'jobs');
    const turn = await old.getNextJob('token', { block: false });
    await turn.extendLock('token', 60_000);
    await expect(reader.list()).rejects.toEqual(withCode('ERR_STORAGE', /still using/));
    await turn.extendLock('token', 1);
    expect(await old.getNextJob('another', { block: false })).toBeUndefined();
    await expectWhole(reader, FORMAT_1.jobs);
    await queueOf(store, 'jobs').add('late', {});
    expect(await old.getNextJob('another', { block: false })).toBeUndefined();
  });

  test('format 1 beside a store of the same name is refused, and neither is deleted', async () => {
    const { store, reader } = setUpOn(server);
    await reader.add('job', fail, never).flush();
    await reader.stop();
    await (await markerOf(store)).remove();
    await loadFormat1(store);
    await expect(reader.list()).rejects.toEqual(withCode('ERR_STORE_FORMAT', /two sets of jobs/));
    const client = clientOf(server);
    expect(await client.del(await client.keys(`tickwright:${store.name}:*`))).toBeGreaterThan(1);
    await expect(stateOf(reader, 'report')).resolves.toBe('paused');
  });

  test('a store in format 2 opens whole, and carries on', async () => {
    const { store, reader, schedulerOn } = setUpOn(server);
    const { marker, keys, jobs } = fixture('bullmq-2');
    const client = clientOf(server);
    await queueOf(store, 'records').add('store', marker, { jobId: 'store' });
    for (const [key, [command, ...values]] of Object.entries(keys))
      await client.call(command, `tickwright:${store.name}:${key}`, ...values);
    await expectWhole(reader, jobs);
    expect((await reader.list({ state: 'paused' })).jobs).toMatchObject([{ name: 'report' }]);
    await expectToCarryOn(schedulerOn());

    // The first of these was running under their limit, and the second was waiting for it.
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.define('print', record).start();
    await reaches(runs, 2);
    expect(runs.map(({ name }) => name).sort()).toEqual(['print:1', 'print:2']);
  });

  test('a newer format is refused, on opening and while open', async () => {
    const { store, reader, schedulerOn } = setUpOn(server);
    const newer = withCode('ERR_STORE_FORMAT', /format 99.*Upgrade/);
    await reader.add('job', fail, never).flush();
    await (await markerOf(store)).updateData({ format: 99, id: 'x' });
    await expect(schedulerOn().scheduler.start()).rejects.toEqual(newer);
    await clientOf(server).hset(`tickwright:${store.name}:meta`, 'format', 99);
    await expect(reader.pause('job')).rejects.toEqual(newer);
  });
});
