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

const FORMAT_2 = fixture('bullmq-2');

/** Loads a fixture that gives, for each key, the command that makes it. */
async function loadKeys(store, { marker, keys }) {
  const client = clientOf({ url: store.connection });
  await queueOf(store, 'records').add('store', marker, { jobId: 'store' });
  for (const [key, [command, ...values]] of Object.entries(keys))
    await client.call(command, `tickwright:${store.name}:${key}`, ...values);
}

/** Stores the fixture, and copies of its job "report" under these names. */
async function loadFormat2(store, copies = []) {
  const keys = structuredClone(FORMAT_2.keys);
  for (const name of copies) {
    for (const hash of [keys.heads, keys.specs, keys.progress]) hash.push(name, hash[hash.indexOf('report') + 1]);
    keys[`history:${name}`] = keys['history:report'];
  }
  await loadKeys(store, { ...FORMAT_2, keys });
}

async function expectNothingOfFormat2({ connection, name }) {
  const client = clientOf({ url: connection });
  const keys = await client.keys(`tickwright:${name}:*`);
  expect(keys.filter((key) => !key.startsWith(`tickwright:${name}:3:`))).toEqual([`tickwright:${name}:meta`]);
  expect(await client.hget(`tickwright:${name}:meta`, 'migratingFrom')).toBeNull();
}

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
    expect((await markerOf(store)).data).toEqual({ format: 3, id: expect.any(String) });
    expect(await clientOf(server).keys(`bull:${store.name}.*:job-*`)).toEqual([]);
  });

  test.each([
    ['before it has copied anything', /\.jobs:paused/, 0],
    // A page of 200 jobs is written in parts, and those before the cut may have got through.
    ['half-way through copying', /"name":"copy-0300"/, expect.toSatisfy((count) => count >= 200 && count < 400)],
    ['half-way through deleting the old data', new RegExp(`${idOf('copy-0300')}\r\n\\$1\r\n1\r\n`), 607],
  ])('a migration of format 1 that is killed %s is finished by the next process', async (_, itsRequest, copied) => {
    const { store, fleet, reader, schedulerOn } = setUpOn(server);
    const copies = copiesOf(600);
    await loadFormat1(store, copies);
    const relay = await relayTo(server);
    const isCut = relay.cutAt(itsRequest);
    const doomed = fleet.spawn({}, { store: { ...store, connection: relay.url } });
    await isCut;
    await doomed.kill();
    expect((await markerOf(store)).data).toMatchObject({ format: 3, isMigrating: true });
    expect(await clientOf(server).hlen(`tickwright:${store.name}:3:versions`)).toEqual(copied);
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
    expect(fleet.noted('start')).toHaveLength(1);
    expect(fleet.noted('error')).toMatchObject([{ code: 'ERR_RUN_INTERRUPTED' }]);
  });

  test('a migration that is overtaken brings back no job that has been removed since', async () => {
    const { store, reader, schedulerOn } = setUpOn(server);
    await loadFormat1(store);
    const relay = await relayTo(server);
    const isCut = relay.cutAt(/"name":"reminder:42"/);
    const slow = schedulerOn(relay.url).scheduler.get('report');
    await isCut;
    await reader.remove('reminder:42');
    relay.catchUp();
    expect(await slow).toMatchObject({ state: 'paused' });
    expect(await reader.get('reminder:42')).toBeNull();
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
    expect((await markerOf(store)).data).toMatchObject({ format: 1 });
    expect(await queueOf(store, 'jobs').isPaused(), 'whether the old queue is paused').toBe(false);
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

  test('a backfill in format 1 is carried out', async () => {
    const { store, schedulerOn } = setUpOn(server);
    await loadFormat1(store);
    const record = await queueOf(store, 'records').getJob(idOf('reminder:42'));
    const slots = ['2025-12-31T01:00Z', '2025-12-31T02:00Z'].map(Date.parse);
    const requests = [{ trigger: 'backfill', slots, member: null, number: 2 }];
    await record.updateData({ spec: JSON.stringify({ ...JSON.parse(record.data.spec), version: 2, requests }) });
    const { scheduler, record: note, runs } = schedulerOn();
    await scheduler.define('remind', note).start();
    await eventually(() =>
      expect(runs.map(({ scheduledTime }) => +scheduledTime)).toEqual(expect.arrayContaining(slots)),
    );
  });

  test.each([
    ['while it was copying', ['heads'], FORMAT_1.jobs],
    ['once it had copied', Object.keys(FORMAT_2.keys), FORMAT_2.jobs],
  ])('a store whose migration from format 1 to 2 was killed %s opens whole', async (_, written, jobs) => {
    const { store, reader } = setUpOn(server);
    await loadFormat1(store);
    await (await markerOf(store)).updateData({ ...FORMAT_2.marker, isMigrating: true });
    await loadKeys(store, { ...FORMAT_2, keys: Object.fromEntries(written.map((key) => [key, FORMAT_2.keys[key]])) });
    await expectWhole(reader, jobs);
    await expectNothingOfFormat2(store);
    expect(await clientOf(server).keys(`bull:${store.name}.*:job-*`)).toEqual([]);
  });

  test('a store in format 2 opens whole, and carries on', async () => {
    const { store, reader, schedulerOn } = setUpOn(server);
    await loadFormat2(store);
    await expectWhole(reader, FORMAT_2.jobs);
    await expectNothingOfFormat2(store);
    expect((await reader.list({ state: 'paused' })).jobs).toMatchObject([{ name: 'report' }]);
    await expectToCarryOn(schedulerOn());

    // The first of these was running under their limit, and the second was waiting for it.
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.define('print', record).start();
    await reaches(runs, 2);
    expect(runs.map(({ name }) => name).sort()).toEqual(['print:1', 'print:2']);
  });

  test.each([
    ['as it fences the old release', /'migratingFrom', id and/],
    ['before it has copied anything', /hscan/],
    ['half-way through copying', /"name":"copy-0300"/],
    ['before it opens the store for use', /'id', args\.id/],
    ['before it deletes the old data', /unlink/],
    ['before it renews the marker', /\{"format":3,"id":"[\w-]+"\}/],
    ['at its last step', /hdel[^]*migratingFrom/],
  ])('a migration of format 2 that is killed %s is finished by the next process', async (_, itsRequest) => {
    const { store, fleet, reader, schedulerOn } = setUpOn(server);
    const copies = copiesOf(600);
    await loadFormat2(store, copies);
    const relay = await relayTo(server);
    const isCut = relay.cutAt(itsRequest);
    const doomed = fleet.spawn({}, { store: { ...store, connection: relay.url } });
    await isCut;
    await doomed.kill();
    await expectWhole(reader, FORMAT_2.jobs, copies);
    await expectNothingOfFormat2(store);
    await expectToCarryOn(schedulerOn());
  });

  test('processes that open format 2 at once all find it whole', async () => {
    const { store, schedulerOn } = setUpOn(server);
    const copies = copiesOf(900);
    await loadFormat2(store, copies);
    await Promise.all([1, 2, 3, 4].map(() => expectWhole(schedulerOn().scheduler, FORMAT_2.jobs, copies)));
    await expectNothingOfFormat2(store);
  });

  test('the release that wrote format 2 is fenced before any job is read', async () => {
    const { store, schedulerOn } = setUpOn(server);
    await loadFormat2(store);
    const relay = await relayTo(server);
    const isCut = relay.cutAt(/hscan/);
    const opening = schedulerOn(relay.url).scheduler.flush();
    await isCut;
    // Each script of that release is refused unless this is 2.
    const formatInMeta = () => clientOf(server).hget(`tickwright:${store.name}:meta`, 'format');
    expect(await formatInMeta()).toBe('3');
    relay.catchUp();
    await opening;
    expect(await formatInMeta()).toBe('3');
  });

  test('more history than Lua can pass to one command is migrated, and removed with its job', async () => {
    const { store, reader } = setUpOn(server);
    await loadFormat2(store);
    const client = clientOf(server);
    const [, entry] = FORMAT_2.keys['history:report'];
    await client.rpush(`tickwright:${store.name}:history:report`, Array(9000).fill(entry));
    expect(await reader.history('report', { limit: 10_000 })).toHaveLength(9001);
    await reader.remove('report');
    expect(await client.hlen(`tickwright:${store.name}:3:entries`), "the other jobs' entries").toBe(4);
  });

  // Its process was killed with the run of "mail:d" in flight, three more in line, and a backfill at its second slot.
  test.each(['bullmq-2-busy', 'bullmq-3'])(
    '%s opens whole, and its line and its backfill go on in order',
    async (file) => {
      const { store, reader, schedulerOn } = setUpOn(server);
      const contents = fixture(file);
      await loadKeys(store, contents);
      await expectWhole(reader, contents.jobs);
      const { scheduler, record, runs } = schedulerOn();
      await scheduler.define('mail', record).define('export', record).start();
      await reaches(runs, 7);
      const names = runs.map(({ name }) => name);
      expect(names.filter((name) => /^mail:[abc]/.test(name))).toEqual(['mail:c', 'mail:b', 'mail:a']);
      expect(names).toContain('mail:d');
      const backfilled = runs.filter(({ name }) => name === 'export');
      expect(backfilled.map(({ scheduledTime }) => scheduledTime.getUTCFullYear())).toEqual([2002, 2003, 2004]);
    },
  );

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
