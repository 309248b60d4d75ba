// npm run bench -- [SUITE…] [--chart FILE]
import { writeFileSync } from 'node:fs';
import { arch, availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { drawCharts } from './chart.js';
import { printTable, ZONE } from './harness.js';

const SUITES = [
  'next-time',
  'start',
  'lateness',
  'idle',
  'import',
  'size',
  'policies',
  'rrule',
  'scheduler',
  'middleware',
  'sqlite',
  'postgres',
  'bullmq',
  'mixed',
  'dashboard',
  'growth',
];

const { values, positionals } = parseArgs({ options: { chart: { type: 'string' } }, allowPositionals: true });
const unknown = positionals.find((name) => !SUITES.includes(name));
if (unknown) throw new Error(`There is no suite "${unknown}". Choose from: ${SUITES.join(', ')}.`);

console.log(`Node.js ${process.version}, ${availableParallelism()} cores, ${arch()} ${cpus()[0].model}, ${ZONE}`);
const charts = [];
const targets = [];
for (const name of positionals.length > 0 ? positionals : SUITES) {
  const { default: run } = await import(`./suites/${name}.js`);
  targets.push(...(await run(charts)));
}
printTable(
  'Targets',
  ['', 'measured', 'target', 'met'],
  targets.map(({ what, value, target, isMet }) => [what, value, target, isMet ? 'yes' : 'NO']),
);
if (values.chart) writeFileSync(values.chart, drawCharts(charts));
process.exitCode = targets.every(({ isMet }) => isMet) ? 0 : 1;
