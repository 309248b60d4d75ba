// Handlers that take time, on each store: backlogs, rates, tenants and limits.
import { atLeast, atMost, printTable, probe, STORES } from '../harness.js';

/** Gives a row of the table for each thing that is measured, with a target or none. */
async function rowsFor(store) {
  const measure = (work, settings) => probe('mixed', { store, work, ...settings });
  const rows = [];
  const add = (what, value, target, bound) => rows.push({ what, value, target, bound });

  for (const [kind, takes] of Object.entries({ slow: 100, hung: null }))
    add(`p99 lateness behind 100,000 ${kind} runs, ms`, (await measure('backlog', { takes })).p99, atMost, 250);
  for (const max of [10, 1000]) {
    const { most, used } = await measure('rate', { max });
    add(`most starts in a second, under a rate of ${max}`, most, atMost, max);
    add(`share of that rate of ${max} used`, used, atLeast, 0.9);
  }
  add("starts until a small tenant's tenth, behind 100,000", (await measure('smallTenant')).place, atMost, 25);
  for (const kind of ['tenants', 'limits']) {
    const few = (await measure('cost', { [kind]: 10 })).microseconds;
    const many = (await measure('cost', { [kind]: 10_000 })).microseconds;
    add(`µs for a run, with 10 ${kind}`, few);
    add(`µs for a run, with 10,000 ${kind}`, many, atMost, 2 * few);
  }
  const thousand = await measure('idle', { count: 1000 });
  const million = await measure('idle', { count: 1e6 });
  add('ms of CPU a second, with 1,000 runs waiting', thousand.cpu);
  add('ms of CPU a second, with a million waiting', million.cpu, atMost, 2 * thousand.cpu);
  add('MB of heap, with 1,000 runs waiting', thousand.megabytes);
  // In memory, the heap is where the jobs are kept.
  add('MB of heap, with a million waiting', million.megabytes, store !== 'memory' && atMost, 2 * thousand.megabytes);
  return rows;
}

export default async function () {
  const columns = [];
  for (const store of STORES) columns.push(await rowsFor(store));
  printTable(
    'Mixed work',
    ['', ...STORES],
    columns[0].map(({ what }, row) => [what, ...columns.map((rows) => rows[row].value)]),
  );
  const distant = await probe('mixed', { store: 'PostgreSQL', work: 'smallLimit', latency: 20 });
  return [
    ...columns.flatMap((rows, column) =>
      rows
        .filter(({ target }) => target)
        .map(({ what, value, target, bound }) => target(`${STORES[column]}: ${what}`, value, bound)),
    ),
    atLeast('PostgreSQL: runs a second under a limit of 5, with 20 ms of latency', distant.perSecond, 30),
  ];
}
