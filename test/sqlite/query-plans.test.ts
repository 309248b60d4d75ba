// What keeps the cost of a call from growing with the number of jobs, checked without timing anything.
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { every } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { expect, test, vi } from 'vitest';
import { scratchFolder } from '../support/processes.js';
import { virtualScheduler } from '../support/schedulers.js';

const LARGE_TABLES = 'jobs|specs|history|limits|lines';
// This index holds only the few jobs that have a run which is being cancelled.
const FULL_SCAN = new RegExp(`SCAN (${LARGE_TABLES})\\b(?!.*jobs_cancelling)`);
// These sort a page from each of a few ranges of an index.
const MERGES_RANGES = /jobs_by_state|UNION ALL.*ORDER BY number/s;

test('no query reads a whole table or index, or sorts more than a few pages', async () => {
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

  const queries = prepare.mock.calls.map(([sql]) => sql).filter((sql) => new RegExp(LARGE_TABLES).test(sql));
  expect(queries.length, 'the queries that were seen').toBeGreaterThan(20);
  const database = new Database(path);
  const costlySteps = queries.flatMap((sql) => {
    const steps = database.prepare(`EXPLAIN QUERY PLAN ${sql.replace(/\?|:\w+/g, "'1'")}`).all();
    const isCostly = ({ detail }) => FULL_SCAN.test(detail) || (/TEMP B-TREE/.test(detail) && !MERGES_RANGES.test(sql));
    return steps.filter(isCostly).map(({ detail }) => ({ sql, detail }));
  });
  database.close();
  expect(costlySteps).toEqual([]);
});
