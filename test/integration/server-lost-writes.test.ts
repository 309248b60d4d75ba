// A server that crashes or fails over can come back without its last writes, while its workers live on.
import { every } from 'tickwright';
import { expect, onTestFinished, test } from 'vitest';
import { atOnce, counting, dispatchedFor, reaches, untilAborted } from '../scheduler/real-time.js';
import { withCode } from '../support/errors.js';
import { LONG_LOCK, onEachServer, QUICK_LOCK, setUpOn } from '../support/on-servers.js';
import { clientOf as postgresClient } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { clientOf as redisClient } from '../support/redis.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { startRedis } from '../support/servers.mjs';
import { HOUR } from '../support/time.js';

/** Each notes what a store holds, and gives a function that takes it back to that. */
const SNAPSHOTS = {
  async Redis(server) {
    await redisClient(server).save();
    return () => server.stop().then(server.start);
  },
  async PostgreSQL(server, { name }) {
    const admin = await postgresClient(server.url);
    const forEachTable = (statement) =>
      ['limits', 'lines', 'jobs', 'history'].map((kind) => statement(`"${name}".tickwright_${kind}`, `saved_${kind}`));
    await admin.query(forEachTable((table, copy) => `CREATE TEMP TABLE ${copy} AS TABLE ${table}`).join(';'));
    return async ({ isUnseen } = {}) => {
      const locks = forEachTable((table) => `LOCK TABLE ${table}`);
      const restores = forEachTable((table, copy) => `DELETE FROM ${table}; INSERT INTO ${table} TABLE ${copy}`);
      await admin.query([...locks, ...restores].join(';'));
      // A failover behind a pooler need not drop any connection.
      if (!isUnseen)
        await admin.query(
          "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'tickwright'",
        );
    };
  },
};

onEachServer((shared) => {
  async function setUp(lockDuration = LONG_LOCK, options = {}) {
    const isRedis = shared.kind === 'Redis';
    const server = isRedis ? { ...shared, ...(await startRedis({ persistent: false })) } : shared;
    if (isRedis) onTestFinished(() => server.destroy());
    const { store, schedulerOn } = setUpOn(server, isRedis ? LONG_LOCK : lockDuration);
    return { ...schedulerOn(server.url, options), snapshot: () => SNAPSHOTS[server.kind](server, store) };
  }

  test('a run whose result the server has lost is made again, and a run that is still going is left', async () => {
    const { scheduler, snapshot } = await setUp(QUICK_LOCK);
    const [ending, lasting] = [gate(), gate()];
    await scheduler.define('ending', ending.handler).define('lasting', lasting.handler).start();
    await scheduler.createMany(
      ['ending', 'lasting'].map((name) => ({ name, handler: name, policy: { at: new Date() } })),
    );
    await Promise.all([reaches(ending.entered, 1), reaches(lasting.entered, 1)]);
    const restore = await snapshot();
    ending.open();
    await eventually(async () => expect(await outcomesOf(scheduler, 'ending')).toEqual(['succeeded']));

    await restore({ isUnseen: true });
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

  test('more lost results than one batch are all made again at once', async () => {
    const { scheduler, snapshot } = await setUp(HOUR, { concurrency: 2000 });
    const { handler, entered, open } = gate();
    const job = (_, index) => ({ name: `job-${index}`, handler: 'work', policy: { at: new Date() } });
    await scheduler.define('work', handler).start();
    await scheduler.createMany(Array.from({ length: 1200 }, job));
    await reaches(entered, 1200);
    const restore = await snapshot();
    open();
    await eventually(async () => expect((await scheduler.list({ state: 'running' })).jobs).toEqual([]));
    await restore();
    await reaches(entered, 2400);
  });

  test('a run whose start the server has lost is aborted, and its rerun is left', async () => {
    const { scheduler, record, runs, errors, snapshot } = await setUp();
    await scheduler.start();
    await scheduler.create('job', { handler: 'work', policy: { at: new Date() } });
    const restore = await snapshot();
    scheduler.define('work', (run) => (record(run), untilAborted(run)));
    await reaches(runs, 1);
    await restore();
    await eventually(() => expect(runs.map(({ signal }) => signal.aborted)).toEqual([true, false]));
    expect(errors).toContainEqual(withCode('ERR_RUN_INTERRUPTED', /no record of its start/));
  });

  test('a job from code that the server has lost is stored again, and one that was removed is left to end its run', async () => {
    const { scheduler, record, runs, snapshot } = await setUp();
    const removed = gate();
    await scheduler.add('removed', removed.handler, atOnce).start();
    await reaches(removed.entered, 1);
    await scheduler.remove('removed');
    const restore = await snapshot();
    await scheduler.add('job', record, atOnce).flush();
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']));
    await restore();
    await reaches(runs, 2);
    await dispatchedFor(scheduler, 100);
    expect([await scheduler.get('removed'), removed.entered[0].signal.aborted]).toEqual([null, false]);
  });

  test('so is one that was stored before the start', async () => {
    const { scheduler, record, snapshot } = await setUp();
    await scheduler.flush();
    const restore = await snapshot();
    await scheduler.add('job', record, every('1000h')).flush();
    await scheduler.start();
    await restore();
    await eventually(async () => expect(await scheduler.get('job')).toMatchObject({ state: 'scheduled' }));
  });

  test('with no outage, a job that another process has removed stays so, and its run goes on', async () => {
    const { reader, schedulerOn } = setUpOn(shared);
    const [{ scheduler }, { handler, entered }] = [schedulerOn(), gate()];
    await scheduler.add('job', handler, atOnce).start();
    await reaches(entered, 1);
    await reader.remove('job');
    await dispatchedFor(scheduler, 2 * QUICK_LOCK);
    expect([await reader.get('job'), entered[0].signal.aborted]).toEqual([null, false]);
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
    const lost = errors.filter(({ message }) => /lost by the store|no record of its start/.test(message));
    // On a machine that is too busy the lease can lapse, and the policy is then rightly asked again.
    const leasesLost = errors.filter(({ message }) => message.includes('lease'));
    expect([lost, leasesLost.length > 0 || slowPolicy.entered.length === 1]).toEqual([[], true]);
  });
});
