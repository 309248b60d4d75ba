import { SERVERS } from '../../test/support/servers.mjs';
import { atLeast, atMost, probe, printTable } from '../harness.js';

// More jobs are due each second than either can run, and each gets the better of two concurrencies.
const OVERLOAD = { Redis: 15_000, PostgreSQL: 3000 };
const CONCURRENCIES = [10, 100];

async function onFreshServer(kind, input) {
  const server = await SERVERS[kind]();
  return probe('bullmq', { url: server.url, seconds: 8, ...input }).finally(() => server.destroy());
}

async function highestRate(kind, bare) {
  const rates = [];
  for (const concurrency of CONCURRENCIES)
    rates.push((await onFreshServer(kind, { count: OVERLOAD[kind], concurrency, bare })).perSecond);
  return Math.max(...rates);
}

export default async function () {
  const [rows, targets] = [[], []];
  for (const kind of Object.keys(SERVERS)) {
    const [ours, bare] = [await highestRate(kind, false), await highestRate(kind, true)];
    const { ran, missed, owed, lost, doubled } = await onFreshServer(kind, { count: 1000, seconds: 20, audit: true });
    rows.push([kind, ours, bare, ran, missed, owed, lost, doubled]);
    targets.push(
      atLeast(`rate on ${kind}, over that of bare job schedulers`, ours / bare, 0.4),
      atMost(`slots lost or doubled on ${kind}`, lost + doubled, 0),
    );
  }
  printTable(
    'BullMQ',
    [
      '',
      'our runs a second',
      'bare BullMQ',
      'of 1,000 jobs: slots run',
      'recorded as missed',
      'still due at the end',
      'lost',
      'doubled',
    ],
    rows,
  );
  return targets;
}
