// What the application's own transaction may and may not do to the scheduler.
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { atOnce, never, reaches, untilAborted } from '../scheduler/real-time.js';
import { withCode } from '../support/errors.js';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { clientOf } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf } from '../support/schedulers.js';

onServer('PostgreSQL', (server) => {
  async function setUp() {
    const transaction = await clientOf(server.url);
    await transaction.query('BEGIN');
    return { ...setUpOn(server, LONG_LOCK), transaction };
  }

  test('a call that could not be rolled back is refused, and changes nothing', async () => {
    const { schedulerOn, transaction } = await setUp();
    const { scheduler, record } = schedulerOn();
    const pool = new pg.Pool({ connectionString: server.url });
    onTestFinished(() => pool.end());
    const before = await scheduler.add('job', record, never).list();
    const idle = await clientOf(server.url);
    const made = { handler: 'work', policy: never };
    for (const [call, message] of [
      [() => scheduler.remove('job', { transaction }), /added by this process/],
      [() => scheduler.create('new', made, { transaction: pool }), /not its pool/],
      [() => scheduler.create('new', made, transaction), /{ transaction: client }/],
      [() => scheduler.pause('job', { transaction: idle }), /has not begun/],
      [() => scheduler.runNow('job', { wait: true, transaction }), /wait cannot go with a transaction/],
      [() => scheduler.removeMany({ prefix: 'j' }, { transaction }), /added by this process/],
      [() => scheduler.removeMany({ prefix: '\ud83d' }), /prefix/],
    ])
      await expect(call()).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', message));
    expect(await scheduler.list()).toEqual(before);
  });

  test('a locked job does not keep a process from starting, and gets its start slot afterwards', async () => {
    const { schedulerOn, reader, transaction } = await setUp();
    await reader.create('held', { handler: 'work', policy: never, runOnStart: true });
    await reader.remove('held', { transaction });
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.define('work', record).add('free', record, atOnce, { maxCount: 1 }).start();
    await reaches(runs, 1);
    await transaction.query('ROLLBACK');
    await reaches(runs, 2);
    expect(runs.map(({ name }) => name)).toEqual(['free', 'held']);
  });

  test('due jobs that are locked hold up none behind them, however low the concurrency', async () => {
    const { schedulerOn, reader, transaction } = await setUp();
    const { scheduler, record, runs } = schedulerOn(server.url, { concurrency: 1 });
    const start = Date.now();
    const jobs = Array.from({ length: 14 }, (_, index) => ({
      name: `job-${index}`,
      handler: ['even', 'odd'][index % 2],
      policy: { at: new Date(start + index) },
    }));
    await reader.createMany(jobs);
    for (const { name } of jobs.slice(0, 12)) await reader.remove(name, { transaction });
    await scheduler.define('even', record).define('odd', record).start();
    await reaches(runs, 2);
    expect(runs.map(({ name }) => name).sort()).toEqual(['job-12', 'job-13']);
  });

  test('stop names a run whose result is locked out, and that job holds up no cancel', async () => {
    const { schedulerOn, reader, transaction } = await setUp();
    const [first, second] = [schedulerOn(), schedulerOn()];
    const { handler, entered, open } = gate();
    await first.scheduler.define('held', handler).start();
    await second.scheduler.define('free', (run) => (second.record(run), untilAborted(run))).start();
    await reader.createMany(['held', 'free'].map((name) => ({ name, handler: name, policy: { at: new Date() } })));
    await Promise.all([reaches(entered, 1), reaches(second.runs, 1)]);
    await reader.remove('held', { transaction });
    open();
    expect(await first.scheduler.stop({ timeout: 100 })).toEqual({ interrupted: ['held'] });
    await reader.cancel('free');
    await eventually(async () => expect(await outcomesOf(reader, 'free')).toEqual(['cancelled']));
    await transaction.query('ROLLBACK');
  });
});
