import { copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import * as library from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { VirtualClock } from 'tickwright/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { withCode } from '../support/errors.js';
import { runModule, scratchFolder } from '../support/processes.js';
import { outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { HOUR, iso } from '../support/time.js';
import { carryOn, contentsOf, RESTART } from './fixtures/story.mjs';

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);
const expectedOf = (name) => JSON.parse(readFileSync(fixture(`${name}.json`), 'utf8'));

function open(name, { time = RESTART, ...options } = {}) {
  vi.stubEnv('TZ', 'Europe/Paris');
  onTestFinished(() => vi.unstubAllEnvs());
  const path = join(scratchFolder(), 'jobs.db');
  copyFileSync(fixture(`${name}.db`), path);
  const clock = new VirtualClock(time);
  return { path, clock, ...watchedScheduler({ backend: sqlite(path), clock, ...options }) };
}

function formatOf(path) {
  const database = new Database(path, { readonly: true });
  const format = database.pragma('user_version', { simple: true });
  database.close();
  return format;
}

test('format 1 shows all that it showed, whatever the history limit of the process that migrates it', async () => {
  const { scheduler, path } = open('story-1', { historyLimit: 1 });
  const { contents } = expectedOf('story-1');
  // The release ended the retries of a job that was paused meanwhile at its next start. The migration does so itself.
  contents.retryingThenPaused = { state: 'paused', running: false, history: [{ outcome: 'failed', attempts: 1 }] };
  expect(await contentsOf(scheduler)).toMatchObject(contents);
  await scheduler.stop();
  expect(formatOf(path)).toBe(3);
  expect(readdirSync(dirname(path)).filter((name) => !/-(wal|shm)$/.test(name))).toEqual(['jobs.db']);
});

test('the jobs of format 1 carry on as they did under the release that wrote it', async () => {
  const { scheduler, clock } = open('story-1');
  const { sequel } = expectedOf('story-1');
  sequel.retryingThenPaused.outcomes = '';
  expect(await carryOn(library, scheduler, clock, 1)).toEqual(sequel);
});

test.each([2, 3])('format %i shows all that it showed, and its jobs carry on', async (format) => {
  const { scheduler, clock } = open(`story-${format}`);
  const { contents, sequel } = expectedOf(`story-${format}`);
  expect(await contentsOf(scheduler)).toMatchObject(contents);
  expect(await carryOn(library, scheduler, clock, format)).toEqual(sequel);
});

test('format 3 keeps output, stats, and the slot that retry runs again', async () => {
  const { scheduler } = open('story-3');
  const stats = JSON.parse(JSON.stringify(await scheduler.stats({ step: '1d' })));
  expect(stats.filter(({ handler }) => handler !== null)).toMatchObject([
    { handler: 'break', counts: { failed: 1 } },
    { handler: 'remind', counts: { succeeded: 1 } },
  ]);
  expect(await scheduler.history('made:failed')).toMatchObject([{ output: 'It is about to fail.' }]);
  expect(await scheduler.retry('made:failed')).toBe(true);
});

describe('format 2, after three crashes', () => {
  async function startAgain() {
    const opened = open('edges-2', { time: '2027-01-01T03:20Z' });
    const { scheduler, clock, record, runs } = opened;
    scheduler.define('hang', record).define('work', record);
    scheduler.add('asking', record, { calcNextTime: async (_, last) => new Date(+last + 3 * HOUR) });
    await scheduler.start();
    await clock.advance('45m');
    const slotsOf = (name) =>
      runs.filter((run) => run.name === name).map((run) => iso(run.scheduledTime).slice(11, 16));
    return { ...opened, slotsOf };
  }

  test('the run that was made alone and the one that was reserved are each made once', async () => {
    const { scheduler, slotsOf } = await startAgain();
    expect(slotsOf('crashed:a')).toEqual(['00:10']);
    expect(slotsOf('crashed:b')).toEqual(['00:10']);
    expect(await outcomesOf(scheduler, 'crashed:a')).toEqual([...Array(3).fill('interrupted'), 'succeeded']);
    expect(await outcomesOf(scheduler, 'crashed:b')).toEqual([...Array(2).fill('interrupted'), 'succeeded']);
  });

  test('a run that was in flight when its job was removed, or that was cancelled, is not made again', async () => {
    const { scheduler, slotsOf, errors } = await startAgain();
    expect(await scheduler.get('removed')).toBeNull();
    expect(slotsOf('removed')).toEqual([]);
    expect(slotsOf('addedAgain')).toEqual(['04:00']);
    expect(await outcomesOf(scheduler, 'addedAgain')).toEqual(['succeeded']);
    expect(slotsOf('cancelled')).not.toContain('01:00');
    expect((await outcomesOf(scheduler, 'cancelled'))[0]).toBe('cancelled');
    expect(errors.filter(({ code }) => code !== 'ERR_RUN_INTERRUPTED')).toEqual([]);
  });

  test("a limit's line keeps its order, behind the run that had the place", async () => {
    const { runs } = await startAgain();
    const names = runs.map(({ name }) => name).filter((name) => name.startsWith('line:'));
    expect(names).toEqual(['line:holder', 'line:c', 'line:a', 'line:b']);
  });

  test('a policy whose answer was awaited is asked again', async () => {
    const { slotsOf } = await startAgain();
    expect(slotsOf('asking')).toEqual(['03:30']);
  });

  test('a history that had lost entries has the same ones, and still knows that it lost others', async () => {
    const { scheduler } = open('edges-2');
    const slots = (await scheduler.history('shortHistory')).map((entry) => iso(entry.scheduledTime).slice(11, 16));
    expect(slots).toEqual(['03:10', '03:00', '02:50', '02:40', '02:30', '02:20']);
    expect(await scheduler.explain('shortHistory', '2027-01-01T02:10Z')).toMatchObject({ reason: 'forgotten' });
  });
});

describe.each([1, 2])('format %i', (format) => {
  const story = `story-${format}`;
  const lockFile = { 1: '-lock', 2: '-lock-0123456789abcdef' }[format];

  function dump(path) {
    const database = new Database(path);
    const tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
    const contents = ['sqlite_schema', ...tables].map((table) => database.prepare(`SELECT * FROM ${table}`).all());
    database.close();
    return contents;
  }

  // An earlier release refuses a later format when it opens a file, so it could only write to one that it had open.
  test.each([
    ['has the file open', (path) => new Database(path).exec('PRAGMA journal_mode = WAL; SELECT * FROM jobs')],
    ['holds its lock', (path) => new Database(path + lockFile).exec('BEGIN EXCLUSIVE; PRAGMA user_version = 1')],
  ])('is not migrated while a process of the earlier release %s', async (_, hold) => {
    const { scheduler, path } = open(story);
    const old = hold(path);
    const message = new RegExp(`format ${format}.*Stop every process`);
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', message));
    expect(formatOf(path)).toBe(format);
    const waiting = scheduler.get('paused');
    old.close();
    expect(await waiting).toMatchObject({ state: 'paused' });
    expect(formatOf(path)).toBe(3);
    expect(existsSync(path + lockFile), 'the old lock file is left').toBe(false);
  });

  test('is left whole by a migration that fails part of the way, which names the job', async () => {
    const { scheduler, path } = open(story);
    new Database(path).exec("UPDATE jobs SET progress = '{' WHERE name = 'made:due'").close();
    const before = dump(path);
    const message = new RegExp(`left in format ${format}.*made:due`);
    await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', message));
    expect(formatOf(path)).toBe(format);
    expect(dump(path)).toEqual(before);
  });

  test('opens whole after a migration that was killed', async () => {
    const { scheduler, path } = open(story);
    const { code } = await runModule(`
      import Database from 'better-sqlite3';
      import { Scheduler } from 'tickwright';
      import { sqlite } from 'tickwright/sqlite';
      const { exec } = Database.prototype;
      Database.prototype.exec = function (sql) {
        // With so small a cache, the migration's pages are on the disk by the time that it is killed.
        exec.call(this, 'PRAGMA cache_size = 1');
        exec.call(this, sql);
        if (sql.startsWith('DROP TABLE')) process.kill(process.pid, 'SIGKILL');
        return this;
      };
      await new Scheduler({ backend: sqlite(${JSON.stringify(path)}) }).list();`);
    expect(code).toBe('SIGKILL');
    expect(await contentsOf(scheduler)).toEqual(await contentsOf(open(story).scheduler));
  });

  test('is migrated once for schedulers that open it together', async () => {
    const { scheduler, path, clock } = open(story);
    const others = [1, 2].map(() => watchedScheduler({ backend: sqlite(path), clock }).scheduler);
    const histories = await Promise.all([scheduler, ...others].map((each) => each.history('options')));
    for (const history of histories) expect(history).toHaveLength(3);
  });

  test('that was written under a clock a year ahead is planned from now', async () => {
    const { scheduler, clock, record, runs } = open(story, { time: '2026-01-01T04:20Z' });
    await scheduler.add('policy:every', record, library.every('2h')).start();
    await clock.advance('2h');
    expect(runs.map((run) => iso(run.scheduledTime))).toEqual(['2026-01-01T06:00Z']);
  });
});
