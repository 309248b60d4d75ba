// What keeps the cost of a call from growing with the number of jobs, checked without timing anything.
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { every } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { expect, test, vi } from 'vitest';
import { scratchFolder } from '../support/processes.js';
import { virtualScheduler } from '../support/schedulers.js';

test('no query reads a whole table or index, and only the jobs in hand are ever sorted', async () => {
  const path = join(scratchFolder(), 'jobs.db');
  const prepare = vi.spyOn(Database.prototype, 'prepare');
  const { scheduler, clock, record, runs } = virtualScheduler({ backend: sqlite(path), historyLimit: 1 });
  await scheduler.define('work', record).add('coded', record, every('1h')).start();
  await scheduler.createMany([{ name: 'made', handler: 'work', policy: every('1h'), limit: { key: 'one' } }]);
  await clock.advance('2h');
  for (const state of [undefined, 'scheduled', 'running', 'finished', 'faulted'])
    for (const failing of [false, true]) await scheduler.list({ state, failing, prefix: 'm' });
  await scheduler.history('made');
  await scheduler.health();
  await scheduler.remove('made');
  await scheduler.stop();
  expect(runs).toHaveLength(4);

  const queries = prepare.mock.calls.map(([sql]) => sql).filter((sql) => /\b(jobs|specs|history)\b/.test(sql));
  const database = new Database(path);
  const costlySteps = queries.flatMap((sql) => {
    const steps = database.prepare(`EXPLAIN QUERY PLAN ${sql.replace(/\?|:\w+/g, "'1'")}`).all();
    const isInHand = (step) =>
      steps.some(({ parent, detail }) => parent === step.parent && /jobs_by_worker/.test(detail));
    return steps.filter((step) => /SCAN (jobs|specs|history)|TEMP B-TREE/.test(step.detail) && !isInHand(step));
  });
  database.close();
  expect([queries.length > 20, costlySteps]).toEqual([true, []]);
});
