import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { atLeast, atMost, medians, printTable, probe, quantile } from '../harness.js';

const COUNT = 50_000;
const CONCURRENCY = 1000;

/** Stores the jobs in a new file, and then runs them in another process. A bare table, in turn, gauges the machine. */
async function throughput(newPath, kind, rounds) {
  const rates = { store: [], run: [], bare: [] };
  for (let round = 0; round < rounds; round++) {
    const input = { kind, count: COUNT, concurrency: CONCURRENCY, path: newPath() };
    for (const work of ['store', 'run']) rates[work].push((await probe('sqlite', { ...input, work })).perSecond);
    rates.bare.push((await probe('sqlite-bare', { count: COUNT, path: newPath() })).perSecond);
  }
  return Object.fromEntries(Object.entries(rates).map(([work, samples]) => [work, quantile(samples, 0.5)]));
}

async function storingAndRunning(newPath) {
  const oneOffs = await throughput(newPath, 'oneOffs', 5);
  const recurring = await throughput(newPath, 'recurring', 1);
  const rowFor = (kind, { store, run, bare }) => [kind, store, run, bare];
  printTable(
    'SQLite: 50,000 jobs, a second',
    ['', 'stored', 'run', 'rows of a bare table, inserted and updated twice'],
    [rowFor('one-offs', oneOffs), rowFor('cron jobs with options, data and random names', recurring)],
  );
  return [
    atLeast("SQLite: runs a second, over a bare table's rows", oneOffs.run / oneOffs.bare, 0.18),
    atLeast("SQLite: jobs stored a second, over a bare table's rows", oneOffs.store / oneOffs.bare, 0.45),
  ];
}

async function farOffJobs(newPath) {
  const stores = { '10,000': { count: 1e4 }, '1,000,000': { count: 1e6 } };
  for (const input of Object.values(stores)) {
    Object.assign(input, { path: newPath(), kind: 'farOff', work: 'idle' });
    await probe('sqlite', { ...input, work: 'store' });
  }
  const results = await medians('sqlite', stores, 5);
  const costs = {
    start: 'start-up, ms',
    megabytes: 'resident MB',
    cpu: 'idle CPU, ms a second',
    list: 'a page of list, ms',
  };
  printTable(
    'SQLite: far-off jobs',
    ['jobs', ...Object.values(costs)],
    Object.entries(results).map(([label, result]) => [label, ...Object.keys(costs).map((key) => result[key])]),
  );
  return Object.entries(costs).map(([key, what]) =>
    atMost(
      `SQLite: ${what.split(',')[0]} with a million jobs, over 10,000`,
      results['1,000,000'][key] / results['10,000'][key],
      1.5,
    ),
  );
}

async function requestedRuns(newPath) {
  const rows = [];
  for (const kind of ['backfill', 'runNow']) {
    const time = async (count) =>
      (await probe('sqlite', { kind, count, work: 'requests', path: newPath() })).milliseconds;
    rows.push({ kind, few: await time(1000), many: await time(10_000) });
  }
  printTable(
    'SQLite: runs of one job that are asked for',
    ['', '1,000, ms', '10,000, ms', 'ratio'],
    rows.map(({ kind, few, many }) => [kind, few, many, many / few]),
  );
  return rows.map(({ kind, few, many }) => atMost(`SQLite: ${kind} of 10,000, over 1,000`, many / few, 12));
}

export default async function () {
  const folder = mkdtempSync(join(tmpdir(), 'tickwright-'));
  let files = 0;
  const newPath = () => join(folder, `${files++}.db`);
  try {
    return [...(await storingAndRunning(newPath)), ...(await farOffJobs(newPath)), ...(await requestedRuns(newPath))];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
