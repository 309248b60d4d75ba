import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { atLeast, atMost, medians, printTable, probe, quantile } from '../harness.js';
import { buildReleased } from '../released.js';

const NOW = fileURLToPath(new URL('../..', import.meta.url));

/** Stores 50,000 jobs in a new file, and then runs them in another process. */
async function throughput(newPath, kind, rounds) {
  const rates = { now: { store: [], run: [] }, released: { store: [], run: [] } };
  for (let round = 0; round < rounds; round++) {
    for (const [label, root] of Object.entries({ now: NOW, released: buildReleased() })) {
      const input = { root, kind, count: 50_000, path: newPath() };
      for (const work of ['store', 'run'])
        rates[label][work].push((await probe('sqlite', { ...input, work })).perSecond);
    }
  }
  const rowFor = (work) => {
    const [now, released] = [quantile(rates.now[work], 0.5), quantile(rates.released[work], 0.5)];
    return { now, released, ratio: now / released };
  };
  return { store: rowFor('store'), run: rowFor('run') };
}

async function storingAndRunning(newPath) {
  const kinds = {
    'one-offs': await throughput(newPath, 'oneOffs', 5),
    'cron jobs with options, data and random names': await throughput(newPath, 'recurring', 1),
  };
  printTable(
    'SQLite: 50,000 jobs, a second',
    ['', 'now', 'released', 'ratio'],
    Object.entries(kinds).flatMap(([kind, works]) =>
      Object.entries(works).map(([work, { now, released, ratio }]) => [`${work} ${kind}`, now, released, ratio]),
    ),
  );
  const { store, run } = kinds['one-offs'];
  return [
    atLeast('SQLite: runs a second, over the release', run.ratio, 5),
    atLeast('SQLite: jobs stored a second, over the release', store.ratio, 3),
  ];
}

async function farOffJobs(newPath) {
  const stores = {
    '10,000': { root: NOW, count: 1e4 },
    '1,000,000': { root: NOW, count: 1e6 },
    '10,000, released': { root: buildReleased(), count: 1e4 },
  };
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
  for (const [label, root] of Object.entries({ now: NOW, released: buildReleased() })) {
    for (const kind of ['backfill', 'runNow']) {
      const time = async (count) =>
        (await probe('sqlite', { root, kind, count, work: 'requests', path: newPath() })).milliseconds;
      // The release's runNow is quadratic, and 10,000 would take minutes.
      const isTooSlow = label === 'released' && kind === 'runNow';
      rows.push({ label, kind, few: await time(1000), many: isTooSlow ? null : await time(10_000) });
    }
  }
  printTable(
    'SQLite: runs of one job that are asked for',
    ['', '1,000, ms', '10,000, ms', 'ratio'],
    rows.map(({ label, kind, few, many }) => [`${kind}, ${label}`, few, many, many && many / few]),
  );
  return rows
    .filter(({ label }) => label === 'now')
    .map(({ kind, few, many }) => atMost(`SQLite: ${kind} of 10,000, over 1,000`, many / few, 12));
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
