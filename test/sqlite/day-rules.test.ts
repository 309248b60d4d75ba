// The fixture was written before cron text needed a `dayRule`. Its scheduler ran from 00:30 on 1 January 2027 for a day.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { at, between, cron, except, union } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { VirtualClock } from 'tickwright/testing';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/processes.js';
import { watchedScheduler } from '../support/schedulers.js';
import { iso } from '../support/time.js';

const OR = { timeZone: 'UTC', dayRule: 'or' };
const firstWeekOrMonday = cron('0 0 0 1-7 * MON', OR);
const nested = between(except(union(cron('0 20 */2 * 1-5', { ...OR, dialect: 'unix' })), at('2030-01-01T00:00Z')), {
  until: '2031-01-01T00:00Z',
});

function openFixture() {
  const path = join(scratchFolder(), 'jobs.db');
  copyFileSync(new URL('fixtures/no-day-rules.db', import.meta.url), path);
  const clock = new VirtualClock('2027-01-03T21:00Z');
  return { clock, ...watchedScheduler({ backend: sqlite(path), clock }) };
}

test('stored cron text with no dayRule reads as "or", at any depth', async () => {
  const { jobs } = await openFixture().scheduler.list();
  expect(Object.fromEntries(jobs.map(({ name, policy }) => [name, policy]))).toEqual({
    spring: firstWeekOrMonday.toJSON(),
    nested: nested.toJSON(),
    created: { cron: '0 0 6 3 * TUE', ...OR },
    edited: { cron: '0 0 12 3 * TUE', ...OR },
  });
});

test("code that now says dayRule 'or' keeps each job's place: its missed slot, its count and its edit", async () => {
  const { scheduler, clock, record, runs, errors } = openFixture();
  scheduler.define('remind', record).add('spring', record, firstWeekOrMonday, { maxCount: 4 });
  await scheduler.add('nested', record, nested).add('edited', record, firstWeekOrMonday).start();
  await clock.advance('3d');
  const slotsOf = (job) => runs.filter(({ name }) => name === job).map((run) => iso(run.scheduledTime).slice(8, 13));
  expect(slotsOf('spring')).toEqual(['03T00', '04T00', '05T00']);
  expect(slotsOf('nested')).toEqual(['03T20', '04T20', '05T20', '06T20']);
  expect(slotsOf('created')).toEqual(['03T06', '05T06']);
  expect(slotsOf('edited')).toEqual(['03T12', '05T12']);
  expect(errors).toEqual([]);
});

test("code that now says dayRule 'and' is a change of policy, after the slot that was already due", async () => {
  const { scheduler, clock, record, runs } = openFixture();
  await scheduler.add('spring', record, cron('0 0 0 1-7 * MON', { ...OR, dayRule: 'and' })).start();
  await clock.advance('30d');
  expect(runs.map((run) => iso(run.scheduledTime))).toEqual([
    '2027-01-03T00:00Z',
    '2027-01-04T00:00Z',
    '2027-02-01T00:00Z',
  ]);
});
