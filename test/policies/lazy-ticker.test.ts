import fc from 'fast-check';
import { at, cron, defineSchedule, every, LazyTicker } from 'tickwright';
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

test('cron text is counted by the day, and agrees with stepping across clock changes', () => {
  const field = (max) => fc.constantFrom('*', '0', '2', '1-3', '*/7', `2,${max}`);
  const changes = fc.constantFrom(
    ['America/New_York', '2027-03-14'],
    ['America/New_York', '2027-11-07'],
    ['Australia/Lord_Howe', '2027-04-04'],
    ['America/Santiago', '2027-04-04'],
    ['Pacific/Apia', '2011-12-30'],
  );
  const [seconds, moment] = [fc.constantFrom('0', '5,59', '*/20'), fc.integer({ min: 0, max: 48 * HOUR })];
  const agree = (fields, [timeZone, date], before, length) => {
    const schedule = cron(fields.join(' '), { timeZone });
    const since = Date.parse(date) - before;
    const tickers = [schedule, defineSchedule((time) => schedule.nextAfter(time))].map(
      (each) => new LazyTicker(each, since),
    );
    const [counted, stepped] = tickers.map((ticker) => [ticker.take(since + 2 * length), ticker.checkpoint]);
    expect(counted).toEqual(stepped);
  };
  const fields = fc.tuple(seconds, field(59), field(23), fc.constantFrom('* * *', '* * SUN'));
  fc.assert(fc.property(fields, changes, moment, moment, agree), { seed: 365, numRuns: 400 });
  const everySecond = new LazyTicker(cron('* * * * * *', { timeZone: 'Europe/Berlin' }), START);
  expect(everySecond.take(START + 365 * 24 * HOUR)).toBe(365 * 86_400);
});
