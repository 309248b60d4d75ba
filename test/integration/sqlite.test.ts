import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { sqlite } from 'tickwright/sqlite';
import { expect, test } from 'vitest';
import { crashTest } from '../support/fleet.js';
import { eventually, execute, launch, runModule, scratchFolder } from '../support/processes.js';
import { watchedScheduler } from '../support/schedulers.js';

// For a long run: KILLS=1000 npx vitest run --project integration sqlite -t kills
const KILLS = Number(process.env.KILLS ?? 30);

test(
  `${KILLS} random kills over three processes leave every slot accounted for`,
  { timeout: KILLS * 6000 },
  async () => {
    const store = { sqlite: join(scratchFolder(), 'jobs.db') };
    const limited = { policy: { every: '100ms' }, takes: 30, limit: { key: 'one' } };
    const reader = watchedScheduler({ backend: sqlite(store.sqlite) }).scheduler;
    const history = await crashTest(store, reader, KILLS, 2, { limitedA: limited, limitedB: limited });
    const counts = {};
    for (const { outcome } of history) counts[outcome] = (counts[outcome] ?? 0) + 1;
    console.log(`History after ${KILLS} kills:`, counts);
    expect(counts.interrupted).toBeGreaterThan(KILLS / 10);
  },
);

test('500 jobs with 900 kB of data fall due in a process with a 300 MB heap, and run', async () => {
  const path = join(scratchFolder(), 'jobs.db');
  const { scheduler } = watchedScheduler({ backend: sqlite(path) });
  const job = { handler: 'work', policy: { timer: { firstDelay: 0, interval: '1h' } }, maxCount: 1 };
  const data = 'x'.repeat(900_000);
  await scheduler.createMany(Array.from({ length: 500 }, (_, index) => ({ ...job, name: `job-${index}`, data })));
  const source = `
    import { Scheduler } from 'tickwright';
    import { sqlite } from 'tickwright/sqlite';
    const scheduler = new Scheduler({ backend: sqlite(${JSON.stringify(path)}) });
    const names = new Set();
    scheduler.define('work', ({ name, data }) => {
      if (data.length === 900_000) names.add(name);
      if (names.size === 500) void scheduler.stop().then(() => console.log('All ran.'));
    });
    await scheduler.start();`;
  expect(await runModule(source, ['--max-old-space-size=300'])).toEqual({ code: 0, stdout: 'All ran.\n', stderr: '' });
});

function launchJob(folder) {
  const source = `
    import Database from 'better-sqlite3';
    import { every, Scheduler } from 'tickwright';
    import { sqlite } from 'tickwright/sqlite';
    new Database(':memory:');
    // Root may write to any file.
    if (process.getuid() === 0) process.setuid('nobody');
    const scheduler = new Scheduler({ backend: sqlite(${JSON.stringify(join(folder, 'jobs.db'))}) });
    scheduler.on('error', (error) => console.log(error.code, error.cause?.code));
    await scheduler.add('job', () => console.log('ran'), every('30ms')).start();`;
  chmodSync(folder, 0o777);
  return launch(['--input-type=module', '--eval', source]);
}

const prints = (process, pattern) => eventually(() => expect(process.stdout + process.stderr).toMatch(pattern));

test('a database that cannot grow is reported, and runs resume when it can', async () => {
  const process = launchJob(scratchFolder());
  async function limitFileSize(limit) {
    const asOwner = globalThis.process.getuid() === 0 ? { uid: 65534, gid: 0 } : {};
    expect(
      await execute('prlimit', ['--pid', `${process.child.pid}`, `--fsize=${limit}:`], { cwd: '/', ...asOwner }),
    ).toMatchObject({ code: 0 });
  }
  await prints(process, /ran/);
  await limitFileSize(1);
  await prints(process, /ERR_STORAGE SQLITE_(IOERR|FULL)/);
  await limitFileSize('unlimited');
  await prints(process, /ERR_STORAGE[^]*(ran\n){3}/);
});

test('a read-only database is reported, and runs resume when it is writable', async () => {
  const folder = scratchFolder();
  const chmodAll = (mode) => readdirSync(folder).forEach((name) => chmodSync(join(folder, name), mode));
  const first = launchJob(folder);
  await prints(first, /ran/);
  await first.kill();
  chmodAll(0o444);
  const second = launchJob(folder);
  await prints(second, /^ERR_STORAGE SQLITE_READONLY/);
  chmodAll(0o644);
  await prints(second, /(ran\n){3}/);
});
