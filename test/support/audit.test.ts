import { expect, test } from 'vitest';
import { auditSlots, expectEverySlotAccountedFor, overlapsIn } from './audit.js';

const entry = (outcome, error) => (slot) => ({ outcome, scheduledTime: new Date(slot), error });
const ran = entry('succeeded', null);
const crashed = entry('interrupted', {
  message: 'The process running it ended, or lost its lease, before the run did.',
});
const stopped = entry('interrupted', { message: 'The run was aborted: the scheduler was stopped.' });
const missed = (from, until) => ({ ...entry('missed', null)(from), until: new Date(until) });
const audit = (oldestFirst, slots, period) =>
  auditSlots(
    oldestFirst.toReversed(),
    slots.map((slot) => ({ slot })),
    10,
    period,
  );

test.each([
  ['runs and a stretch of missed slots', [ran(0), missed(10, 30), ran(40)], [0, 40]],
  ['a rerun after each of two crashes', [crashed(0), crashed(0), ran(0)], [0, 0, 0]],
  ['a crash before the handler was called', [crashed(0), ran(0)], [0]],
  ['a run given up at its eighth crash', [...Array(8).fill(crashed(0)), ran(10)], [0, 0, 0, 10]],
  ['any number of stops', [stopped(0), crashed(0), stopped(0), crashed(0), stopped(0), ran(0)], [0, 0, 0, 0, 0, 0]],
])('the audit passes %s', (_, history, starts) => {
  expect(audit(history, starts)).toEqual([]);
});

test.each([
  ['no history and no run', [], [], [null, 'nothing happened']],
  ['an empty history with a doubled run', [], [0, 0], [0, 'run with no record']],
  ['a run after the last on record', [ran(0)], [0, 10], [10, 'run with no record']],
  ['a doubled run', [ran(0)], [0, 0], [0, 'doubled']],
  ['more reruns than crashes', [crashed(0), ran(0)], [0, 0, 0], [0, 'doubled']],
  ['a lost slot', [ran(0), ran(20)], [0, 20], [10, 'lost']],
  ['a slot that succeeded twice', [ran(0), ran(0)], [0, 0], [0, 'recorded twice']],
  ['stretches that overlap', [missed(0, 10), missed(10, 20)], [], [10, 'recorded twice']],
  ['a missed slot that ran', [missed(0, 20)], [10], [10, 'run and also missed']],
  ['a success with no run', [ran(0)], [], [0, 'succeeded with no run']],
  ['a run that was not rerun', [crashed(0), crashed(0), ran(10)], [0, 0, 10], [0, 'given up too soon']],
  ['stops counted as crashes', [stopped(0), stopped(0), stopped(0)], [0, 0, 0], [0, 'given up too soon']],
  ['a rerun after an eighth crash', [...Array(8).fill(crashed(0)), ran(0)], [0], [0, 'not given up']],
  ['a failure', [entry('failed', { message: '' })(0)], [0], [0, 'failed']],
  ['a run between two slots', [ran(0), ran(5), ran(10)], [0, 5, 10], [5, 'not a slot']],
])('the audit finds %s', (_, history, starts, fault) => {
  expect(audit(history, starts)).toEqual([fault]);
});

test('the audit finds an early run, and slots lost at either end of the period', () => {
  expect(() => expectEverySlotAccountedFor([ran(0)], [{ slot: 0, early: true }], 10)).toThrow(/early/);
  expect(audit([ran(20)], [20], { from: 5, until: 35 })).toEqual([
    [10, 'lost'],
    [30, 'lost'],
  ]);
});

test('an overlap is found, and a start whose process died is not taken for one', () => {
  const line = (event, name, pid) => ({ event, name, id: name, pid });
  expect(overlapsIn([line('start', 'a', 1), line('start', 'a', 2), line('end', 'a', 2)])).toEqual([]);
  expect(overlapsIn([line('start', 'a', 1), line('start', 'a', 2), line('end', 'a', 1)])).toHaveLength(1);
  const twoJobs = [line('start', 'a', 1), line('start', 'b', 1), line('end', 'a', 1)];
  expect([overlapsIn(twoJobs), overlapsIn(twoJobs, () => 'one limit')]).toEqual([[], [twoJobs[2]]]);
});
