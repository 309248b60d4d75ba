// The tarball, installed beside releases of its optional peers that the project itself does not use.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BUNDLERS } from '../support/bundlers.js';
import { succeed } from '../support/installed.js';
import { ROOT } from '../support/processes.js';

const TOOLS = ['jest', '@jest/globals', 'ts-jest', 'typescript', '@types/node'];
const JEST = ['node_modules/jest/bin/jest.js', '--json', '--cacheDirectory=.cache'];
const NODE_MAJOR = Number.parseInt(process.versions.node, 10);

let home;
let tarball;

beforeAll(async () => {
  home = mkdtempSync(join(tmpdir(), 'tickwright-'));
  const packed = await succeed(ROOT, 'npm', 'pack', '--silent', '--pack-destination', home);
  tarball = join(home, packed.trim().split('\n').at(-1));
});
afterAll(() => rmSync(home, { recursive: true }));

/** An application that already has these packages, and then installs Tickwright with no flag that forgives a conflict. */
async function installBeside(...packages) {
  const folder = mkdtempSync(join(home, 'app-'));
  const write = (name, text) => writeFileSync(join(folder, name), text);
  cpSync(join(ROOT, 'test/integration/fixtures/app'), folder, { recursive: true });
  write('package.json', '{}');
  // No addon is compiled, since each of those releases is refused before it is loaded.
  await succeed(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--ignore-scripts', ...packages);
  await succeed(folder, 'npm', 'install', '--prefer-offline', '--no-audit', tarball);
  for (const name of TOOLS) {
    const link = join(folder, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    rmSync(link, { recursive: true, force: true });
    symlinkSync(join(ROOT, 'node_modules', name), link);
  }
  return {
    folder,
    write,
    node: (...args) => succeed(folder, process.execPath, ...args),
    versionOf: (name) => JSON.parse(readFileSync(join(folder, 'node_modules', name, 'package.json'), 'utf8')).version,
  };
}

/** The ways to run a program of fixtures/app/refused. Each gives the code and the message of its error. */
const LOADERS = {
  async 'Node.js'(app, name) {
    return JSON.parse(await app.node('--eval', printRefusal(name)));
  },
  async Jest(app, name) {
    const save = `(error) => require('node:fs').writeFileSync('${name}.json', JSON.stringify(error))`;
    app.write(`${name}.spec.cjs`, `test('${name}', () => ${refusalOf(name)}.then(${save}));`);
    await app.node(...JEST, '--config={}', `${name}.spec.cjs`);
    return JSON.parse(readFileSync(join(app.folder, `${name}.json`), 'utf8'));
  },
  esbuild: (app, name) => runBundled('esbuild', app, name),
  webpack: (app, name) => runBundled('webpack', app, name),
};

const refusalOf = (name) =>
  `require('./refused/${name}.cjs')().then(() => 'It was not refused.', ({ code, message }) => ({ code, message }))`;
const printRefusal = (name) => `${refusalOf(name)}.then((error) => console.log(JSON.stringify(error)));`;

async function runBundled(bundler, app, name) {
  const external = ['better-sqlite3', '@nestjs/core', '@nestjs/common'];
  // A bundle with no external package runs where there are no packages to find.
  const bundle = join(/sqlite|nestjs/.test(name) ? app.folder : home, `bundles/${bundler}-${name}/main.js`);
  app.write('main.cjs', printRefusal(name));
  expect(await BUNDLERS[bundler](join(app.folder, 'main.cjs'), bundle, external)).toEqual([]);
  return JSON.parse(await app.node(bundle));
}

const refusal = (message) => ({ code: 'ERR_MISSING_DEPENDENCY', message });

describe('beside BullMQ 5, NestJS 12 and better-sqlite3 13', () => {
  let app;

  beforeAll(async () => {
    const nest = ['core', 'common', 'testing', 'platform-express'].map((name) => `@nestjs/${name}@12`);
    app = await installBeside('bullmq@5', 'better-sqlite3@13', ...nest);
  });

  test('a Task runs', async () => {
    const program = `
      import { Task, TimerTriggerPolicy } from 'tickwright';
      new Task(() => console.log('ran'), new TimerTriggerPolicy(0, 1), 2).startup();`;
    expect(await app.node('--input-type=module', '--eval', program)).toBe('ran\nran\n');
  });

  test.each(Object.keys(LOADERS))('tickwright/bullmq refuses BullMQ 5 with %s', async (loader) => {
    const found = app.versionOf('bullmq');
    expect(await LOADERS[loader](app, 'bullmq')).toEqual(
      refusal(`tickwright/bullmq needs bullmq 6.9 to 6.x, but found ${found}. Run: npm install bullmq@6`),
    );
  });

  test.runIf(NODE_MAJOR < 22).each(Object.keys(LOADERS))(
    'tickwright/sqlite refuses better-sqlite3 13, which would crash this Node.js, with %s',
    async (loader) => {
      const needs = `tickwright/sqlite on Node.js ${NODE_MAJOR} needs better-sqlite3 12.8 to 12.x`;
      expect(await LOADERS[loader](app, 'sqlite')).toEqual(
        refusal(`${needs}, but found ${app.versionOf('better-sqlite3')}. Run: npm install better-sqlite3@12`),
      );
    },
  );

  test('an application from NestFactory starts its scheduler', async () => {
    const program = `require('./uses/nestjs.cjs')().then(() => console.log('done'))`;
    expect(await app.node('--eval', program)).toBe('done\n');
  });

  test('NestJS 12 passes the tests that NestJS 11 does', async () => {
    // NestJS 12 is made of ES modules, which Jest loads only with these settings.
    const compilerOptions = {
      strict: true,
      module: 'esnext',
      moduleResolution: 'bundler',
      target: 'es2022',
      types: ['node'],
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
    };
    const settings = { extensionsToTreatAsEsm: ['.ts'], transform: { '^.+\\.ts$': ['ts-jest', { useESM: true }] } };
    app.write('tsconfig.json', JSON.stringify({ compilerOptions }));
    app.write('jest.config.json', JSON.stringify(settings));
    const report = await app.node('--experimental-vm-modules', ...JEST, 'nest.spec.ts');
    expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 6 });
  });
});

