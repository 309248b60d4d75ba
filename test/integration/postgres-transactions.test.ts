import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { atOnce, never, reaches } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { clientOf, inNewDatabase } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { gate, outcomesOf } from '../support/schedulers.js';

const dueNow = (more = {}) => ({ handler: 'remind', policy: { at: new Date() }, ...more });
const namesIn = async (scheduler, filter) => (await scheduler.list(filter)).jobs.map(({ name }) => name);
const hasSucceeded = (scheduler, name) =>
  eventually(async () => expect(await outcomesOf(scheduler, name)).toEqual(['succeeded']));

onServer('PostgreSQL', (server) => {
  async function setUp(begin = 'BEGIN') {
    const { schedulerOn, reader } = setUpOn(server, LONG_LOCK);
    const watched = schedulerOn();
    await watched.scheduler.define('remind', watched.record).start();
    const transaction = await clientOf(server.url);
    await transaction.query(begin);
    return { ...watched, reader, transaction };
  }

  test.each([
    ['COMMIT', ['a', 'b', 'c']],
    ['ROLLBACK', []],
  ])("create, createMany and remove share the fate of the caller's transaction: %s", async (end, created) => {
    const { scheduler, reader, transaction, runs, errors } = await setUp();
    await scheduler.create('old', { handler: 'remind', policy: never });
    await scheduler.create('a', dueNow(), { transaction });
    await scheduler.createMany([dueNow({ name: 'b' }), dueNow({ name: 'c' })], { transaction });
    await scheduler.remove('old', { transaction });
    await reader.create('before', dueNow());
    await hasSucceeded(reader, 'before');
    expect([await namesIn(reader), runs.length]).toEqual([['before', 'old'], 1]);

    await transaction.query(end);
    await reaches(runs, 1 + created.length);
    await reader.create('later', dueNow());
    await hasSucceeded(reader, 'later');
    const ran = ['before', 'later', ...created].sort();
    expect(runs.map(({ name }) => name).sort()).toEqual(ran);
    expect([await namesIn(reader), errors]).toEqual([end === 'COMMIT' ? ran : [...ran, 'old'], []]);
  });

  test('a transaction sees its own jobs, and a name that is taken does not spoil it', async () => {
    const { scheduler, transaction } = await setUp();
    const job = { handler: 'remind', policy: never };
    await scheduler.create('job', job, { transaction });
    await expect(scheduler.create('job', job, { transaction })).rejects.toEqual(withCode('ERR_DUPLICATE_JOB'));
    await scheduler.create('job', { ...job, data: 2, replace: true }, { transaction });
    const settings = await transaction.query(
      "SELECT current_setting('lock_timeout') || current_setting('enable_seqscan') AS all",
    );
    await transaction.query('COMMIT');
    expect([(await scheduler.get('job')).data, settings.rows]).toEqual([2, [{ all: '0on' }]]);
  });

  test("a serialization failure has the server's error as its cause", async () => {
    const { scheduler, transaction } = await setUp('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    await scheduler.create('job', { handler: 'remind', policy: never });
    await expect(scheduler.create('job', dueNow(), { transaction })).rejects.toMatchObject({
      code: 'ERR_STORAGE',
      cause: { code: '40001' },
    });
  });

  test('a job that a transaction has locked holds up no other result or edit, and its own follow in order', async () => {
    const { scheduler, reader, transaction, errors } = await setUp();
    const { handler, entered, open } = gate();
    await scheduler
      .define('wait', handler)
      .createMany(['held', 'free'].map((name) => dueNow({ name, handler: 'wait' })));
    await reaches(entered, 2);
    await reader.remove('held', { transaction });
    open();
    const edits = [scheduler.update('held', { data: 1 }), scheduler.update('free', { data: 1 })];
    await edits[1];
    edits.push(scheduler.update('held', { data: 2 }));
    await hasSucceeded(reader, 'free');
    await scheduler.create('later', dueNow());
    await hasSucceeded(reader, 'later');
    expect(await reader.history('held')).toEqual([]);

    await transaction.query('ROLLBACK');
    await Promise.all(edits);
    await hasSucceeded(reader, 'held');
    expect([(await reader.get('held')).data, entered.length, errors]).toEqual([2, 2, []]);
  });

  test('a name that a transaction is storing holds up only the call that wants it too', async () => {
    const { scheduler, transaction } = await setUp();
    const job = { handler: 'remind', policy: never };
    await scheduler.create('c', job, { transaction });
    const calls = [...'abcde'].map((name) => scheduler.create(name, job).catch((error) => error));
    await Promise.all(calls.toSpliced(2, 1));
    await transaction.query('COMMIT');
    expect(await Promise.all(calls)).toEqual([
      undefined,
      undefined,
      withCode('ERR_DUPLICATE_JOB'),
      undefined,
      undefined,
    ]);
  });

  test('of many calls at once, only the one whose name is taken is refused', async () => {
    const { scheduler } = await setUp();
    const create = (name) => scheduler.create(name, { handler: 'remind', policy: never });
    const names = Array.from({ length: 300 }, (_, index) => `job${index}`);
    await create('job200');
    const outcomes = await Promise.allSettled(names.map(create));
    expect(names.filter((_, index) => outcomes[index].status === 'rejected')).toEqual(['job200']);
    expect(await namesIn(scheduler)).toEqual(names.sort());
  });

  test('a backlog that is claimed two batches at a time keeps within concurrency, and each job runs once', async () => {
    const { scheduler, errors } = setUpOn(server, LONG_LOCK).schedulerOn(server.url, { concurrency: 700 });
    const [ran, inFlight] = [[], { now: 0, most: 0 }];
    const names = Array.from({ length: 5000 }, (_, index) => `job${index}`);
    scheduler.define('remind', async ({ name }) => {
      inFlight.most = Math.max(inFlight.most, ++inFlight.now);
      // The first runs wait until every place is taken, and those that follow keep it so.
      if (inFlight.most < 700) await eventually(() => expect(inFlight.most).toBeGreaterThanOrEqual(700));
      await sleep(60);
      inFlight.now--;
      ran.push(name);
    });
    await scheduler.createMany(names.map((name) => dueNow({ name })));
    await scheduler.start();
    await reaches(ran, names.length);
    await scheduler.stop();
    expect([ran.sort(), inFlight.most, errors]).toEqual([names.sort(), 700, []]);
  });

  test('an edit of a job that stays locked is refused in the end, and changes nothing', async () => {
    const { scheduler, transaction } = await setUp();
    await scheduler.create('job', { handler: 'remind', policy: never });
    await scheduler.remove('job', { transaction });
    await expect(scheduler.pause('job')).rejects.toEqual(withCode('ERR_STORAGE', /"job" is locked by a transaction/));
    await transaction.query('ROLLBACK');
    expect((await scheduler.get('job')).state).toBe('scheduled');
  });

  test('a transaction that is storing many names holds up neither other writes nor the free names among them', async () => {
    const { scheduler, reader, transaction } = await setUp();
    const jobOf = (name) => ({ name, handler: 'remind', policy: never, replace: true });
    const held = Array.from({ length: 150 }, (_, index) => jobOf(`held${index}`));
    await reader.flush();
    await scheduler.createMany(held, { transaction });
    const writing = reader.createMany([...held, jobOf('last')]);
    await reader.create('unrelated', { handler: 'remind', policy: never });
    await eventually(async () => expect(await namesIn(scheduler)).toEqual(['last', 'unrelated']));
    await transaction.query('ROLLBACK');
    await writing;
    expect(await namesIn(scheduler, { prefix: 'held149' })).toEqual(['held149']);
  });

  test('a transaction that has locked a job in line under a limit holds up none behind it, and leaves it its turn', async () => {
    const { scheduler, reader, transaction, runs } = await setUp();
    const [{ handler, entered, open }, limit] = [gate(), { key: 'printer' }];
    await scheduler.add('holder', handler, atOnce, { limit }).flush();
    await reaches(entered, 1);
    for (const name of ['locked', 'behind']) {
      await scheduler.create(name, dueNow({ limit }));
      await eventually(async () => expect(await namesIn(reader, { state: 'running' })).toContain(name));
    }
    await reader.remove('locked', { transaction });
    open();
    await hasSucceeded(reader, 'behind');
    await transaction.query('ROLLBACK');
    await hasSucceeded(reader, 'locked');
    expect(runs.map(({ name }) => name)).toEqual(['behind', 'locked']);
  });

  test.each([
    ['that has started its job', {}, (relay) => relay.cutAt(/COMMIT\0/)],
    ['between two statements', { overlap: 'cancel' }, (relay) => relay.cutAt(/tickwright_update/)],
    ['in the middle of a statement', { overlap: 'cancel' }, (relay) => relay.cutWithin(/tickwright_update/)],
  ])('a worker that is cut off during a claim, %s, loses its locks', async (_, options, cut) => {
    const { schedulerOn } = setUpOn(server, 1000);
    const relay = await relayTo(server);
    const [unlucky, relief] = [schedulerOn(relay.url), schedulerOn()];
    await relief.scheduler.create('job', { ...dueNow(), ...options });
    await Promise.all([cut(relay), unlucky.scheduler.define('remind', fail).start()]);
    await relief.scheduler.define('remind', relief.record).start();
    await hasSucceeded(relief.scheduler, 'job');
    relay.mend();
  });

  test('limits hold, and every job runs once, where transactions are serializable by default', async () => {
    const database = await inNewDatabase(server);
    const admin = await clientOf(server.url);
    await admin.query(`ALTER DATABASE ${database.database} SET default_transaction_isolation = serializable`);
    const { schedulerOn, reader } = setUpOn(database, LONG_LOCK);
    const [ran, inFlight] = [[], { now: 0, most: 0 }];
    async function remind({ name }) {
      inFlight.most = Math.max(inFlight.most, ++inFlight.now);
      await reader.get(name).catch(() => {});
      inFlight.now--;
      ran.push(name);
    }
    await Promise.all([0, 1].map(() => schedulerOn().scheduler.define('remind', remind).start()));
    const names = Array.from({ length: 40 }, (_, index) => `job${index}`);
    await reader.createMany(names.map((name) => dueNow({ name, limit: { key: 'two', concurrency: 2 } })));
    await eventually(async () => expect(await namesIn(reader, { state: 'finished' })).toHaveLength(40));
    expect([ran.sort(), inFlight.most]).toEqual([names.sort(), 2]);
  });
});
