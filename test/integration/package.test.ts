// The tarball, installed once, in each of the tools that users load it with. What they run is in fixtures/app.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { BUNDLERS, WEB_BUNDLERS } from '../support/bundlers.js';
import { followGuide } from '../support/guide.js';
import { ENTRY_POINTS, installApp } from '../support/installed.js';
import { ROOT } from '../support/processes.js';
import { startPostgres, startRedis } from '../support/servers.mjs';

/** The programs in fixtures/app/uses, and the peers that each needs. */
const USES = {
  index: [],
  testing: [],
  config: [],
  dashboard: [],
  handlers: [],
  monitoring: [],
  opentelemetry: ['@opentelemetry/api'],
  nestjs: ['@nestjs/core', '@nestjs/common'],
  sqlite: ['better-sqlite3'],
  postgres: ['pg'],
  bullmq: ['bullmq', 'ioredis'],
};

let app;
let redis;
let postgres;

beforeAll(async () => {
  redis = await startRedis({ persistent: false });
  vi.stubEnv('TEST_REDIS_URL', redis.url);
  postgres = await startPostgres();
  vi.stubEnv('TEST_POSTGRES_URL', postgres.url);
  app = await installApp();
});
beforeEach(() => app.keepPeers([]));
afterAll(async () => {
  app?.remove();
  await redis?.destroy();
  await postgres?.destroy();
});

describe('the package', () => {
  const read = (path) => readFileSync(join(app.folder, 'node_modules/tickwright', path), 'utf8');

  test('depends only on what tasks and policies use', () => {
    const names = Object.keys(JSON.parse(read('package.json')).dependencies);
    expect(names).toEqual(['@date-fns/tz', 'async-mutex', 'cron-parser', 'date-fns']);
  });

  test.each(['@hono/node-server', 'commander', 'hono', 'preact', 'prom-client', 'yaml', 'zod'])(
    'carries the licence of %s',
    (name) => {
      const files = readdirSync(join(app.folder, 'node_modules/tickwright/dist'), { recursive: true });
      const code = files.filter((file) => file.endsWith('.js')).map((file) => read(join('dist', file)));
      const licence = readFileSync(join(ROOT, 'node_modules', name, 'LICENSE'), 'utf8');
      const [copyright] = /Copyright (?!License|\[).*/.exec(licence);
      const hasLicence = code.some((text) => text.includes(`/*! ${name} `) && text.includes(copyright));
      expect(hasLicence, `a file of dist holds "${copyright}"`).toBe(true);
    },
  );
});

describe.each(Object.keys(WEB_BUNDLERS))('minified by %s and gzipped', (bundler) => {
  test.each([
    ['TimerTriggerPolicy', 15_000],
    ['every', 18_000],
    ['CalendarTriggerPolicy', 57_000],
    ['cron', 57_000],
  ])('Task with %s takes at most %i bytes', async (policy, limit) => {
    app.write('sized.mjs', `import { Task, ${policy} } from 'tickwright';\nconsole.log(Task, ${policy});`);
    const code = await WEB_BUNDLERS[bundler](join(app.folder, 'sized.mjs'));
    expect(gzipSync(code).length).toBeLessThanOrEqual(limit);
  });
});

describe('Node.js', () => {
  test.each(ENTRY_POINTS)('loads one copy of %s for import and require', async (entry) => {
    app.keepPeers([...USES.opentelemetry, ...USES.nestjs]);
    const program = `import('${entry}').then((imported) => console.log(imported === require('${entry}')))`;
    expect(await app.node('--eval', program)).toBe('true\n');
  });

  test.each([
    ['sqlite', "'a.db'", 'better-sqlite3', []],
    ['postgres', '{ connection: process.env.TEST_POSTGRES_URL }', 'pg', []],
    ['bullmq', '{ connection: process.env.TEST_REDIS_URL }', 'bullmq', []],
    ['bullmq', '{ connection: process.env.TEST_REDIS_URL }', 'ioredis', ['bullmq']],
  ])('tells a user of %s(%s) to install %s', async (layer, argument, missing, peers) => {
    app.keepPeers(peers);
    const backend = `require('tickwright/${layer}').${layer}(${argument})`;
    const program = `new (require('tickwright').Scheduler)({ backend: ${backend} }).start().catch((error) => console.log(error.message))`;
    expect(await app.node('--eval', program)).toContain(`npm install ${missing}`);
  });

  test('takes a reader through the guide', async () => {
    app.keepPeers([...USES.sqlite, ...USES.postgres]);
    await followGuide(app.folder, postgres.url);
  });

  test('runs the command', async () => {
    expect(await app.node('node_modules/.bin/tickwright', 'next', '@daily', '--zone', 'UTC')).toMatch(
      /^At 00:00 every day/,
    );
  });
});

describe('Jest', () => {
  test.each([
    ['real-timers.spec.cjs', {}, Object.values(USES).flat(), Object.keys(USES).length],
    ['fake-timers.spec.cjs', { fakeTimers: { enableGlobally: true } }, USES.sqlite, 6],
    ['typescript.spec.ts', { preset: 'ts-jest' }, USES.sqlite, 3],
    ['nest.spec.ts', { transform: { '^.+\\.ts$': 'ts-jest' } }, USES.nestjs, 6],
  ])('passes %s with the settings %j', async (file, settings, peers, numPassedTests) => {
    app.keepPeers(peers);
    app.write('jest.config.json', JSON.stringify(settings));
    app.write(
      'tsconfig.json',
      JSON.stringify({
        compilerOptions: {
          strict: true,
          module: 'commonjs',
          target: 'es2022',
          types: ['node'],
          experimentalDecorators: true,
          emitDecoratorMetadata: true,
        },
      }),
    );
    const report = await app.node('node_modules/jest/bin/jest.js', '--json', '--cacheDirectory=.cache', file);
    expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests });
  });
});

