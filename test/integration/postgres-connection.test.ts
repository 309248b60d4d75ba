import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, Socket } from 'node:net';
import { inspect } from 'node:util';
import pg from 'pg';
import { Scheduler } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { postgres } from 'tickwright/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { never, often, reaches } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { oneOffs } from '../support/loads.js';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { clientOf, inNewDatabase } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { PASSWORD, startPgBouncer } from '../support/servers.mjs';

async function expectToWork(options) {
  const { scheduler, record, errors } = watchedScheduler({ backend: postgres({ name: randomUUID(), ...options }) });
  await scheduler.add('job', record, never).start();
  await scheduler.runNow('job', { wait: true });
  expect(await outcomesOf(scheduler, 'job')).toEqual(['succeeded']);
  expect(errors).toEqual([]);
  await scheduler.stop();
}

const aborted = ({ signal }) => once(signal, 'abort').then(() => signal.throwIfAborted());

function poolOf(options) {
  const pool = new pg.Pool(options);
  onTestFinished(() => pool.end());
  return pool;
}

onServer('PostgreSQL', (server) => {
  const byQuery = ({ port }) => `?host=127.0.0.1&port=${port}&password=${PASSWORD}`;

  test('runDue with nothing due takes six round trips, however many jobs are stored', async () => {
    const connection = poolOf({ connectionString: server.url });
    const sent = [];
    connection.on('connect', (client) => {
      const query = client.query.bind(client);
      client.query = (...given) => (sent.push(given[0].text), query(...given));
    });
    const { scheduler, record } = watchedScheduler({ backend: postgres({ connection, name: randomUUID() }) });
    scheduler.define('later', record);
    await scheduler.createMany(oneOffs('later', 3000, { policy: never }));
    await scheduler.stop();
    sent.length = 0;
    expect(await scheduler.runDue()).toMatchObject({ runs: 0 });
    expect(sent).toHaveLength(6);
  });

  test.each([
    ['a postgresql:// URL', ({ url }) => url.replace('postgres:', 'postgresql:')],
    ['a URL object', ({ url }) => new URL(url)],
    ['a URL with no host', (server) => `postgres://test@/postgres${byQuery(server)}`],
    ['a connectionString', ({ url }) => ({ connectionString: url, max: 50 })],
    ['options', ({ port }) => ({ host: '127.0.0.1', port, user: 'test', password: PASSWORD, database: 'postgres' })],
    [
      'a password function',
      ({ port }) => ({ host: '127.0.0.1', port, user: 'test', database: 'postgres', password: async () => PASSWORD }),
    ],
    ['a pool of one', ({ url }) => poolOf({ connectionString: url, max: 1 })],
    [
      'a pool with parsers of its own',
      ({ url }) => poolOf({ connectionString: url, types: { getTypeParser: () => fail } }),
    ],
  ])('the connection may be %s', (_, connectionTo) => expectToWork({ connection: connectionTo(server) }));

  test.each(['bullmq', 'public', 'Mixed-Case_1', 'pg_jobs', 'select', '1'.repeat(40)])('the name may be %s', (name) =>
    expectToWork({ connection: server.url, name }),
  );

  test.each([
    [/refused the user name or password/, (url) => url.replace(PASSWORD, 'wrong-secret')],
    [/has no such database/, (url) => `${url}_missing`],
    [/has no SSL/, (url) => ({ connectionString: url, ssl: true })],
    [
      /pool .* has been ended/,
      async (url) => {
        const pool = new pg.Pool({ connectionString: url });
        await pool.end();
        return pool;
      },
    ],
    [
      /pool .* is full.*scheduler\.flush/,
      async (url) => {
        const pool = poolOf({ connectionString: url, max: 1 });
        const client = await pool.connect();
        pool.options.connectionTimeoutMillis = 50;
        onTestFinished(() => client.release());
        return pool;
      },
    ],
  ])('a failure to connect is worded for its cause: %s', async (message, connectionTo) => {
    const { scheduler } = watchedScheduler({ backend: postgres({ connection: await connectionTo(server.url) }) });
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', message));
  });

  test('bullmq() reads the address in a URL object too', () => {
    expect(() => bullmq({ connection: new URL(server.url) })).toThrow(/no longer runs on PostgreSQL/);
  });

  test('names that differ only in case are different stores', async () => {
    const [lower, upper] = ['case', 'CASE'].map(
      (name) => watchedScheduler({ backend: postgres({ connection: server.url, name }) }).scheduler,
    );
    await lower.add('job', fail, never).flush();
    expect(await upper.get('job')).toBeNull();
  });

  test('names, handlers, keys and data stay text', async () => {
    const { scheduler, record, runs, errors } = setUpOn(server, LONG_LOCK).schedulerOn();
    const texts = [
      "'; DROP TABLE x; --",
      '$$',
      '$1',
      '$&',
      '$value$',
      'a$value',
      '"{a,b}"',
      'NULL',
      '\\',
      '%_',
      ' a b ',
      'é😀',
      '\u{10ffff}',
    ];
    const data = { text: 'tab\t line\n zero\0 half\ud800 😀' };
    for (const text of texts) scheduler.define(text, record);
    await scheduler.start();
    await scheduler.createMany(
      texts.map((name) => ({
        name,
        handler: name,
        policy: { at: new Date() },
        limit: { key: name },
        tenant: name,
        data,
      })),
    );
    await reaches(runs, texts.length);
    expect(runs.map((run) => run.data)).toEqual(texts.map(() => data));
    expect(errors).toEqual([]);
    for (const prefix of texts) expect((await scheduler.list({ prefix })).jobs).toMatchObject([{ name: prefix }]);
  });

  test("of the application's pool it takes at most 4 connections, and gives them back as they were", async () => {
    const pool = poolOf({ connectionString: server.url, max: 20 });
    let [taken, most] = [0, 0];
    pool.on('acquire', () => (most = Math.max(most, ++taken))).on('release', () => taken--);
    const { scheduler, record, runs } = setUpOn(server, LONG_LOCK).schedulerOn(pool);
    await scheduler.add('job', record, often).start();
    await Promise.all(Array.from({ length: 200 }, () => scheduler.get('job')));
    await reaches(runs, 2);
    await scheduler.stop();
    expect({ most, taken, listeners: pool.listenerCount('error') }).toEqual({ most: 4, taken: 0, listeners: 0 });
    const checks = Array.from({ length: 4 }, () => pool.query('SELECT pg_listening_channels()'));
    expect((await Promise.all(checks)).flatMap(({ rows }) => rows)).toEqual([]);
  });

  test.each([1, 2, 3, 10])(
    'while handlers use up a shared pool of %i, other runs start and are recorded',
    async (max) => {
      const pool = poolOf({ connectionString: server.url, max });
      const { schedulerOn, reader } = setUpOn(server, LONG_LOCK);
      const { scheduler, record, errors } = schedulerOn(pool);
      const held = gate();
      onTestFinished(() => held.open());
      scheduler.define('record', record).define('hold', async (run) => {
        const client = await pool.connect();
        await held.handler(run).finally(() => client.release());
      });
      await scheduler.start();
      const dueNow = (handler, index) => ({ name: `${handler}${index}`, handler, policy: { at: new Date() } });
      await reader.createMany(Array.from({ length: 20 }, (_, index) => dueNow('hold', index)));
      await reaches(held.entered, max < 3 ? max : max - 2);
      await eventually(() => expect(pool.waitingCount).toBeGreaterThanOrEqual(10));

      await reader.createMany([dueNow('record', 0), { ...dueNow('record', 1), limit: { key: 'one' } }]);
      for (const name of ['record0', 'record1'])
        await eventually(async () => expect(await outcomesOf(reader, name)).toEqual(['succeeded']));
      held.open();
      await eventually(async () => expect((await reader.list({ state: 'finished' })).jobs).toHaveLength(22));
      await scheduler.stop();
      expect(errors).toEqual([]);
    },
  );

  test('beside a very small pool, the connections that a worker keeps are set up as those of the pool are', async () => {
    const options = { host: '127.0.0.1', port: server.port, user: 'test', password: PASSWORD, database: 'postgres' };
    const pool = poolOf({ ...options, max: 1 });
    const clients = [];
    pool.on('connect', (client) => clients.push(client));
    await expectToWork({ connection: pool });
    expect(clients).toHaveLength(3);
  });

  test('a stream factory is left with no socket open after a stop', async () => {
    const sockets = [];
    function stream() {
      sockets.push(new Socket());
      return sockets.at(-1);
    }
    await expectToWork({ connection: { connectionString: server.url, stream } });
    expect(sockets).not.toEqual([]);
    expect(sockets.filter(({ destroyed }) => !destroyed)).toEqual([]);
  });

  test('a pool of pg-native clients is refused by name', async () => {
    // It stands in for the client of pg.native, which needs a compiler to install.
    class NativeClient {
      _hasActiveQuery() {}
    }
    const connection = poolOf({ connectionString: server.url, Client: NativeClient });
    const { scheduler } = watchedScheduler({ backend: postgres({ connection }) });
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /pg-native/));
  });

  test('a process that only looks at a job makes two round trips', async () => {
    const { schedulerOn, reader } = setUpOn(server);
    await reader.create('job', { handler: 'other', policy: never });
    const sent = [];
    class CountingClient extends pg.Client {
      query(...args) {
        sent.push(args[0].text);
        return super.query(...args);
      }
    }
    const { scheduler } = schedulerOn({ connectionString: server.url, Client: CountingClient });
    await scheduler.get('job');
    await scheduler.stop();
    expect(sent).toHaveLength(2);
  });

  test.each([
    ['its own pool', (url) => url],
    ["the application's pool", (url) => poolOf({ connectionString: url })],
  ])('the server may end every connection of %s, again and again', async (_, connectionTo) => {
    const database = await inNewDatabase(server);
    const admin = await clientOf(server.url);
    const { scheduler, record, runs } = setUpOn(database, LONG_LOCK).schedulerOn(connectionTo(database.url));
    await scheduler.add('job', record, often).start();
    for (let round = 0; round < 4; round++) {
      const { rowCount } = await admin.query(
        'SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1',
        [database.database],
      );
      expect(rowCount).toBeLessThanOrEqual(4);
      await reaches(runs, runs.length + 2);
    }
    await scheduler.stop();
    expect(new Set(runs.map(({ id }) => id)).size).toBe(runs.length);
  });

  test('a connection that turns out to be read-only, as after a failover, is replaced', async () => {
    const [database, admin] = [await inNewDatabase(server), await clientOf(server.url)];
    const { reader } = setUpOn(database);
    const setReadOnly = (value) =>
      admin.query(`ALTER DATABASE ${database.database} SET default_transaction_read_only = ${value}`);
    await reader.create('job', { handler: 'other', policy: never });
    await reader.stop();
    await setReadOnly(true);
    await reader.get('job');
    await setReadOnly(false);
    await expect(reader.pause('job')).rejects.toEqual(withCode('ERR_STORAGE', /read-only/));
    await reader.pause('job');
  });

  test('jobs with more data than goes in one statement are all stored', async () => {
    const { reader } = setUpOn(server);
    const data = 'x'.repeat(900_000);
    const jobs = Array.from({ length: 40 }, (_, index) => ({
      name: `job${index}`,
      handler: 'other',
      policy: never,
      data,
    }));
    await reader.createMany(jobs);
    expect((await reader.get('job39')).data).toHaveLength(data.length);
    expect(await reader.removeMany({ prefix: 'job' })).toBe(40);
  });

  // An error with no listener would fail the test run, as it would end a process.
  test('a connection may drop at any request of a start, and the next start works', async () => {
    let left;
    const relay = createServer((near) => {
      const far = connect(server.port, '127.0.0.1');
      near.on('data', (data) => (left-- === 0 ? near.resetAndDestroy() : far.write(data)));
      far.pipe(near);
      near.on('error', () => {}).on('close', () => far.destroy());
      far.on('error', () => {});
    }).listen(0, '127.0.0.1');
    await once(relay, 'listening');
    onTestFinished(() => void relay.close());
    const connection = server.url.replace(`:${server.port}`, `:${relay.address().port}`);
    let refusals = 0;
    for (let count = 0; count === 0 || left < 0; count++) {
      const { scheduler, record } = watchedScheduler({ backend: postgres({ connection, name: randomUUID() }) });
      left = count;
      const error = await scheduler
        .add('job', record, never)
        .start()
        .then(
          () => null,
          (error) => error,
        );
      const remaining = left;
      left = Infinity;
      if (error) {
        expect(error).toEqual(withCode('ERR_STORAGE'));
        refusals++;
      }
      await scheduler.start();
      expect((await scheduler.get('job')).state).toBe('scheduled');
      await scheduler.stop();
      left = remaining;
    }
    expect(refusals).toBeGreaterThan(10);
  });

  test.each(['session', 'transaction'])('it works through PgBouncer in %s mode', async (mode) => {
    const pooler = await startPgBouncer(await inNewDatabase(server), mode);
    onTestFinished(() => pooler.destroy());
    const { schedulerOn, reader } = setUpOn({ ...server, url: pooler.url }, LONG_LOCK);
    const workers = [schedulerOn(), schedulerOn()];
    await Promise.all(
      workers.map(({ scheduler, record }) => scheduler.define('record', record).add('long', aborted, never).start()),
    );
    const transaction = await clientOf(pooler.url);
    const names = Array.from({ length: 1200 }, (_, index) => `job${index}`);
    const limitOf = (index) => (index < 10 ? { limit: { key: 'one' } } : {});
    await transaction.query('BEGIN');
    await reader.createMany(
      names.map((name, index) => ({ name, handler: 'record', policy: { at: new Date() }, ...limitOf(index) })),
      { transaction },
    );
    await transaction.query('COMMIT');
    await eventually(() =>
      expect(workers.flatMap(({ runs }) => runs.map(({ name }) => name)).sort()).toEqual(names.sort()),
    );
    await reader.runNow('long');
    await eventually(async () => expect((await reader.get('long')).running).toBe(true));
    await reader.cancel('long');
    await eventually(async () => expect(await outcomesOf(reader, 'long')).toEqual(['cancelled']));
    expect(workers.flatMap(({ errors }) => errors)).toEqual([]);
  });

  test('it leaves no connection listening behind a pooler in transaction mode', async () => {
    const database = await inNewDatabase(server);
    const pooler = await startPgBouncer(database, 'transaction');
    onTestFinished(() => pooler.destroy());
    await setUpOn({ ...server, url: pooler.url }).reader.start();
    const client = await clientOf(pooler.url);
    // The pooler takes its connections to the server in turn, and has no more than this.
    for (let turn = 0; turn < 10; turn++)
      expect((await client.query('SELECT pg_listening_channels()')).rows).toEqual([]);
  });

  test.each(['directly', 'through a pooler in session mode'])(
    'a worker that connects %s hears of a request and a cancel with no help from its poll',
    async (how) => {
      const pooler = how === 'directly' ? null : await startPgBouncer(server, 'session');
      onTestFinished(() => pooler?.destroy());
      const { store, reader, schedulerOn } = setUpOn(server, LONG_LOCK);
      const [{ scheduler }, admin, entered] = [schedulerOn(pooler?.url), await clientOf(server.url), []];
      await scheduler.add('job', (run) => (entered.push(run), aborted(run)), never).start();
      await admin.query(`
      ALTER FUNCTION "${store.name}".tickwright_poll_store RENAME TO real_poll;
      CREATE FUNCTION "${store.name}".tickwright_poll_store(text[], text[]) RETURNS json
      RETURN ("${store.name}".real_poll($1, $2)::jsonb || '{ "nextWake": null, "isCancelling": false }')::json`);
      for (const count of [1, 2]) {
        await reader.runNow('job');
        await reaches(entered, count);
        await reader.cancel('job');
        await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(Array(count).fill('cancelled')));
      }
    },
  );
});

test.each([
  [{}, /connection must be/],
  [{ connection: `redis://:${PASSWORD}@127.0.0.1` }, /^connection must be[^0]*$/],
  [{ connection: new pg.Client() }, /not a client/],
  [{ connection: {}, name: 'a"b' }, /name must be/],
  [{ connection: {}, lockDuration: 30 }, /from 100 ms/],
  [{ connection: {}, migrate: 'no' }, /migrate must be/],
  [{ connection: {}, stalledInterval: 100 }, /stalledInterval/],
])('an option that cannot be honoured is refused: %#', (options, message) => {
  expect(() => postgres(options)).toThrow(withCode('ERR_INVALID_ARGUMENT', message));
});

test('a URL that pg cannot read is refused, and not shown', async () => {
  const backend = postgres({ connection: `postgres://test:${PASSWORD}#@127.0.0.1:1/db` });
  const error = await new Scheduler({ backend }).start().catch((error) => error);
  expect(error).toEqual(withCode('ERR_INVALID_ARGUMENT', /%XX/));
  expect(inspect(error, { showHidden: true })).not.toContain(PASSWORD);
});
