import { atMost, printTable, probe, STORES } from '../harness.js';

export default async function () {
  const results = [];
  for (const store of STORES) results.push(await probe('dashboard', { store }));
  const rows = Object.keys(results[0]).map((view) => [view, ...results.map((times) => times[view])]);
  printTable('Opening the dashboard, with a million jobs and a million runs, ms', ['', ...STORES], rows);
  // The total and the last of the plans are filled in after a view has opened.
  return rows
    .filter(([view]) => !view.includes(', with'))
    .map(([view, ...times]) => atMost(`ms to open ${view}, slowest store`, Math.max(...times), 1000));
}