describe('TypeScript', () => {
  const NODE10 = '--moduleResolution node10 --ignoreDeprecations 6.0';

  // Without `skipLibCheck`, and with the types of neither Node.js nor any peer.
  test.each([`commonjs ${NODE10}`, 'commonjs', 'node16', 'nodenext', 'preserve'])(
    'checks with --module %s',
    async (module) => {
      const everyEntry = ENTRY_POINTS.map((entry, index) => `export * as entry${index} from '${entry}';`).join('\n');
      const program = readFileSync(join(app.folder, 'types.ts'), 'utf8') + everyEntry;
      app.write('required.cts', program);
      // A class is the same type whichever way it was loaded.
      app.write(
        'imported.mts',
        `${program}\nimport { scheduler as required } from './required.cjs';\nrequired satisfies Scheduler;`,
      );
      const flags = `--ignoreConfig --noEmit --strict --skipDefaultLibCheck --target es2022 --module ${module}`.split(
        ' ',
      );
      expect(await app.node('node_modules/typescript/bin/tsc', ...flags, 'required.cts', 'imported.mts')).toBe('');
    },
  );

  test('is given no internal member, and no type of another package', () => {
    const folder = join(app.folder, 'node_modules/tickwright/dist/types');
    const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.d.ts'));
    const leaks = /@internal|(from |import\()['"](?!\.)/;
    expect(files).toContain('index.d.ts');
    expect(files.filter((file) => leaks.test(readFileSync(join(folder, file), 'utf8')))).toEqual([]);
  });
});

describe.each(Object.keys(BUNDLERS))('%s', (bundler) => {
  test.each(Object.entries(USES))('bundles a use of %s with the peers %j, and the bundle runs', async (name, peers) => {
    // No bundler can take in a native addon, and Nest asks for packages that it does not have.
    const external = peers.filter((peer) => /^(better-sqlite3|@nestjs)/.test(peer));
    const [entry, bundle] = [`main-${name}.cjs`, `bundles/${bundler}-${name}/main.js`];
    app.keepPeers(peers);
    app.write(entry, `require('./uses/${name}.cjs')().then(() => console.log('done'));`);
    const warnings = await BUNDLERS[bundler](join(app.folder, entry), join(app.folder, bundle), external);
    expect(warnings).toEqual([]);
    app.keepPeers(external);
    expect(await app.node(bundle)).toBe('done\n');
  });
});
