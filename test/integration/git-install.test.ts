import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { succeed } from '../support/installed.js';
import { ROOT, scratchFolder } from '../support/processes.js';

test('installed from a git URL, it builds itself and runs', { timeout: 900_000 }, async () => {
  const repository = scratchFolder();
  const files = await succeed(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0')) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  await succeed(repository, 'git', 'init');
  await succeed(repository, 'git', 'add', '.');
  await succeed(repository, 'git', ...author, 'commit', '-m', 'Snapshot');

  const app = scratchFolder({ 'package.json': '{}' });
  await succeed(app, 'npm', 'install', '--engine-strict', `git+${pathToFileURL(repository)}`);
  const program = `const { describe, cron } = require('tickwright'); describe(cron('@daily'))`;
  expect(await succeed(app, process.execPath, '--print', program)).toMatch(/^At 00:00 every day/);
  expect(existsSync(join(app, 'node_modules/tickwright/dist/index.d.ts'))).toBe(true);
});
