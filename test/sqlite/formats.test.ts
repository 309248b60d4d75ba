import { copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import * as library from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { VirtualClock } from 'tickwright/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withCode } from '../support/errors.js';
import { scratchFolder } from '../support/processes.js';
import { watchedScheduler } from '../support/schedulers.js';
import { carryOn, contentsOf, RESTART } from './fixtures/story.mjs';

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);
const expectedOf = (name) => JSON.parse(readFileSync(fixture(`${name}.json`), 'utf8'));

function open(name, options) {
  vi.stubEnv('TZ', 'Europe/Paris');
  onTestFinished(() => vi.unstubAllEnvs());
  const path = join(scratchFolder(), 'jobs.db');
  copyFileSync(fixture(`${name}.db`), path);
  const clock = new VirtualClock(RESTART);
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
  expect([formatOf(path), readdirSync(dirname(path)).filter((name) => !/-(wal|shm)$/.test(name))]).toEqual([
    2,
    ['jobs.db'],
  ]);
});

test('the jobs of format 1 carry on as they did under the release that wrote it', async () => {
  const { scheduler, clock } = open('story-1');
  const { sequel } = expectedOf('story-1');
  sequel.retryingThenPaused.outcomes = '';
  expect(await carryOn(library, scheduler, clock, 1)).toEqual(sequel);
});

test.each([
  ['has the file open', (path) => new Database(path).exec('PRAGMA journal_mode = WAL; SELECT * FROM jobs')],
  ['holds its lock', (path) => new Database(`${path}-lock`).exec('BEGIN EXCLUSIVE; PRAGMA user_version = 1')],
])('format 1 is not migrated while a process of the earlier release %s', async (_, hold) => {
  const { scheduler, path } = open('story-1');
  const old = hold(path);
  await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', /format 1.*Stop every process/));
  expect(formatOf(path)).toBe(1);
  const waiting = scheduler.get('paused');
  old.close();
  expect([(await waiting).state, formatOf(path), existsSync(`${path}-lock`)]).toEqual(['paused', 2, false]);
});

test('a migration that fails part of the way names the job, and leaves format 1 whole', async () => {
  const { scheduler, path } = open('story-1');
  const dump = (database) =>
    ['sqlite_schema', 'jobs', 'history'].map((table) => database.prepare(`SELECT * FROM ${table}`).all());
  const before = new Database(path).exec("UPDATE jobs SET progress = '{' WHERE name = 'made:due'");
  const rows = dump(before);
  before.close();
  await expect(scheduler.start()).rejects.toEqual(withCode('ERR_STORAGE', /left in format 1.*made:due/));
  const after = new Database(path);
  expect([formatOf(path), dump(after)]).toEqual([1, rows]);
  after.close();
});

test('schedulers that open format 1 together all get it, migrated once', async () => {
  const { scheduler, path, clock } = open('story-1');
  const others = [1, 2].map(() => watchedScheduler({ backend: sqlite(path), clock }).scheduler);
  const histories = await Promise.all([scheduler, ...others].map((each) => each.history('options')));
  expect(histories.map(({ length }) => length)).toEqual([3, 3, 3]);
});

test('format 2 is read as it was written, and its jobs carry on', async () => {
  const { scheduler, clock } = open('story-2');
  const { contents, sequel } = expectedOf('story-2');
  expect(await contentsOf(scheduler)).toMatchObject(contents);
  expect(await carryOn(library, scheduler, clock, 2)).toEqual(sequel);
});
