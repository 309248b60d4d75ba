import { atLeast, forLibraries, medians, printTable } from '../harness.js';

const expressions = ['*/5 * * * *', '0 9 * * 1-5', '30 2 * * *', '0 0 29 2 *'];
const LIBRARIES = [
  'tickwright (calcNextTime)',
  'tickwright (nextAfter)',
  'cron-schedule',
  'croner',
  'croner (host zone)',
  'node-cron',
  'cron-parser',
  'cron',
];

export default async function (charts) {
  const results = await medians('next-time', forLibraries(LIBRARIES, { expressions }), 3);
  const mean = (name) =>
    expressions.reduce((product, text) => product * results[name][text], 1) ** (1 / expressions.length);
  // The peers give a Date, so they are compared with the call of ours that does too.
  const lead = (name) => mean('tickwright (calcNextTime)') / mean(name);
  printTable(
    'Next time, calls per second',
    ['', ...expressions.map((text) => `\`${text}\``), 'geometric mean', 'our lead', 'parse and first call, ms'],
    LIBRARIES.map((name) => [
      name,
      ...expressions.map((text) => results[name][text]),
      mean(name),
      name === 'tickwright (nextAfter)' ? '' : lead(name),
      results[name].cold,
    ]),
  );
  charts.push({
    title: 'Next time, million calls per second',
    note: 'more is better',
    bars: LIBRARIES.map((name) => [name, mean(name) / 1e6]),
  });
  return [
    atLeast('calcNextTime, × as fast as cron-schedule', lead('cron-schedule'), 3.5),
    atLeast('calcNextTime, × as fast as croner in a named zone', lead('croner'), 150),
  ];
}
