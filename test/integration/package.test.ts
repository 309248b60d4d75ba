import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { execute, ROOT, scratchFolder } from '../support/processes.js';

const PROGRAM = `new Task((task) => console.log('run ' + task.triggerCount), new TimerTriggerPolicy('5ms'), 2).startup();`;
const TYPED_PROGRAM = `
  import { cron, Task } from 'tickwright';
  export { bullmq } from 'tickwright/bullmq';
  export { loadScheduler } from 'tickwright/config';
  export { serveDashboard } from 'tickwright/dashboard';
  export { sqlite } from 'tickwright/sqlite';
  import { VirtualClock } from 'tickwright/testing';
  const task = new Task<{ name: string }, number>((task, run) => run.data.toFixed(), cron('@daily'), { data: 1, clock: new VirtualClock() });
  export const name: string | undefined = task.set('name', 'a').get('name');
  // @ts-expect-error: a name is a string
  task.set('name', 1);`;

async function succeed(cwd, command, ...args) {
  const { code, stdout, stderr } = await execute(command, args, { cwd });
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

const sources = {
  async 'npm pack'(folder) {
    const output = await succeed(ROOT, 'npm', 'pack', '--silent', '--pack-destination', folder);
    return join(folder, output.trim().split('\n').at(-1));
  },
  async 'a git URL'(folder) {
    const repository = join(folder, 'repository');
    const files = await succeed(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
    for (const file of files.split('\0')) {
      if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
    }
    await succeed(repository, 'git', 'init');
    await succeed(repository, 'git', 'add', '.');
    await succeed(
      repository,
      'git',
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      'commit',
      '-m',
      'Snapshot',
    );
    return `git+${pathToFileURL(repository)}`;
  },
};

test.each(Object.keys(sources))('installed from %s, it runs and type-checks', { timeout: 900_000 }, async (source) => {
  const folder = scratchFolder();
  const app = join(folder, 'app');
  mkdirSync(app);
  const write = (name, text) => writeFileSync(join(app, name), text);
  write('package.json', '{}');
  await succeed(app, 'npm', 'install', '--engine-strict', await sources[source](folder));

  write('import.mjs', `import { Task, TimerTriggerPolicy } from 'tickwright';${PROGRAM}`);
  write('require.cjs', `const { Task, TimerTriggerPolicy } = require('tickwright');${PROGRAM}`);
  for (const file of ['import.mjs', 'require.cjs'])
    expect(await succeed(app, process.execPath, file)).toBe('run 1\nrun 2\n');

  const hint = (layer, argument) => `require('tickwright/${layer}').${layer}(${argument})`;
  for (const [backend, peer] of [
    [hint('sqlite', "'a.db'"), 'better-sqlite3'],
    [hint('bullmq', "{ connection: 'redis://127.0.0.1:1' }"), 'bullmq'],
  ]) {
    const source = `new (require('tickwright').Scheduler)({ backend: ${backend} }).start().catch((error) => console.log(error.message))`;
    expect(await succeed(app, process.execPath, '-e', source)).toContain(`npm install ${peer}`);
  }
  expect(await succeed(app, join(app, 'node_modules/.bin/tickwright'), 'next', '@daily', '--zone', 'UTC')).toMatch(
    /^At 00:00 every day/,
  );

  write('typed.mts', TYPED_PROGRAM);
  write('typed.cts', TYPED_PROGRAM);
  const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), '--noEmit', '--strict', '--target', 'es2022'];
  await succeed(app, process.execPath, ...tsc, '--module', 'nodenext', 'typed.mts', 'typed.cts');
  await succeed(app, process.execPath, ...tsc, '--module', 'esnext', '--moduleResolution', 'bundler', 'typed.mts');
});
