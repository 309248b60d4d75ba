// Each transaction helper, against the real package.
import { sql as drizzleSql } from 'drizzle-orm';
import { drizzle as drizzleOnPg } from 'drizzle-orm/node-postgres';
import { drizzle as drizzleOnPostgresJs } from 'drizzle-orm/postgres-js';
import knex from 'knex';
import { CamelCasePlugin, Kysely, PostgresDialect, sql as kyselySql } from 'kysely';
import pg from 'pg';
import postgresJs from 'postgres';
import { at, every } from 'tickwright';
import { fromDrizzle, fromKnex, fromKysely, fromPostgresJs, fromPrisma, fromTypeORM } from 'tickwright/postgres';
import { DataSource } from 'typeorm';
import { afterAll, describe, expect, test } from 'vitest';
import { atOnce, never, reaches, untilAborted } from '../scheduler/real-time.js';
import { withCode } from '../support/errors.js';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { clientOf } from '../support/postgres.js';
import { installPrisma } from '../support/prisma.js';
import { eventually } from '../support/processes.js';
import { outcomesOf } from '../support/schedulers.js';
import { DAY, HOUR } from '../support/time.js';

const onDrizzle = (db) => ({
  outside: fromDrizzle(db),
  transact: (work) => db.transaction((tx) => work(fromDrizzle(tx), (text) => tx.execute(drizzleSql.raw(text)))),
  close: () => db.$client.end(),
});

/** Each gives a way to work in a transaction with the package's own statements, and a wrapper that is in none. */
const CLIENTS = {
  'Drizzle on pg': (url) => onDrizzle(drizzleOnPg(url)),
  'Drizzle on postgres.js': (url) => onDrizzle(drizzleOnPostgresJs(url)),
  Kysely(connectionString) {
    const dialect = new PostgresDialect({ pool: new pg.Pool({ connectionString }) });
    const db = new Kysely({ dialect, plugins: [new CamelCasePlugin()] });
    return {
      outside: fromKysely(db),
      transact: (work) =>
        db.transaction().execute((trx) => work(fromKysely(trx), (text) => kyselySql.raw(text).execute(trx))),
      close: () => db.destroy(),
    };
  },
  Knex(connection) {
    const db = knex({ client: 'pg', connection });
    return {
      outside: fromKnex(db),
      transact: (work) => db.transaction((trx) => work(fromKnex(trx), (text) => trx.raw(text))),
      close: () => db.destroy(),
    };
  },
  async TypeORM(url) {
    const source = await new DataSource({ type: 'postgres', url }).initialize();
    return {
      outside: fromTypeORM(source.manager),
      transact: (work) => source.transaction((manager) => work(fromTypeORM(manager), (text) => manager.query(text))),
      close: () => source.destroy(),
    };
  },
  'postgres.js'(url) {
    const sql = postgresJs(url, { transform: postgresJs.camel });
    return {
      outside: fromPostgresJs(sql),
      transact: (work) => sql.begin((tx) => work(fromPostgresJs(tx), (text) => tx.unsafe(text))),
      close: () => sql.end(),
    };
  },
  async Prisma(url) {
    const { prisma, remove } = await installPrisma(url);
    return {
      outside: fromPrisma(prisma),
      transact: (work) => prisma.$transaction((tx) => work(fromPrisma(tx), (text) => tx.$executeRawUnsafe(text))),
      close: () => prisma.$disconnect().finally(remove),
    };
  },
};

const DATA = { text: `it's "quoted" ? $1 \\ é` };
const BREAK_A_DEFERRED_CONSTRAINT = [
  'CREATE TEMP TABLE orders (id integer UNIQUE DEFERRABLE INITIALLY DEFERRED)',
  'INSERT INTO orders VALUES (1), (1)',
];

