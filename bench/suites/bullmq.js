import { startRedis } from '../../test/support/servers.mjs';
import { atLeast, atMost, printTable, probe, quantile } from '../harness.js';

const DUE = 25_000;
const ROUNDS = 3;
// Bare BullMQ is given its best median of these, for each kind of work.
const BARE = [
  { concurrency: 50, bulk: 500, removeOnComplete: true },
  { concurrency: 200, bulk: 1000, removeOnComplete: false },
  { concurrency: 1000, bulk: 5000, removeOnComplete: false },
];

/** Runs the probes in turn, and gives the result of the last. The server has `appendonly yes`. */
async function onFreshServer(...inputs) {
  const server = await startRedis();
  try {
    let result;
    for (const input of inputs) result = await probe('bullmq', { url: server.url, ...input });
    return result;
  } finally {
    await server.destroy();
  }
}

async function throughput() {
  const inputs = [{ work: 'ours' }, ...BARE.map((settings) => ({ work: 'bare', ...settings }))];
  const samples = inputs.map(() => []);
  for (let round = 0; round < ROUNDS; round++)
    for (const [index, input] of inputs.entries()) samples[index].push(await onFreshServer({ count: DUE, ...input }));
  const [ran, stored, storedSingly] = ['ran', 'stored', 'storedSingly'].map((key) => {
    const [ours, ...bare] = samples.map((rows) =>
      quantile(
        rows.map((row) => row[key]),
        0.5,
      ),
    );
    return [ours, Math.max(...bare), ours / Math.max(...bare)];
  });
  printTable(
    'Redis: jobs a second',
    ['', 'ours', 'bare BullMQ', 'ratio'],
    [
      ['run 25,000 due jobs', ...ran],
      ['store 25,000 in bulk', ...stored],
      ['store one at a time', ...storedSingly],
    ],
  );
  return [
    atLeast('Redis: runs a second, over bare BullMQ', ran[2], 0.5),
    atLeast('Redis: createMany, over addBulk', stored[2], 0.5),
  ];
}

async function underLoad() {
  const burst = await onFreshServer({ work: 'burst', count: 10_000 });
  const runNow = await onFreshServer({ work: 'runNow', count: 0 });
  const everySecond = await onFreshServer({ work: 'everySecond', count: 10_000, seconds: 8 });
  printTable(
    'Redis: under load',
    ['', 'measured'],
    [
      ['10,000 create calls at once, ms', burst.took],
      ["another process's slowest remove meanwhile, ms", burst.slowestRemove],
      ['runNow from another process until the handler starts, median ms', runNow.median],
      ['10,000 every-second jobs for 8 s: slots not run', everySecond.notRun],
      ['their p99 lateness, ms', everySecond.p99],
    ],
  );
  return [
    atMost('Redis: of 10,000 create calls at once, rejected', burst.rejected, 0),
    atMost("Redis: another process's remove meanwhile, ms", burst.slowestRemove, 1000),
  ];
}

async function bySize() {
  const at = (count) => onFreshServer({ work: 'fill', count }, { work: 'queries', count });
  const [small, large] = [await at(20_000), await at(200_000)];
  const costs = {
    get: 'get, ms',
    list: 'a page of 100 by prefix, ms',
    commands: 'idle commands a second',
    cpu: 'idle CPU of worker and server, ms a second',
  };
  const rows = Object.entries(costs).map(([key, what]) => [what, small[key], large[key]]);
  printTable('Redis: by the number of jobs', ['', '20,000', '200,000'], rows);
  return rows.map(([what, small, large]) => atMost(`Redis: ${what}, at 200,000 jobs over 20,000`, large / small, 2));
}

async function withNoHandler() {
  const [none, many] = [
    await onFreshServer({ work: 'orphans', count: 0 }),
    await onFreshServer({ work: 'orphans', count: 1000 }),
  ];
  printTable(
    'Redis: an idle worker',
    ['', 'commands a second', 'CPU of worker and server, ms a second'],
    [
      ['no jobs', none.commands, none.cpu],
      ['1,000 due jobs that have no handler', many.commands, many.cpu],
    ],
  );
  return [
    atMost('Redis: commands with 1,000 jobs that have no handler, over none', many.commands / none.commands, 1.5),
  ];
}

export default async function () {
  return [...(await throughput()), ...(await underLoad()), ...(await bySize()), ...(await withNoHandler())];
}
