import { atMost, forLibraries, medians, printTable, probe } from '../harness.js';

const FAST = ['tickwright', 'setTimeout'];
const SLOW = ['cron-schedule', 'croner', 'node-cron', 'cron'];

export default async function (charts) {
  const load = { count: 10_000, seconds: 10 };
  const results = {
    ...(await medians('lateness', forLibraries(FAST, load), 5)),
    ...(await medians('lateness', forLibraries(SLOW, load), 1)),
  };
  const bars = Object.entries(results).map(([name, { p99 }]) => [name, p99]);
  charts.push({ title: 'p99 lateness of 10,000 jobs, ms', note: 'less is better', bars });
  const heavy = await probe('lateness', { library: 'tickwright', count: 100_000, seconds: 20 });
  printTable(
    'Lateness with 10,000 jobs due every second',
    ['', 'median, ms', 'p99, ms', 'missed', 'doubled'],
    Object.entries({ ...results, 'tickwright, 100,000 jobs': heavy }).map(([name, row]) => [
      name,
      ...Object.values(row),
    ]),
  );
  return [
    atMost('p99 lateness, over that of bare setTimeout', results.tickwright.p99 / results.setTimeout.p99, 2),
    atMost('missed or doubled, of 100,000 due each second', heavy.missed + heavy.doubled, 0),
  ];
}
