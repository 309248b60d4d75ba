import { at, cron, every, LazyTicker } from 'tickwright';
import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, START, UTC } from '../support/time.js';

describe.each([every('1h'), cron('0 * * * *', UTC)])('over %j', (schedule) => {
  test('each slot is taken once, across a checkpoint and a clock set back', () => {
    const ticker = new LazyTicker(schedule, START);
    expect([0.5, 1, 1, 4.5, 2].map((hours) => ticker.take(START + hours * HOUR))).toEqual([0, 1, 0, 3, 0]);
    expect(new LazyTicker(schedule, ticker.checkpoint.toISOString()).take(new Date(START + 6 * HOUR))).toBe(2);
  });

  test('progress is the fraction of the way between slots, and takes nothing', () => {
    const ticker = new LazyTicker(schedule, START + 10 * MINUTE);
    expect([0.25, 1, 7.5].map((hours) => ticker.progress(START + hours * HOUR))).toEqual([0.25, 0, 0.5]);
    expect(ticker.take(START + HOUR)).toBe(1);
  });
});

test('every is counted without stepping', () => {
  expect(new LazyTicker(every(1), 0).take(START)).toBe(START);
});

test('before a first slot progress counts from since, and after a last it is 0', () => {
  const ticker = new LazyTicker(at(START + HOUR), START);
  expect([ticker.progress(START + 45 * MINUTE), ticker.progress(START + 2 * HOUR)]).toEqual([0.75, 0]);
});
