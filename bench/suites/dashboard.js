import { atMost, printTable, probe, STORES } from '../harness.js';

const VIEWS = ['list and health, 10,000 jobs', 'timeline, 10,000 jobs', 'list and health, a million jobs'];

export default async function () {
  const rows = [];
  for (const store of STORES) rows.push([store, ...(await probe('dashboard', { store }))]);
  printTable('Opening the dashboard, ms', ['', ...VIEWS], rows);
  return VIEWS.map((view, index) =>
    atMost(`ms to open the ${view}, slowest store`, Math.max(...rows.map((row) => row[index + 1])), 1000),
  );
}
