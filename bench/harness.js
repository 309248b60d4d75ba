import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const ZONE = 'America/New_York';
export const STORES = ['memory', 'SQLite', 'Redis', 'PostgreSQL'];

/** Runs a probe in a process of its own, and gives the object that it prints. */
export function probe(name, input, { heapMegabytes = 4096 } = {}) {
  const file = fileURLToPath(new URL(`probes/${name}.js`, import.meta.url));
  const args = ['--expose-gc', `--max-old-space-size=${heapMegabytes}`, file, JSON.stringify(input)];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, args, { env: { ...process.env, TZ: ZONE }, maxBuffer: 1 << 28 }, (error, stdout) =>
      error ? reject(error) : resolve(JSON.parse(stdout.trim().split('\n').at(-1))),
    );
  });
}

export function quantile(values, fraction) {
  return Float64Array.from(values).sort()[Math.min(Math.floor(values.length * fraction), values.length - 1)];
}

/** Probes each input in turn, round after round so that drift hits all alike, and gives each one's medians. */
export async function medians(name, inputs, rounds, options) {
  const samples = Object.fromEntries(Object.keys(inputs).map((label) => [label, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [label, input] of Object.entries(inputs)) samples[label].push(await probe(name, input, options));
  }
  const middle = (rows) =>
    Object.fromEntries(
      Object.keys(rows[0]).map((key) => [
        key,
        quantile(
          rows.map((row) => row[key]),
          0.5,
        ),
      ]),
    );
  return Object.fromEntries(Object.entries(samples).map(([label, rows]) => [label, middle(rows)]));
}

export const forLibraries = (names, input) =>
  Object.fromEntries(names.map((library) => [library, { library, ...input }]));

export function figure(value) {
  if (typeof value !== 'number') return value ?? '';
  return value.toLocaleString(
    'en-US',
    Number.isInteger(value) && Math.abs(value) <= 1e6 ? {} : { maximumSignificantDigits: 3 },
  );
}

export function printTable(title, header, rows) {
  const line = (cells) => `| ${cells.map(figure).join(' | ')} |`;
  console.log([`\n## ${title}\n`, line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n'));
}

export const atLeast = (what, value, bound) => ({
  what,
  value,
  target: `at least ${figure(bound)}`,
  isMet: value >= bound,
});
export const atMost = (what, value, bound) => ({
  what,
  value,
  target: `at most ${figure(bound)}`,
  isMet: value <= bound,
});
