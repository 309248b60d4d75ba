import { atLeast, atMost, forLibraries, medians, printTable, probe } from '../harness.js';

const FAST = ['tickwright', 'cron-schedule', 'tickwright (interval)', 'toad-scheduler', 'setTimeout'];
const SLOW = ['croner', 'node-cron', 'cron'];
const MILLION = 'tickwright, a million';

export default async function (charts) {
  const load = { count: 100_000, limit: 10_000 };
  const results = {
    ...(await medians('start', forLibraries(FAST, load), 7)),
    ...(await medians('start', forLibraries(SLOW, load), 1)),
    ...(await medians('start', { [MILLION]: { library: 'tickwright', count: 1e6, limit: 60_000 } }, 3)),
  };
  printTable(
    'Creating and starting 100,000 jobs',
    ['', 'started', 'µs each', 'heap bytes each', 'kB left after stopping'],
    Object.entries(results).map(([name, { started, microseconds, bytes, leftOver }]) => [
      name,
      started,
      microseconds,
      bytes,
      leftOver,
    ]),
  );
  const bars = (key) => ['tickwright', 'cron-schedule', ...SLOW].map((name) => [name, results[name][key]]);
  charts.push(
    { title: 'Starting a job, µs', note: 'less is better', bars: bars('microseconds') },
    { title: 'Heap for a job, bytes', note: 'less is better', bars: bars('bytes') },
  );
  const afterRun = await probe('heap', { count: 100_000 });
  const { tickwright: ours, [MILLION]: million } = results;
  return [
    atLeast('starting, × as fast as cron-schedule', results['cron-schedule'].microseconds / ours.microseconds, 2),
    atMost('heap bytes for a task after its first run, with its context', afterRun.bytes, 850),
    atMost('time for a task among a million, over that among 100,000', million.microseconds / ours.microseconds, 2),
    atMost('heap for a task among a million, over that among 100,000', million.bytes / ours.bytes, 2),
    atMost('kB left after disposing a million', million.leftOver, 1000),
  ];
}