describe('beside releases that are too old', () => {
  let app;

  beforeAll(async () => {
    const nest = ['@nestjs/core@10', '@nestjs/common@10'];
    app = await installBeside('better-sqlite3@12.6', 'pg@8.8', '@opentelemetry/api@1.6', ...nest);
  });

  test.each([
    ['sqlite', 'better-sqlite3', '12.8 to'],
    ['postgres', 'pg', '8.9 or later'],
    ['nestjs', '@nestjs/core', '11.0 to 12.x'],
    ['opentelemetry', '@opentelemetry/api', '1.7 to 1.x'],
  ])('tickwright/%s refuses %s', async (name, peer, range) => {
    const error = await LOADERS['Node.js'](app, name);
    expect(error).toEqual(refusal(expect.stringContaining(`needs ${peer} ${range}`)));
    expect(error.message).toContain(`found ${app.versionOf(peer)}.`);
  });
});

describe('beside other old releases', () => {
  let app;

  beforeAll(async () => {
    app = await installBeside('@opentelemetry/api@1.2', 'ioredis@4');
    // BullMQ 6 keeps npm from installing ioredis 4, but other package managers only warn.
    symlinkSync(join(ROOT, 'node_modules/bullmq'), join(app.folder, 'node_modules/bullmq'));
  });

  test('tickwright/bullmq refuses ioredis 4', async () => {
    const message = `needs ioredis 5.0 or later, but found ${app.versionOf('ioredis')}.`;
    expect(await LOADERS['Node.js'](app, 'bullmq')).toEqual(refusal(expect.stringContaining(message)));
  });

  test('tickwright/opentelemetry loads, and refuses an API that has no metrics', async () => {
    const program = `import('tickwright/opentelemetry').then(({ init }) => init()).catch((error) => console.log(error.message))`;
    expect(await app.node('--eval', program)).toContain(
      'needs @opentelemetry/api 1.7 to 1.x, but found a release before 1.3.',
    );
  });
});
