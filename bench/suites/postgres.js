import pg from 'pg';
import { startPostgres } from '../../test/support/servers.mjs';
import { atLeast, atMost, printTable, probe, quantile } from '../harness.js';

const ROUNDS = 3;
const [OURS, GRAPHILE, BOSS] = ['tickwright', 'graphile-worker', 'pg-boss'];
const LIBRARIES = Object.fromEntries([OURS, GRAPHILE, BOSS].map((library) => [library, { library }]));

async function measure(server, admin) {
  async function inNewDatabase(...inputs) {
    await admin.query('CREATE DATABASE bench');
    await admin.query('CHECKPOINT');
    const result = {};
    for (const input of inputs)
      Object.assign(result, await probe('postgres', { url: server.url.replace(/\w+$/, 'bench'), ...input }));
    await admin.query('DROP DATABASE bench WITH (FORCE)');
    return result;
  }

  /** Each in turn, round after round, so that drift hits all alike. It gives a function for the medians. */
  async function compare(variants, count, works, rounds = ROUNDS) {
    const samples = Object.fromEntries(Object.keys(variants).map((label) => [label, []]));
    for (let round = 0; round < rounds; round++)
      for (const [label, variant] of Object.entries(variants))
        samples[label].push(await inNewDatabase(...works.map((work) => ({ ...variant, count, work }))));
    return (label, key) =>
      samples[label] &&
      quantile(
        samples[label].map((sample) => sample[key]),
        0.5,
      );
  }

  const unbatched = { library: GRAPHILE, forLatency: true };
  const atSize = (count) => inNewDatabase({ work: 'fill', count }, { work: 'atSize', count, seconds: 4 });
  return {
    cron: await compare({ [OURS]: LIBRARIES[OURS], [GRAPHILE]: LIBRARIES[GRAPHILE] }, 10_000, ['everyMinute'], 1),
    bulk: await compare(LIBRARIES, 50_000, ['inBulk', 'runAll']),
    single: await compare(LIBRARIES, 2000, ['oneAtATime']),
    latency: await compare({ [OURS]: LIBRARIES[OURS], [GRAPHILE]: unbatched }, 300, ['latency']),
    steady: await inNewDatabase({ work: 'everySecond', count: 10_000, seconds: 20 }),
    burst: await inNewDatabase({ work: 'burst', count: 10_000 }),
    small: await atSize(20_000),
    large: await atSize(200_000),
  };
}

export default async function () {
  const server = await startPostgres();
  const admin = new pg.Client(server.url);
  await admin.connect();
  const { cron, bulk, single, latency, steady, burst, small, large } = await measure(server, admin).finally(
    async () => {
      await admin.end();
      await server.destroy();
    },
  );

  const columns = [OURS, GRAPHILE, BOSS];
  const row = (title, medians, key) => [title, ...columns.map((label) => medians(label, key))];
  printTable(
    'PostgreSQL',
    ['', ...columns],
    [
      row('10,000 cron schedules due in one minute: ms until the last starts', cron, 'untilLast'),
      row('runs a second, of 50,000 due jobs', bulk, 'run'),
      row('the same again, in the same process', bulk, 'runAgain'),
      row('jobs stored a second, in bulk', bulk, 'stored'),
      row('jobs stored a second, one at a time', single, 'stored'),
      row('ms from a call in another process to its handler, median', latency, 'median'),
    ],
  );
  printTable(
    'PostgreSQL under load',
    ['', 'measured'],
    [
      ['10,000 every-second jobs for 20 s: p99 lateness, ms', steady.p99],
      ['10,000 create calls at once: ms until all have resolved', burst.took],
    ],
  );
  const costs = { get: 'get, ms', list: 'a page of 100 by prefix, ms', idle: 'idle, ms of CPU a second' };
  printTable(
    'PostgreSQL by size',
    ['', '20,000 jobs', '200,000 jobs'],
    Object.entries(costs).map(([key, title]) => [title, small[key], large[key]]),
  );

  const ratio = (medians, key, peer = GRAPHILE) => medians(OURS, key) / medians(peer, key);
  return [
    atLeast(
      "PostgreSQL: 10,000 cron schedules start, times sooner than graphile-worker's",
      1 / ratio(cron, 'untilLast'),
      6,
    ),
    // These three guard today's figures. The aims are 0.8, 1.5 and 0.75.
    atLeast("PostgreSQL: rate of runs, over graphile-worker's", ratio(bulk, 'run'), 0.45),
    atLeast("PostgreSQL: rate of runs, over pg-boss's", ratio(bulk, 'run', BOSS), 0.9),
    atLeast('PostgreSQL: rate of createMany, over addJobs', ratio(bulk, 'stored'), 0.6),
    atLeast('PostgreSQL: rate of create, over addJob', ratio(single, 'stored'), 0.9),
    atMost("PostgreSQL: delay of runNow, over graphile-worker's", ratio(latency, 'median'), 2.5),
    atMost('PostgreSQL: slots of 10,000 every-second jobs that did not run', Math.max(steady.missed, steady.notRun), 0),
    atMost('PostgreSQL: rejections among 10,000 create calls at once', burst.rejected, 0),
    atMost("PostgreSQL: another process's slowest remove meanwhile, ms", burst.slowestRemove, 1000),
    ...Object.keys(costs).map((key) =>
      atMost(`PostgreSQL: cost of ${key} at 200,000 jobs, over 20,000`, large[key] / small[key], 2),
    ),
  ];
}
