import { cron } from 'tickwright';
import { expect, test } from 'vitest';
import { fail } from '../support/errors.js';
import { outcomesOf, virtualScheduler } from '../support/schedulers.js';
import { HOUR, START, UTC } from '../support/time.js';
import { untilAborted } from './real-time.js';

const hourly = cron('0 * * * *', UTC);
const SLOT = +new Date(START) + HOUR;

test('a member that stop could not wait for is interrupted, and runs again before the next member', async () => {
  const { scheduler, clock, record, runs } = virtualScheduler();
  const first = (run) => (record(run), runs.length === 1 ? untilAborted(run) : undefined);
  scheduler.group('group', hourly).add('a', first).add('b', record);
  await scheduler.start();
  await clock.advance('61m');
  expect(await scheduler.stop({ timeout: 0 })).toEqual({ interrupted: ['a'] });
  await scheduler.start();
  await clock.advance('1m');
  expect(runs.map(({ name }) => name)).toEqual(['a', 'a', 'b']);
  expect(await outcomesOf(scheduler, 'a')).toEqual(['interrupted', 'succeeded']);
});

test('a backfill of a group leaves out the members that succeeded at that slot', async () => {
  const { scheduler, clock, record, runs } = virtualScheduler();
  const failsOnce = (run) => (record(run), runs.length === 2 && fail(new Error('down')));
  scheduler.group('group', hourly).add('charge', record).add('mail', failsOnce);
  await scheduler.start();
  await clock.advance('61m');
  expect(await scheduler.backfill('group', { from: SLOT, until: SLOT })).toBe(1);
  await clock.advance('1m');
  expect(runs.map(({ name }) => name)).toEqual(['charge', 'mail', 'mail']);
  expect(await outcomesOf(scheduler, 'group')).toEqual(['failed', 'succeeded']);
});

test.each([
  ['its group is cancelled', (scheduler) => scheduler.cancel('group'), 'cancelled', []],
  ['it is paused', (scheduler) => scheduler.pause('b'), 'paused', ['missed']],
])('a member is accounted for if %s before its turn', async (_, edit, reason, outcomes) => {
  const { scheduler, clock, record } = virtualScheduler();
  const slow = () => clock.sleep('5m');
  scheduler.group('group', hourly).add('a', slow).add('b', record);
  await scheduler.start();
  await clock.advance('61m');
  expect(await scheduler.explain('b', SLOT)).toMatchObject({
    reason: 'pending',
    message: expect.stringMatching(/group/),
  });
  await edit(scheduler);
  await clock.advance('10m');
  expect([(await scheduler.explain('b', SLOT)).reason, await outcomesOf(scheduler, 'b')]).toEqual([reason, outcomes]);
});
