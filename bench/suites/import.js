import { atMost, forLibraries, medians, printTable } from '../harness.js';

export default async function () {
  const results = await medians('import', forLibraries(['tickwright', 'cron-parser']), 31);
  printTable(
    'Importing',
    ['', 'ms', 'with a first cron expression, ms'],
    Object.entries(results).map(([name, { milliseconds, withExpression }]) => [name, milliseconds, withExpression]),
  );
  return [
    atMost(
      'time to import, over that of cron-parser alone',
      results.tickwright.milliseconds / results['cron-parser'].milliseconds,
      1.6,
    ),
  ];
}
