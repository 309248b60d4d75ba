// An application with the packed library installed in it, as a user would have.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { expect } from 'vitest';
import { execute, ROOT } from './processes.js';

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

export const ENTRY_POINTS = Object.keys(manifest.exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => posix.join('tickwright', path));

// Peers are installed and not linked, or they would find each other among the project's own packages.
const INSTALLED_PEERS = ['bullmq', 'ioredis', 'pg', '@opentelemetry/api', '@nestjs/core', '@nestjs/common'];
const NEST_PARTS = ['@nestjs/testing', '@nestjs/platform-express'];
// This one may have to be compiled, which takes minutes.
const LINKED_PEERS = ['better-sqlite3'];
const TOOLS = ['jest', '@jest/globals', 'ts-jest', 'typescript', '@types/node'];

export async function succeed(cwd, command, ...args) {
  const { code, stdout, stderr } = await execute(command, args, { cwd });
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

export async function installApp({ withPeers = true } = {}) {
  const home = mkdtempSync(join(tmpdir(), 'tickwright-'));
  const [folder, shelf] = [join(home, 'app'), join(home, 'shelf')];
  const installed = (name) => join(folder, 'node_modules', name);
  const write = (name, text) => writeFileSync(join(folder, name), text);
  cpSync(join(ROOT, 'test/integration/fixtures/app'), folder, { recursive: true });
  mkdirSync(shelf);
  write('package.json', '{}');

  const packed = await succeed(ROOT, 'npm', 'pack', '--silent', '--pack-destination', home);
  const names = withPeers ? [...INSTALLED_PEERS, ...NEST_PARTS] : [];
  const peers = names.map((name) => `${name}@${manifest.devDependencies[name]}`);
  const flags = ['--engine-strict', '--prefer-offline', '--no-audit'];
  await succeed(folder, 'npm', 'install', ...flags, join(home, packed.trim().split('\n').at(-1)), ...peers);
  for (const name of [...LINKED_PEERS, ...TOOLS]) {
    mkdirSync(dirname(installed(name)), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), installed(name));
  }

  return {
    folder,
    write,
    node: (...args) => succeed(folder, process.execPath, ...args),
    /** Leaves these peers installed, and no others. */
    keepPeers(wanted) {
      for (const name of [...INSTALLED_PEERS, ...LINKED_PEERS]) {
        const places = [installed(name), join(shelf, encodeURIComponent(name))];
        const [to, from] = wanted.includes(name) ? places : places.reverse();
        if (existsSync(from)) renameSync(from, to);
      }
    },
    remove: () => rmSync(home, { recursive: true }),
  };
}
