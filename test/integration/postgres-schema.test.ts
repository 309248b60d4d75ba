import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createPostgresBackend, Queue, Worker } from 'bullmq';
import { postgres } from 'tickwright/postgres';
import { describe, expect, onTestFinished, test } from 'vitest';
import { never, often, reaches } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { fleetOn } from '../support/fleet.js';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { clientOf, inNewDatabase } from '../support/postgres.js';
import { eventually, execute, ROOT, scratchFolder } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { outcomesOf, startRunUntilAborted, watchedScheduler } from '../support/schedulers.js';
import { copiesOf, expectToCarryOn, expectWhole, fillQueues, fixture, FORMAT_1 } from '../support/server-formats.js';
import { findPostgresProgram } from '../support/servers.mjs';

const forBullMq = ({ connection }) => ({ connection: { connectionString: connection, migrate: true } });

async function loadFormat1(store, copies) {
  const queues = [];
  const queueFor = (suffix) => new Queue(`${store.name}.${suffix}`, forBullMq(store), createPostgresBackend);
  await fillQueues((suffix) => queues[queues.push(queueFor(suffix)) - 1], copies);
  await Promise.all(queues.map((queue) => queue.close()));
}

/** A new database, with a store named "fixture" in the format. */
async function loadFormat(format, server) {
  const database = await inNewDatabase(server);
  const admin = await clientOf(database.url);
  await admin.query(readFileSync(new URL(`fixtures/postgres-${format}.sql`, import.meta.url), 'utf8'));
  const store = { connection: database.url, name: 'fixture' };
  const schedulerOn = (options) => watchedScheduler({ backend: postgres({ ...store, ...options }) });
  return { database, store, admin, schedulerOn };
}

/** Copies the job "report" of a store in format 2, with its history, under each of the names. */
async function copyReport(admin, names) {
  for (const table of ['fixture.tickwright_jobs', 'fixture.tickwright_history']) {
    await admin.query(
      `INSERT INTO ${table}
      SELECT copy.* FROM ${table} AS original, unnest($1::text[]) AS new_name,
        json_populate_record(original, json_build_object('name', new_name)) AS copy
      WHERE original.name = 'report'`,
      [names],
    );
  }
}

const DEFINITIONS = `
  SELECT pg_get_functiondef(oid) AS text FROM pg_proc WHERE pronamespace = 'fixture'::regnamespace
  UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'fixture'
  UNION ALL SELECT concat_ws(' ', table_name, column_name, data_type, collation_name, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'fixture'
  ORDER BY 1`;

const TABLES = ['jobs', 'history', 'workers', 'limits', 'lines', 'wakes', 'tallies', 'store'];
const tablesOf = (name) => TABLES.map((table) => `"${name}".tickwright_${table}`).join(', ');

const rowsOf = async (client, table) => (await client.query(`SELECT * FROM ${table} ORDER BY 1, 2, 3`)).rows;

