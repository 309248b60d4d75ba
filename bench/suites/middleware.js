import { atMost, medians, printTable } from '../harness.js';

export default async function () {
  const rows = [];
  for (const isAsync of [false, true]) {
    const inputs = Object.fromEntries(
      ['', 'plain', 'async'].map((middleware) => [middleware, { middleware, isAsync }]),
    );
    const times = Object.values(await medians('middleware', inputs, 5)).map(({ microseconds }) => microseconds);
    rows.push([isAsync ? 'async handler' : 'plain handler', ...times]);
  }
  printTable('A run in memory, µs', ['', 'no middleware', '`(run, next) => next()`', 'one that awaits `next()`'], rows);
  return rows.map(([name, none, empty]) =>
    atMost(`a run with an empty middleware, over one without (${name})`, empty / none, 1.2),
  );
}
