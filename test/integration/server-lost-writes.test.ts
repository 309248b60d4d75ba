// A server that crashes or fails over can come back without its last writes, while its workers live on.
import { every } from 'tickwright';
import { expect, onTestFinished, test } from 'vitest';
import { counting, reaches } from '../scheduler/real-time.js';
import { LONG_LOCK, onEachServer, QUICK_LOCK, setUpOn } from '../support/on-servers.js';
import { clientOf as postgresClient } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { clientOf as redisClient } from '../support/redis.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { startRedis } from '../support/servers.mjs';

/** Each notes what a store holds, and gives a function that takes it back to that. */
const SNAPSHOTS = {
  async Redis(server) {
    await redisClient(server).save();
    return () => server.stop().then(server.start);
  },
  // It drops no connection, as a failover behind a pooler need not.
  async PostgreSQL(server, { name }) {
    const [admin, jobs] = [await postgresClient(server.url), `"${name}".tickwright_jobs`];
    await admin.query(`CREATE TEMP TABLE saved AS TABLE ${jobs}`);
    return () => admin.query(`DELETE FROM ${jobs}; INSERT INTO ${jobs} TABLE saved`);
  },
};

onEachServer((shared) => {
  async function setUp() {
    const isRedis = shared.kind === 'Redis';
    const server = isRedis ? { ...shared, ...(await startRedis({ persistent: false })) } : shared;
    if (isRedis) onTestFinished(() => server.destroy());
    const { store, schedulerOn } = setUpOn(server, isRedis ? LONG_LOCK : QUICK_LOCK);
    return { ...schedulerOn(), snapshot: () => SNAPSHOTS[server.kind](server, store) };
  }

  test('a run whose result the server has lost is made again, and a run that is still going is left', async () => {
    const { scheduler, snapshot } = await setUp();
    const [ending, lasting] = [gate(), gate()];
    await scheduler.define('ending', ending.handler).define('lasting', lasting.handler).start();
    await scheduler.createMany(
      ['ending', 'lasting'].map((name) => ({ name, handler: name, policy: { at: new Date() } })),
    );
    await Promise.all([reaches(ending.entered, 1), reaches(lasting.entered, 1)]);
    const restore = await snapshot();
    ending.open();
    await eventually(async () => expect(await outcomesOf(scheduler, 'ending')).toEqual(['succeeded']));

    await restore();
    await eventually(async () => expect(await outcomesOf(scheduler, 'ending')).toEqual(['interrupted', 'succeeded']));
    expect((await scheduler.history('ending'))[1].error.message).toMatch(/lost by the store/);
    expect([ending.entered.length, lasting.entered.length, await outcomesOf(scheduler, 'lasting')]).toEqual([2, 1, []]);
  });

  test('so is one of several runs of a job, while another goes on', async () => {
    const { scheduler, snapshot } = await setUp();
    const [ending, lasting] = [gate(), gate()];
    const handler = (run) => (run.id.endsWith('#1') ? ending : lasting).handler(run);
    await scheduler.add('job', handler, every('1000h'), { overlap: { allow: 2 } }).start();
    await Promise.all([scheduler.runNow('job'), scheduler.runNow('job'), reaches(lasting.entered, 1)]);
    const restore = await snapshot();
    ending.open();
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']));

    await restore();
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['interrupted', 'succeeded']));
    expect([ending.entered.length, lasting.entered.length]).toEqual([2, 1]);
  });

  test('a policy whose answer the server has lost is asked again', async () => {
    const { scheduler, record, snapshot } = await setUp();
    const { handler, entered, open } = gate();
    const next = new Date('2999-01-01T00:00:00Z');
    await scheduler.add('job', record, { calcNextTime: () => handler().then(() => next) }).start();
    await reaches(entered, 1);
    const restore = await snapshot();
    open();
    const isPlanned = () => eventually(async () => expect((await scheduler.get('job')).nextTriggerTime).toEqual(next));
    await isPlanned();

    await restore();
    await reaches(entered, 2);
    await isPlanned();
  });

  test('a busy worker takes none of its own work for lost', async () => {
    const { scheduler, errors } = setUpOn(shared, 600).schedulerOn();
    const [{ handler, names }, slowPolicy] = [counting(2), gate()];
    const jobs = Array.from({ length: 30 }, (_, index) => `job-${index}`);
    for (const name of jobs) scheduler.add(name, handler, every(10), { overlap: { allow: 2 } });
    scheduler.group('group', every(10)).add('member', handler);
    await scheduler.add('slow', handler, { calcNextTime: slowPolicy.handler }).start();
    const until = Date.now() + 3000;
    await eventually(() => expect([Date.now() > until, names.length > 300]).toEqual([true, true]));
    await scheduler.stop();
    const lost = errors.filter(({ message }) => message.includes('lost by the store'));
    // On a machine that is too busy the lease can lapse, and the policy is then rightly asked again.
    const leasesLost = errors.filter(({ message }) => message.includes('lease'));
    expect([lost, leasesLost.length > 0 || slowPolicy.entered.length === 1]).toEqual([[], true]);
  });
});