onServer('PostgreSQL', (server) => {
  test('with migrate: false it makes nothing, and after the command it works under a role that only uses rows', async () => {
    const database = await inNewDatabase(server);
    const admin = await clientOf(database.url);
    await admin.query("CREATE ROLE app LOGIN PASSWORD 'other-secret'");
    const connection = database.url.replace(/\/\/.*@/, '//app:other-secret@');
    const schedulerWith = (migrate) => watchedScheduler({ backend: postgres({ connection, migrate }) });
    const refused = (what) => withCode('ERR_STORAGE', new RegExp(`refused this role a permission.*${what}`));
    await expect(schedulerWith(false).scheduler.start()).rejects.toEqual(
      withCode('ERR_STORE_FORMAT', /no store named "tickwright".*tickwright migrate/),
    );
    await expect(schedulerWith(true).scheduler.start()).rejects.toEqual(refused('database.*tickwright migrate'));

    const cwd = scratchFolder({ 'jobs.yaml': 'store: { postgres: { url: "${JOBS_URL}", migrate: false } }' });
    const migrate = () =>
      execute(process.execPath, [join(ROOT, 'dist/cli.js'), 'migrate', 'jobs.yaml'], {
        cwd,
        env: { JOBS_URL: database.url },
      });
    const done = { code: 0, stdout: 'The store is up to date.\n', stderr: '' };
    expect(await migrate()).toEqual(done);
    expect(await migrate(), 'a second time').toEqual(done);
    await expect(schedulerWith(false).scheduler.start()).rejects.toEqual(refused('schema'));

    await admin.query('GRANT USAGE ON SCHEMA tickwright TO app');
    await admin.query('GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA tickwright TO app');
    await expect(schedulerWith(false).scheduler.start()).rejects.toEqual(refused('DELETE on .*tickwright_jobs'));
    await admin.query('GRANT DELETE ON ALL TABLES IN SCHEMA tickwright TO app');
    for (const migrate of [false, true]) {
      const { scheduler, record, runs, errors } = schedulerWith(migrate);
      await scheduler.define('work', record).start();
      await scheduler.create('job', { handler: 'work', policy: often, limit: { key: 'one' } });
      await reaches(runs, 5);
      const transaction = await clientOf(connection);
      await transaction.query('BEGIN');
      await scheduler.remove('job', { transaction });
      await transaction.query('COMMIT');
      await scheduler.stop();
      expect(errors).toEqual([]);
    }
  });

  test('a command that manages jobs makes no store', async () => {
    const { url } = await inNewDatabase(server);
    const cwd = scratchFolder({ 'jobs.yaml': `store: { postgres: { url: "${url}", name: mistyped } }` });
    expect(await execute(process.execPath, [join(ROOT, 'dist/cli.js'), 'status', 'jobs.yaml'], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/no store named "mistyped".*tickwright migrate/),
    });
    const admin = await clientOf(url);
    expect((await admin.query("SELECT FROM pg_namespace WHERE nspname = 'mistyped'")).rowCount).toBe(0);
  });

  test('a role that owns a schema, and may make no other, can make the store in it', async () => {
    const admin = await clientOf(server.url);
    await admin.query("CREATE ROLE tenant LOGIN PASSWORD 'other-secret'; CREATE SCHEMA AUTHORIZATION tenant");
    await admin.query('CREATE TABLE tenant.jobs (title text)');
    const connection = server.url.replace(/\/\/.*@/, '//tenant:other-secret@');
    const { scheduler } = watchedScheduler({ backend: postgres({ connection, name: 'tenant' }) });
    expect((await scheduler.add('job', fail, never).get('job')).state).toBe('scheduled');
  });

  test('a database that cannot hold every text is refused', async () => {
    await (await clientOf(server.url)).query("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    const { reader } = setUpOn({ ...server, url: server.url.replace(/\w+$/, 'latin') });
    await expect(reader.start()).rejects.toEqual(withCode('ERR_STORAGE', /LATIN1.*UTF8/));
  });

  test('it starts and runs jobs while pg_dump is running', async () => {
    const database = await inNewDatabase(server);
    const { reader, schedulerOn } = setUpOn(database, LONG_LOCK);
    await reader.create('large', { handler: 'other', policy: never, data: 'x'.repeat(900_000) });
    // Nothing reads its output, so it stops half-way, with its locks and its snapshot.
    const dump = spawn(findPostgresProgram('pg_dump'), [database.url]);
    onTestFinished(() => void dump.kill('SIGKILL'));
    await once(dump.stdout, 'readable');
    const { scheduler, record, runs, errors } = schedulerOn();
    await scheduler.add('job', record, often).start();
    await reaches(runs, 3);
    expect(dump.exitCode).toEqual(null);
    expect(errors).toEqual([]);
  });

  test('schedulers that start together make one store, and a newer format is refused', async () => {
    const { store, schedulerOn, reader } = setUpOn(server);
    await Promise.all([...'abcd'].map((name) => schedulerOn().scheduler.add(name, fail, never).flush()));
    expect((await reader.list()).jobs).toHaveLength(4);
    await (await clientOf(server.url)).query(`UPDATE "${store.name}".tickwright_store SET format = 99`);
    await expect(schedulerOn().scheduler.start()).rejects.toEqual(withCode('ERR_STORE_FORMAT', /format 99.*Upgrade/));
  });

  describe.each([
    ['schema is dropped', (name) => `DROP SCHEMA "${name}" CASCADE`],
    ['tables are dropped', (name) => `DROP TABLE ${tablesOf(name)} CASCADE`],
    ['tables are emptied', (name) => `TRUNCATE ${tablesOf(name)}`],
  ])('a worker whose %s says so, and stores its jobs again', (_, destroy) => {
    async function expectToRecover({ scheduler, errors }) {
      await eventually(() => expect(errors).toContainEqual(withCode('ERR_STORE_LOST')));
      await scheduler.runNow('job', { wait: true });
      expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']);
    }

    test('while its lease holds', async () => {
      const { store, schedulerOn } = setUpOn(server, LONG_LOCK);
      const [worker, admin] = [schedulerOn(), await clientOf(server.url)];
      await worker.scheduler.add('job', worker.record, never).start();
      await eventually(() => admin.query(destroy(store.name)));
      await expectToRecover(worker);
    });

    test('during an outage that outlasts its lease', async () => {
      const { store, schedulerOn } = setUpOn(server);
      const [relay, admin] = [await relayTo(server), await clientOf(server.url)];
      const worker = schedulerOn(relay.url);
      worker.scheduler.add('job', worker.record, never);
      const { signal } = await startRunUntilAborted(worker.scheduler);
      relay.cut();
      await once(signal, 'abort');
      await admin.query(destroy(store.name));
      relay.mend();
      await expectToRecover(worker);
    });
  });

  test('a worker writes nothing to tables that a restore has made and not yet filled or given their keys', async () => {
    const { store, schedulerOn } = setUpOn(server, LONG_LOCK);
    const [{ scheduler, record, errors }, admin] = [schedulerOn(), await clientOf(server.url)];
    await scheduler.add('job', record, never).start();
    const table = `"${store.name}".tickwright_store`;
    await admin.query(`
      CREATE TEMP TABLE saved AS TABLE ${table};
      ALTER TABLE ${table} DROP CONSTRAINT tickwright_store_pkey;
      DELETE FROM ${table}`);
    await reaches(errors, 1);
    await admin.query(`INSERT INTO ${table} TABLE saved; ALTER TABLE ${table} ADD PRIMARY KEY (is_only)`);
    await scheduler.runNow('job', { wait: true });
    expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']);
  });

  test('storage stays bounded, and a job that is removed leaves nothing', async () => {
    const { store, schedulerOn } = setUpOn(server, LONG_LOCK);
    const { scheduler, record } = schedulerOn(server.url, { historyLimit: 5 });
    const admin = await clientOf(server.url);
    const count = async (table) => (await admin.query(`SELECT FROM "${store.name}".tickwright_${table}`)).rowCount;
    await scheduler.add('job', record, null, { limit: { key: 'one' } }).start();
    await Promise.all(Array.from({ length: 42 }, () => scheduler.runNow('job', { wait: true })));
    const numbers = (await scheduler.history('job')).map(({ id }) => id.split('#')[1]);
    expect(numbers).toEqual(['42', '41', '40', '39', '38']);
    expect(await count('history')).toBe(5);
    await scheduler.remove('job');
    await eventually(async () => expect(await count('lines')).toBe(0));
    await scheduler.stop();
    for (const table of ['jobs', 'history', 'workers', 'limits']) expect(await count(table), table).toBe(0);
  });

  async function expectFormat2ToCarryOn(schedulerOn) {
    await expectToCarryOn(schedulerOn());

    // "print:1" was running under its limit, "print:2" was in line for it, the server had started "wrap:7" directly, and
    // "export" had three slots to backfill.
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.define('print', record).define('wrap', record).define('export', record).start();
    await reaches(runs, 6);
    await scheduler.stop();
    expect(runs.map(({ name }) => name).sort()).toEqual(['export', 'export', 'export', 'print:1', 'print:2', 'wrap:7']);
    expect(await scheduler.history('wrap:7')).toMatchObject([{ outcome: 'succeeded' }, { outcome: 'interrupted' }]);
  }

  test('a store in format 2 opens whole, in processes that start together, and carries on', async () => {
    const { schedulerOn } = await loadFormat(2, server);
    await Promise.all([0, 1, 2].map(() => expectWhole(schedulerOn().scheduler, fixture('postgres-2').jobs)));
    await expectFormat2ToCarryOn(schedulerOn);
  });

  test('an upgrade from format 2 that is killed half-way changes nothing, and the next process makes it whole', async () => {
    const { database, store, admin, schedulerOn } = await loadFormat(2, server);
    const copies = copiesOf(900);
    await copyReport(admin, copies);
    const before = await rowsOf(admin, 'fixture.tickwright_jobs');
    const relay = await relayTo(database);
    const isCut = relay.cutAt(/copy-0600/);
    const doomed = fleetOn({ ...store, connection: relay.url }).spawn({});
    await isCut;
    await doomed.kill();
    expect(await rowsOf(admin, 'fixture.tickwright_jobs')).toEqual(before);
    await expectWhole(schedulerOn().scheduler, fixture('postgres-2').jobs, copies);
    await expectFormat2ToCarryOn(schedulerOn);
  });

  test('after an upgrade, nothing that a process of format 2 writes with is left', async () => {
    const { admin, schedulerOn } = await loadFormat(2, server);
    const functions = async () =>
      (await admin.query("SELECT proname FROM pg_proc WHERE pronamespace = 'fixture'::regnamespace")).rows.map(
        ({ proname }) => proname,
      );
    const oldFunctions = await functions();
    await schedulerOn().scheduler.flush();
    expect((await functions()).filter((name) => oldFunctions.includes(name))).toEqual([]);
    for (const statement of [
      "INSERT INTO fixture.tickwright_workers VALUES ('old', 0) ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at",
      "UPDATE fixture.tickwright_workers SET code = '' WHERE id = 'old'",
      "DELETE FROM fixture.tickwright_workers WHERE id = 'old'",
      "INSERT INTO fixture.tickwright_grants (limit_key) VALUES ('printer')",
      "UPDATE fixture.tickwright_store SET clock_mark = ''",
    ])
      await expect(admin.query(statement), statement).rejects.toThrow(/does not exist/);
  });

  test("format 2 is upgraded only by a process that may, and the application's role keeps its grants", async () => {
    const { database, admin, schedulerOn } = await loadFormat(2, server);
    await admin.query(`
      CREATE ROLE shop LOGIN PASSWORD 'other-secret';
      ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
      REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA fixture FROM PUBLIC;
      GRANT USAGE ON SCHEMA fixture TO shop;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA fixture TO shop;
      GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA fixture TO shop`);
    const connection = database.url.replace(/\/\/.*@/, '//shop:other-secret@');
    await expect(schedulerOn({ migrate: false }).scheduler.start()).rejects.toEqual(
      withCode('ERR_STORE_FORMAT', /format 2.*tickwright migrate/),
    );
    await expect(schedulerOn({ connection }).scheduler.start()).rejects.toEqual(
      withCode('ERR_STORAGE', /permission.*has to be upgraded/),
    );
    await schedulerOn().scheduler.flush();
    await expectToCarryOn(schedulerOn({ connection, migrate: false }));
  });

  test('a store in format 3 opens whole, and carries on', async () => {
    const { schedulerOn } = await loadFormat(3, server);
    await expectWhole(schedulerOn().scheduler, fixture('postgres-3').jobs);
    await expectToCarryOn(schedulerOn());

    // The first of these was running under their limit, and the others were in its line, for two tenants.
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.define('mail', record).start();
    await reaches(runs, 4);
    expect(runs.map(({ name }) => name).sort()).toEqual(['mail:acme:1', 'mail:acme:2', 'mail:acme:3', 'mail:zeta:1']);
  });

  test('a new store and an upgraded one have the tables and functions of format 3, so a change needs a new format', async () => {
    const definitionsIn = async (admin) =>
      (await admin.query(DEFINITIONS)).rows.map(({ text }) => text.replace(/\s+/g, ' '));
    const stored = await definitionsIn((await loadFormat(3, server)).admin);
    expect(stored.length).toBeGreaterThan(30);
    const { admin, schedulerOn } = await loadFormat(2, server);
    await schedulerOn().scheduler.flush();
    expect(await definitionsIn(admin), 'upgraded').toEqual(stored);
    await admin.query('DROP SCHEMA fixture CASCADE');
    await schedulerOn().scheduler.flush();
    expect(await definitionsIn(admin), 'new').toEqual(stored);
  });

  test.each(['other', 'bullmq'])(
    "BullMQ's format 1, named %s, is imported once and whole, and its rows are left",
    async (name) => {
      const database = await inNewDatabase(server);
      const [store, admin] = [{ connection: database.url, name }, await clientOf(database.url)];
      await loadFormat1(store);
      const oldRows = async () => [await rowsOf(admin, 'bullmq.job'), await rowsOf(admin, 'bullmq.job_log')];
      const before = await oldRows();
      const [first, second] = [0, 1].map(() => watchedScheduler({ backend: postgres(store) }));
      await expectWhole(first.scheduler, FORMAT_1.jobs);
      await expectToCarryOn(first);
      await second.scheduler.remove('report');
      expect(await first.scheduler.get('report')).toEqual(null);
      expect(await oldRows()).toEqual(before);
      const { scheduler: unrelated } = watchedScheduler({ backend: postgres({ connection: database.url }) });
      expect((await unrelated.list()).jobs).toEqual([]);
    },
  );

  test('format 1 is not imported again when the store is dropped under a worker', async () => {
    const { store, schedulerOn } = setUpOn(server);
    await loadFormat1(store);
    const [{ scheduler, errors }, admin] = [schedulerOn(), await clientOf(server.url)];
    await scheduler.start();
    await eventually(() => admin.query(`DROP SCHEMA "${store.name}" CASCADE`));
    await eventually(() => expect(errors).toContainEqual(withCode('ERR_STORE_LOST')));
    expect((await scheduler.list()).jobs).toEqual([]);
  });

  test("a role that may not read BullMQ's tables is told why they are read", async () => {
    const database = await inNewDatabase(server);
    await loadFormat1({ connection: database.url, name: 'old' });
    const admin = await clientOf(database.url);
    await admin.query("CREATE ROLE newcomer LOGIN PASSWORD 'other-secret'; CREATE SCHEMA AUTHORIZATION newcomer");
    const connection = database.url.replace(/\/\/.*@/, '//newcomer:other-secret@');
    const { scheduler } = watchedScheduler({ backend: postgres({ connection, name: 'newcomer' }) });
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', /schema bullmq.*to import/));
  });

  test('a settings file that gives bullmq a PostgreSQL URL is told which key to change', async () => {
    const cwd = scratchFolder({ 'jobs.yaml': `store: { bullmq: { url: "${server.url}" } }` });
    const { stderr } = await execute(process.execPath, [join(ROOT, 'dist/cli.js'), 'migrate', 'jobs.yaml'], { cwd });
    expect(stderr).toContain('Change the key bullmq to postgres');
  });

  test('an import that is killed half-way leaves nothing, and the next process makes it whole', async () => {
    const { store, fleet, reader, schedulerOn } = setUpOn(server);
    const copies = copiesOf(450);
    await loadFormat1(store, copies);
    const [relay, admin] = [await relayTo(server), await clientOf(server.url)];
    const isCut = relay.cutAt(/copy-0300/);
    const doomed = fleet.spawn({}, { store: { ...store, connection: relay.url } });
    await isCut;
    await doomed.kill();
    expect((await admin.query('SELECT FROM pg_namespace WHERE nspname = $1', [store.name])).rowCount).toBe(0);
    await expectWhole(reader, FORMAT_1.jobs, copies);
    await expectToCarryOn(schedulerOn());
  });

  test('format 1 is not imported while a process of its release is connected', async () => {
    const { store, reader } = setUpOn(server);
    await loadFormat1(store);
    const old = new Worker(`${store.name}.control`, async () => {}, forBullMq(store), createPostgresBackend);
    onTestFinished(() => old.close());
    await old.waitUntilReady();
    await expect(reader.list()).rejects.toEqual(withCode('ERR_STORAGE', /still using.*Stop every process/));
    await old.close();
    await eventually(() => expectWhole(reader, FORMAT_1.jobs));
  });
});
