import fc from 'fast-check';
import { VirtualClock } from 'tickwright/testing';
import { expect, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { sinceStart, START } from '../support/time.js';

test('timers that are not cleared fire in order of time, then of setting', async () => {
  const property = fc.asyncProperty(
    // Timers that are set in a row for one time are kept in another way, so those must be common.
    fc.array(fc.tuple(fc.oneof(fc.nat(20), fc.constant(7)), fc.boolean()), { maxLength: 60, size: 'max' }),
    async (timers) => {
      const clock = new VirtualClock(START);
      const fired = [];
      const handles = timers.map(([delay], index) =>
        clock.setTimeout(() => fired.push([sinceStart(clock.now()), index]), delay),
      );
      timers.forEach(([, isCleared], index) => isCleared && clock.clearTimeout(handles[index]));
      await clock.advance(20);
      expect(fired).toEqual(
        timers.flatMap(([delay, isCleared], index) => (isCleared ? [] : [[delay, index]])).sort((a, b) => a[0] - b[0]),
      );
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('async work settles between timers', async () => {
  const clock = new VirtualClock(START);
  const log = [];
  clock.sleep('1s').then(async () => {
    for (let turn = 0; turn < 100; turn++) await new Promise(process.nextTick);
    await clock.sleep('1s');
    log.push(sinceStart(clock.now()));
  });
  clock.setTimeout(() => log.push('last'), 3000);
  await clock.advance('3s');
  expect(log).toEqual([2000, 'last']);
});

test('a jump moves the wall clock and no timer', async () => {
  const clock = new VirtualClock('2027-01-01T00:00Z');
  const wokenAt = clock.sleep('10s').then(() => sinceStart(clock.now()));
  clock.jump(60_000);
  await clock.advance('5s');
  clock.jump(-100_000);
  await clock.advance('5s');
  expect(await wokenAt).toBe(-30_000);
});

test("a timer's throw rejects the advance, and two advances at once are refused", async () => {
  const clock = new VirtualClock();
  clock.setTimeout(() => fail(), 5);
  const first = expect(clock.advance(10)).rejects.toThrow('boom');
  await expect(clock.advance(10)).rejects.toEqual(withCode('ERR_INVALID_ARGUMENT', /already advancing/));
  await first;
});
