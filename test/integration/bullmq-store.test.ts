import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { at, every } from 'tickwright';
import { expect, onTestFinished, test } from 'vitest';
import { atOnce, becomes, never, often, reaches } from '../scheduler/real-time.js';
import { fail } from '../support/errors.js';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { eventually } from '../support/processes.js';
import { clientOf, queueOf } from '../support/redis.js';
import { relayTo } from '../support/relay.js';
import { gate, outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { HOUR } from '../support/time.js';

const namesOf = ({ jobs }) => jobs.map(({ name }) => name);

/** The URL of a relay that holds back each request for a while. */
async function farFrom(server, delay) {
  const relay = createServer((near) => {
    const far = connect(server.port, '127.0.0.1');
    near.on('data', (data) => setTimeout(() => far.write(data), delay));
    far.on('error', () => {}).pipe(near);
    near.on('error', () => {}).on('close', () => far.destroy());
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  onTestFinished(() => void relay.close());
  return server.url.replace(`:${server.port}`, `:${relay.address().port}`);
}

onServer('Redis', (server) => {
  test('storage stays bounded, and removed jobs leave nothing behind', async () => {
    const { store, schedulerOn } = setUpOn(server);
    const { scheduler, record, runs } = schedulerOn(server.url, { historyLimit: 5, retention: 0 });
    await scheduler.define('record', record).add('often', record, every(5), { maxCount: 400 }).start();
    for (let index = 0; index < 10; index++)
      await scheduler.create(`${index}`, { handler: 'record', policy: atOnce, maxCount: 1, limit: { key: 'one' } });
    await reaches(runs, 410);
    await eventually(async () => expect(namesOf(await scheduler.list())).toEqual(['often']));
    const client = clientOf(server);
    const prefix = `tickwright:${store.name}:3:`;
    expect(await client.llen(`${prefix}successes:often`)).toBe(5);
    expect(await client.hlen(`${prefix}entries`), 'the entries of both series').toBeLessThanOrEqual(10);
    expect(await client.xlen(`${prefix}notices`)).toBeLessThan(350);
    await scheduler.remove('often');
    await eventually(async () => {
      const kinds = (await client.keys(`${prefix}*`)).map((key) => key.slice(prefix.length));
      expect(kinds.filter((kind) => !/^(tallies:|steps$)/.test(kind)).sort()).toEqual(['notices', 'workers']);
    });
    await scheduler.stop();
    expect(await queueOf(store, 'leases').getJobCountByTypes('waiting', 'active', 'completed', 'failed')).toBe(0);
  });

  test('jobs that are stored for later share one delayed BullMQ job, whose delivery has them run', async () => {
    const { store, reader, schedulerOn } = setUpOn(server, LONG_LOCK);
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.define('remind', record).start();
    const time = Date.now() + 6000;
    reader.define('remind', fail);
    for (const delay of [0, 1, 2, HOUR])
      await reader.create(`${delay}`, { handler: 'remind', policy: at(time + delay) });
    const alarms = queueOf(store, 'alarms');
    await eventually(async () => expect(await alarms.getDelayedCount()).toBe(1));
    await reaches(runs, 3);
    const events = await clientOf(server).xrange(alarms.toKey('events'), '-', '+');
    expect(events.map(([, [, event]]) => event)).toContain('completed');
  });

  test('a job runs though the process that stored it was cut off before it added the alarm', async () => {
    const { store, schedulerOn } = setUpOn(server, LONG_LOCK);
    const relay = await relayTo(server);
    const [worker, doomed] = [schedulerOn(), schedulerOn(relay.url)];
    await worker.scheduler.define('remind', worker.record).start();
    await doomed.scheduler.define('remind', fail).flush();
    const isCut = relay.cutAt(/alarms:delayed/);
    await doomed.scheduler.create('job', { handler: 'remind', policy: at(Date.now() + 4500) });
    await isCut;
    expect(await queueOf(store, 'alarms').getDelayedCount()).toBe(0);
    await reaches(worker.runs, 1);
    expect(worker.missed).toEqual([]);
  });

  test('a job that was read for a claim by a process that died is claimed by another', async () => {
    const { store, fleet, reader } = setUpOn(server, LONG_LOCK);
    const relay = await relayTo(server);
    const jobs = { job: { policy: { timer: { firstDelay: 0, interval: '1h' } }, maxCount: 1 } };
    const isCut = relay.cutAt(/state\W+running\W+worker\W/);
    const doomed = fleet.spawn(jobs, { store: { ...store, connection: relay.url } });
    await isCut;
    await doomed.kill();
    await fleet.start(jobs);
    await becomes(reader, 'job', 'finished');
    expect(await reader.history('job')).toMatchObject([{ outcome: 'succeeded' }]);
  });

  test('a job that was held for an edit by a process that was cut off runs on', async () => {
    const { schedulerOn } = setUpOn(server, LONG_LOCK);
    const relay = await relayTo(server);
    const near = schedulerOn();
    await near.scheduler.add('job', near.record, every(2)).start();
    const isCut = relay.cutAt(/"hold":"\d+","unreserved"/);
    const { scheduler: doomed } = schedulerOn(relay.url);
    // An edit takes a hold once it has lost to another writer.
    const editing = (async () => {
      for (let data = 0; ; data++) await doomed.update('job', { data });
    })().catch(() => {});
    await isCut;
    await reaches(near.runs, near.runs.length + 5);
    expect(near.errors).toEqual([]);
    relay.mend();
    await editing;
  });

  test('a worker whose lock has run out keeps its run, if nobody has yet taken it for stalled', async () => {
    const { store } = setUpOn(server);
    const { scheduler, errors } = watchedScheduler({ backend: server.backend({ ...store, stalledInterval: '1h' }) });
    const { handler, entered, open } = gate();
    await scheduler.add('job', handler, atOnce).start();
    await reaches(entered, 1);
    const client = clientOf(server);
    const [lock] = await client.keys(`bull:${store.name}.leases:*:lock`);
    expect(await client.del(lock)).toBe(1);
    await eventually(async () => expect(await client.pttl(lock)).toBeGreaterThan(0));
    open();
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']));
    expect(errors).toEqual([]);
  });

  test('a createMany of 1,000 jobs stores none of them if its last name is taken meanwhile', async () => {
    const { reader, schedulerOn } = setUpOn(server, LONG_LOCK);
    const relay = await relayTo(server);
    const jobs = Array.from({ length: 1000 }, (_, index) => ({ name: `${index}`, handler: 'remind', policy: never }));
    const isCut = relay.cutAt(/"oldVersion":"0"/);
    const creating = schedulerOn(relay.url).scheduler.createMany(jobs);
    await isCut;
    await reader.create('999', { handler: 'remind', policy: never });
    relay.catchUp();
    await expect(creating).rejects.toThrow(/"999"/);
    expect(namesOf(await reader.list())).toEqual(['999']);
  });

  test('an edit from far away lands on a job that a nearer process is rewriting all the time', async () => {
    const { schedulerOn } = setUpOn(server, LONG_LOCK);
    const [near, far] = [schedulerOn(), schedulerOn(await farFrom(server, 80))];
    await near.scheduler.add('job', near.record, every(2)).start();
    for (const data of [1, 2, 3]) await far.scheduler.update('job', { data });
    await eventually(() => expect(near.runs.at(-1).data).toBe(3));
    expect(near.errors).toEqual([]);
  });

  test('due jobs that a worker cannot run are not read again by each of its claims', async () => {
    const { reader, schedulerOn } = setUpOn(server, LONG_LOCK);
    const names = Array.from({ length: 1000 }, (_, index) => `orphan-${index}`);
    for (const name of names) reader.add(name, fail, never);
    await Promise.all(names.map((name) => reader.runNow(name)));
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.add('own', record, often).start();
    await reaches(runs, 3);
    const monitor = await clientOf(server).monitor();
    onTestFinished(() => monitor.disconnect());
    const commands = [];
    monitor.on('monitor', (_, args) => commands.push(args.join(' ')));
    await eventually(() =>
      expect(commands.filter((text) => /^RPUSH .*successes:own/.test(text)).length).toBeGreaterThan(5),
    );
    expect(commands.filter((text) => /^HMGET .*orphan-/.test(text))).toEqual([]);
  });

  test('jobs with the most data allowed are stored and run in bulk', async () => {
    const { scheduler, record, runs } = setUpOn(server, LONG_LOCK).schedulerOn();
    const data = 'é'.repeat(450_000);
    const jobs = Array.from({ length: 25 }, (_, index) => ({ name: `${index}`, handler: 'big', policy: atOnce, data }));
    await scheduler.define('big', record).createMany(jobs);
    await scheduler.start();
    await reaches(runs, 25);
    expect(runs.filter((run) => run.data === data)).toHaveLength(25);
  });

  test('names, handlers and limits may hold any character, and list pages through jobs and members alike', async () => {
    const { scheduler, record, runs } = setUpOn(server, LONG_LOCK).schedulerOn();
    const names = ['(a', '+', '-', '[a', 'a b:c', 'a%s', 'held:x', 'é', 'é\uffee', 'é😀'];
    for (const name of names.slice(2)) {
      const job = { handler: name, policy: atOnce, maxCount: 1, limit: { key: name } };
      await scheduler.define(name, record).create(name, job);
    }
    scheduler.group('group', atOnce, { maxCount: 1 }).add(names[0], record).add(names[1], record);
    await scheduler.start();
    await eventually(async () => expect((await scheduler.list({ state: 'finished' })).jobs).toHaveLength(11));
    const listed = [];
    for (let cursor; cursor !== null;) {
      const page = await scheduler.list({ state: 'finished', limit: 1, cursor });
      listed.push(...namesOf(page).filter((name) => name !== 'group'));
      cursor = page.cursor;
    }
    expect(listed).toEqual(names);
    expect(runs).toHaveLength(names.length);
    expect(namesOf(await scheduler.list({ prefix: 'é' }))).toEqual(names.slice(-3));
  });
});
