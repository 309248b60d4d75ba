// Each library is installed alone in an empty project, and a program that uses it is bundled from there.
import { execFileSync } from 'node:child_process';
import { lstatSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { atMost, printTable } from '../harness.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** For each library, the imports that it takes to run a callback on a schedule. */
const PROGRAMS = {
  tickwright: {
    'tickwright, with a timer': "export { Task, TimerTriggerPolicy } from 'tickwright';",
    'tickwright, with every': "export { Task, every } from 'tickwright';",
    'tickwright, with cron': "export { Task, cron } from 'tickwright';",
    'tickwright, with rrule': "export { Task, rrule } from 'tickwright';",
  },
  'cron-schedule': {
    'cron-schedule': `export { parseCronExpression } from 'cron-schedule';
      export { TimerBasedCronScheduler } from 'cron-schedule/schedulers/timer-based.js';`,
  },
  croner: { croner: "export { Cron } from 'croner';" },
  'node-cron': { 'node-cron': "export { schedule } from 'node-cron';" },
  cron: { cron: "export { CronJob } from 'cron';" },
};

const npm = (cwd, ...args) => execFileSync('npm', [...args, '--silent'], { cwd, encoding: 'utf8' });
const kilobytes = (bytes) => Number((bytes / 1000).toPrecision(3));

function install(library, folder) {
  writeFileSync(join(folder, 'package.json'), '{}');
  if (library === 'tickwright') {
    const tarball = npm(ROOT, 'pack', '--pack-destination', folder).trim().split('\n').at(-1);
    npm(folder, 'install', join(folder, tarball));
  } else {
    const { version } = JSON.parse(readFileSync(join(ROOT, 'node_modules', library, 'package.json'), 'utf8'));
    npm(folder, 'install', `${library}@${version}`);
  }
}

function bytesIn(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((path) => lstatSync(join(folder, path)));
  return entries.filter((entry) => entry.isFile()).reduce((sum, { size }) => sum + size, 0);
}

async function bundle(contents, folder) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: folder },
    bundle: true,
    minify: true,
    format: 'esm',
    // Two of the peers import modules of Node.js.
    external: ['node:*', ...builtinModules],
    write: false,
  });
  return outputFiles[0].contents;
}

export default async function () {
  const bundles = [];
  const installs = [];
  for (const [library, programs] of Object.entries(PROGRAMS)) {
    const folder = mkdtempSync(join(tmpdir(), 'tickwright-size-'));
    try {
      install(library, folder);
      const packages = join(folder, 'node_modules');
      installs.push([library, kilobytes(bytesIn(packages)), kilobytes(bytesIn(join(packages, library)))]);
      for (const [label, program] of Object.entries(programs)) {
        const code = await bundle(program, folder);
        bundles.push({ label, minified: kilobytes(code.length), gzipped: kilobytes(gzipSync(code).length) });
      }
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
  printTable('Bundles', ['', 'minified, kB', 'gzipped, kB'], bundles.map(Object.values));
  printTable('Installs', ['', 'with dependencies, kB', 'the package alone, kB'], installs);
  const gzipped = (wanted) => bundles.find(({ label }) => label === wanted).gzipped;
  return [
    atMost('gzipped kB of a task with a timer', gzipped('tickwright, with a timer'), 15),
    atMost('gzipped kB of a task with cron', gzipped('tickwright, with cron'), 57),
  ];
}