onServer('PostgreSQL', (server) => {
  async function setUp() {
    const { schedulerOn, reader } = setUpOn(server, LONG_LOCK);
    const watched = schedulerOn();
    await watched.scheduler.define('remind', watched.record).start();
    await watched.scheduler.create('old', { handler: 'remind', policy: every('1h'), tenant: 'acme' });
    return { ...watched, reader };
  }

  /** Makes every call that changes jobs. */
  async function changeMuch(scheduler, transaction) {
    const where = { transaction };
    const job = { handler: 'remind', policy: never, tenant: 'acme' };
    await scheduler.create('new', { ...job, policy: at(Date.now()), data: DATA, limit: { concurrency: 1 } }, where);
    await scheduler.createMany(
      [...'abc'].map((name) => ({ name, ...job })),
      where,
    );
    await scheduler.update('a', { data: DATA }, where);
    await scheduler.reschedule('a', at(Date.now() + DAY), where);
    for (const call of ['pause', 'resume', 'cancel', 'retry', 'remove']) await scheduler[call]('b', where);
    await scheduler.runNow('c', where);
    expect(await scheduler.backfill('old', { from: HOUR, until: HOUR, transaction })).toBe(1);
    const counts = [];
    for (const call of ['pauseMany', 'resumeMany', 'retryMany', 'cancelMany', 'removeMany'])
      counts.push(await scheduler[call]({ tenant: 'acme', prefix: 'c' }, where));
    expect(counts).toEqual([1, 1, 0, 1, 1]);
  }

  describe.each(Object.keys(CLIENTS))('with %s', (name) => {
    let opening;
    const open = () => (opening ??= Promise.resolve(CLIENTS[name](server.url)));
    afterAll(async () => (await opening).close());

    test('a commit keeps every change', async () => {
      const { scheduler, reader, runs, errors } = await setUp();
      await (await open()).transact((transaction) => changeMuch(scheduler, transaction));
      await reaches(runs, 2);
      expect(runs.find((run) => run.name === 'new').data).toEqual(DATA);
      expect((await reader.list()).jobs).toMatchObject([{ name: 'a', data: DATA }, { name: 'new' }, { name: 'old' }]);
      expect(errors).toEqual([]);
    });

    test.each([
      ['a rollback', /changed its mind/, () => Promise.reject(new Error('The application has changed its mind.'))],
      [
        'an error that is deferred to the commit',
        /./,
        async (send) => {
          for (const statement of BREAK_A_DEFERRED_CONSTRAINT) await send(statement);
        },
      ],
    ])('%s undoes every change', async (_, message, end) => {
      const { scheduler, reader, runs } = await setUp();
      const before = await reader.list();
      let hasChanged = false;
      const transacting = (await open()).transact(async (transaction, send) => {
        await changeMuch(scheduler, transaction);
        hasChanged = true;
        await end(send);
      });
      await expect(transacting).rejects.toThrow(message);
      expect(hasChanged, 'whether the calls were all made').toBe(true);
      await scheduler.idle();
      expect(await reader.list()).toEqual(before);
      expect(runs).toEqual([]);
    });

    test('what is in no transaction is refused', async () => {
      const { scheduler } = await setUp();
      await expect(scheduler.pause('old', { transaction: (await open()).outside })).rejects.toEqual(
        withCode('ERR_INVALID_ARGUMENT', /has not begun/),
      );
      expect((await scheduler.get('old')).state).toBe('scheduled');
    });
  });

  test("TypeORM's manager with no helper is told which to use", async () => {
    const { scheduler } = await setUp();
    const source = await new DataSource({ type: 'postgres', url: server.url }).initialize();
    await expect(
      source.transaction((transaction) => scheduler.pause('old', { transaction })).finally(() => source.destroy()),
    ).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /fromTypeORM/));
  });

  test('with no worker up, a cancel in a transaction keeps a slot that is due, as any other cancel does', async () => {
    const { reader } = setUpOn(server, LONG_LOCK);
    await reader.create('job', { handler: 'remind', policy: at(Date.now() - 1000) });
    const transaction = await clientOf(server.url);
    await transaction.query('BEGIN');
    await reader.cancel('job', { transaction });
    await transaction.query('COMMIT');
    expect(await reader.get('job')).toMatchObject({ state: 'scheduled' });
    expect(await reader.history('job')).toEqual([]);
  });

  test('a cancel in a transaction aborts the run only when that commits', async () => {
    const { scheduler, runs } = await setUp();
    scheduler.add('job', (run) => (runs.push(run), untilAborted(run)), atOnce);
    await reaches(runs, 1);
    const transaction = await clientOf(server.url);
    for (const end of ['ROLLBACK', 'COMMIT']) {
      await transaction.query('BEGIN');
      await scheduler.cancel('job', { transaction });
      expect(runs[0].signal.aborted, `whether it was aborted before the ${end}`).toBe(false);
      await transaction.query(end);
    }
    await eventually(async () => expect(await outcomesOf(scheduler, 'job')).toEqual(['cancelled']));
  });
});
