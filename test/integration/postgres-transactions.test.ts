import { expect, test } from 'vitest';
import { atOnce, never, often, reaches } from '../scheduler/real-time.js';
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
    expect(await namesIn(reader)).toEqual(['before', 'old']);
    expect(runs.length).toEqual(1);

    await transaction.query(end);
    await reaches(runs, 1 + created.length);
    await reader.create('later', dueNow());
    await hasSucceeded(reader, 'later');
    const ran = ['before', 'later', ...created].sort();
    expect(runs.map(({ name }) => name).sort()).toEqual(ran);
    expect(await namesIn(reader)).toEqual(end === 'COMMIT' ? ran : [...ran, 'old']);
    expect(errors).toEqual([]);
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
    expect((await scheduler.get('job')).data).toEqual(2);
    expect(settings.rows).toEqual([{ all: '0on' }]);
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
    expect((await reader.get('held')).data).toEqual(2);
    expect(entered.length).toEqual(2);
    expect(errors).toEqual([]);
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

  test('a transaction needs only query(text, values), with values that are text', async () => {
    const { scheduler, reader, transaction: client } = await setUp();
    const values = [];
    const transaction = {
      async query(text, given) {
        values.push(...given);
        return { rows: (await client.query(text, given)).rows };
      },
    };
    await scheduler.create('old', { handler: 'remind', policy: never });
    await scheduler.createMany([dueNow({ name: 'a' }), dueNow({ name: 'b', replace: true })], { transaction });
    await scheduler.remove('old', { transaction });
    await client.query('COMMIT');
    expect(await namesIn(reader)).toEqual(['a', 'b']);
    expect(values.filter((value) => value !== null && typeof value !== 'string')).toEqual([]);
  });

  test('a createMany that loses a race for a name stores nothing, and leaves its transaction usable', async () => {
    const { scheduler, reader, transaction } = await setUp();
    const rival = await clientOf(server.url);
    const jobOf = (name) => ({ name, handler: 'remind', policy: never });
    await rival.query('BEGIN');
    await scheduler.createMany([jobOf('b')], { transaction: rival });
    const refusal = scheduler.createMany([...'abc'].map(jobOf), { transaction }).catch((error) => error);
    await eventually(async () =>
      expect((await rival.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount).toBe(1),
    );
    await rival.query('COMMIT');
    expect(await refusal).toEqual(withCode('ERR_DUPLICATE_JOB', /"b"/));
    await scheduler.createMany([jobOf('d')], { transaction });
    await transaction.query('COMMIT');
    expect(await namesIn(reader)).toEqual(['b', 'd']);
  });

  test("a transaction that moves a job within a limit's line does not hold up that limit", async () => {
    const { scheduler, reader, transaction } = await setUp();
    const { handler, entered, open } = gate();
    const limit = { key: 'printer' };
    await scheduler.define('wait', handler).create('holder', dueNow({ handler: 'wait', limit }));
    await reaches(entered, 1);
    const moved = dueNow({ limit });
    await scheduler.createMany([{ name: 'moved', ...moved }, dueNow({ name: 'other', limit })]);
    await eventually(async () => expect(await namesIn(reader, { state: 'running' })).toHaveLength(3));
    await reader.create('moved', { ...moved, tenant: 'acme', replace: true }, { transaction });
    open();
    await hasSucceeded(reader, 'other');
    await transaction.query('COMMIT');
    await hasSucceeded(reader, 'moved');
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
    ['between its two statements', (relay) => relay.cutAt(/COMMIT\0/)],
    ['in the middle of a statement', (relay) => relay.cutWithin(/COMMIT\0/)],
  ])('a worker that is cut off during a claim, %s, loses its locks', async (_, cut) => {
    const { schedulerOn } = setUpOn(server, 1000);
    const relay = await relayTo(server);
    const [unlucky, relief] = [schedulerOn(relay.url), schedulerOn()];
    await relief.scheduler.create('job', dueNow());
    await Promise.all([cut(relay), unlucky.scheduler.define('remind', fail).start()]);
    await relief.scheduler.define('remind', relief.record).start();
    await hasSucceeded(relief.scheduler, 'job');
    relay.mend();
  });

  test('the transaction that a dead worker has left open is ended', async () => {
    const { store, schedulerOn, reader } = setUpOn(server, LONG_LOCK);
    await reader.create('job', dueNow());
    const dead = await clientOf(server.url);
    await dead.query(`INSERT INTO "${store.name}".tickwright_workers VALUES ('dead', 0)`);
    await dead.query(`BEGIN; SET LOCAL application_name = 'tickwright dead'`);
    await dead.query(`SELECT FROM "${store.name}".tickwright_jobs FOR UPDATE`);
    const { scheduler, record } = schedulerOn();
    await scheduler.define('remind', record).start();
    await hasSucceeded(reader, 'job');
  });

  test('there are no errors, limits hold, and every job runs once, where transactions are serializable by default', async () => {
    const database = await inNewDatabase(server);
    const admin = await clientOf(server.url);
    await admin.query(`ALTER DATABASE ${database.database} SET default_transaction_isolation = serializable`);
    const { schedulerOn, reader } = setUpOn(database, LONG_LOCK);
    const [ran, inFlight] = [[], { now: 0, most: 0 }];
    async function remind({ name }) {
      inFlight.most = Math.max(inFlight.most, ++inFlight.now);
      await reader.get(name);
      inFlight.now--;
      ran.push(name);
    }
    const workers = Array.from({ length: 4 }, () => schedulerOn());
    await Promise.all(
      workers.map(({ scheduler, record }) => scheduler.define('remind', remind).add('often', record, often).start()),
    );
    const names = Array.from({ length: 40 }, (_, index) => `job${index}`);
    await reader.createMany(names.map((name) => dueNow({ name, limit: { key: 'two', concurrency: 2 } })));
    await eventually(async () => expect(await namesIn(reader, { state: 'finished' })).toHaveLength(40));
    await Promise.all(workers.map(({ scheduler }) => scheduler.stop()));
    expect(ran.sort()).toEqual(names.sort());
    expect(inFlight.most).toBeLessThanOrEqual(2);
    expect(workers.flatMap(({ errors }) => errors)).toEqual([]);
  });
});
