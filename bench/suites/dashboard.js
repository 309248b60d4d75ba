import { atMost, printTable, probe, STORES } from '../harness.js';

export default async function () {
  const results = [];
  for (const store of STORES) results.push(await probe('dashboard', { store }));
  const rowsOf = (part) =>
    Object.keys(results[0][part]).map((title) => [title, ...results.map((result) => result[part][title])]);
  const rows = [...rowsOf('views'), ...rowsOf('others')];
  printTable('Opening the dashboard, with a million jobs and a million runs, ms', ['', ...STORES], rows);
  return rowsOf('views').map(([view, ...times]) =>
    atMost(`ms to open ${view}, slowest store`, Math.max(...times), 1000),
  );
}
