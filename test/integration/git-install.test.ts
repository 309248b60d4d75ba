import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { followGuide } from '../support/guide.js';
import { succeed } from '../support/installed.js';
import { ROOT, scratchFolder } from '../support/processes.js';
import { startPostgres } from '../support/servers.mjs';

test(
  'installed from a git URL, it builds itself and takes a reader through the guide',
  { timeout: 900_000 },
  async () => {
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
    // One of these would have to be compiled again, which takes minutes.
    for (const peer of ['better-sqlite3', 'pg'])
      symlinkSync(join(ROOT, 'node_modules', peer), join(app, 'node_modules', peer));
    const postgres = await startPostgres();
    await followGuide(app, postgres.url).finally(() => postgres.destroy());
    expect(existsSync(join(app, 'node_modules/tickwright/dist/index.d.ts'))).toBe(true);
  },
);
