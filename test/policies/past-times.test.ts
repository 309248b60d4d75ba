import fc from 'fast-check';
import * as tickwright from 'tickwright';
import { expect, test } from 'vitest';
import { DAY, iso, UTC } from '../support/time.js';

const { at, cron, defineSchedule, every, isSlot, jitter, nextTimes, policyFromJSON, previousTimes } = tickwright;

test('previousTimes gives the slots strictly before an instant, the latest first', () => {
  const monthly = cron('0 0 11 * *', UTC);
  expect(previousTimes(monthly, 2, '2027-01-11T00:00Z').map(iso)).toEqual(['2026-12-11T00:00Z', '2026-11-11T00:00Z']);
  expect(previousTimes(monthly, 0)).toEqual([]);
  expect(+previousTimes(every('1h'), 1)[0]).toBeLessThan(Date.now());
});

test('it looks back to the year 1, and stops where the schedule starts', () => {
  const times = ['1850-06-01T00:00Z', '0001-01-01T00:00Z'];
  expect(previousTimes(at(...times), 3, '2027-01-01T00:00Z').map(iso)).toEqual(times);
  expect(previousTimes(cron('0 0 0 1 1 * 2030', UTC), 1, '2027-01-01T00:00Z')).toEqual([]);
});

test('a schedule of your own works, and a policy that is no schedule is refused', () => {
  const days = defineSchedule((time) => (Math.floor(time / DAY) + 1) * DAY);
  expect(previousTimes(days, 2, 3 * DAY).map(Number)).toEqual([2 * DAY, DAY]);
  expect([isSlot(days, DAY), isSlot(days, DAY + 1)]).toEqual([true, false]);
  expect(() => previousTimes(jitter(days, '1m'), 1)).toThrow(/must be a schedule/);
  expect(() => isSlot(new tickwright.TimerTriggerPolicy('1s'), 0)).toThrow(/must be a schedule/);
});

const BASIC = [
  { cron: '30 2 * * *' },
  { cron: '*/20 1-3 * * SUN' },
  { cron: '* * 0 29 2 *' },
  { calendar: '0;18;LW;*;*;*' },
  { every: '7h' },
  { every: '1ms' },
  { at: ['2026-03-01T00:00Z', '2027-03-28T01:00Z', '2027-03-28T01:00:00.001Z', '2029-01-01T00:00Z'] },
  { hourly: 30 },
  { daily: '1:30' },
  { weekly: 'Sunday, 2:15' },
  { monthly: '31, 0:00' },
  { calendarInterval: { weeks: 2 }, from: '2026-11-01 02:30' },
  { rrule: 'FREQ=MONTHLY;BYDAY=SA,SU;BYSETPOS=-1;COUNT=12', from: '2026-09-01 02:30' },
  { rrule: 'FREQ=MINUTELY;INTERVAL=50\nEXDATE;VALUE=DATE:20270329', from: '2020-01-01' },
];
const basic = fc.constantFrom(...BASIC);
const schedules = fc.oneof(
  basic,
  fc.tuple(basic, basic).map((union) => ({ union })),
  basic
    .map((inner) => ({ intersection: [inner, { every: '15m' }] }))
    .filter(({ intersection }) => !intersection[0].cron?.startsWith('* *')),
  basic.map((inner) => ({ except: [inner, { days: ['2027-03-27', '2027-03-28', '2027-11-07'] }] })),
  fc.constantFrom(...BASIC.slice(0, 2)).map((inner) => ({ except: [{ every: '10m' }, inner] })),
  fc.tuple(basic, fc.constantFrom('next', 'previous')).map(([businessDays, shift]) => ({ businessDays, shift })),
  basic.map((between) => ({ between, from: '2027-03-10', until: '2027-11-01 00:00' })),
  basic.map((spread) => ({ spread, window: '3h', key: 'report' })),
);

test('previousTimes and isSlot agree with nextAfter for every built-in schedule', () => {
  const zones = fc.constantFrom('UTC', '+05:30', 'Europe/Berlin', 'America/New_York', 'Australia/Lord_Howe');
  const starts = fc
    .tuple(fc.constantFrom('2027-03-13', '2027-03-27', '2027-04-02', '2027-10-30', '2027-11-06'), fc.nat(2 * DAY))
    .map(([date, offset]) => Date.parse(date) + offset);
  const agree = (data, timeZone, start) => {
    const schedule = policyFromJSON(data, { timeZone });
    const times = nextTimes(schedule, 8, start);
    const end = times.length < 8 ? Date.UTC(2100, 0) : +times.at(-1) + 1;
    const backwards = previousTimes(schedule, times.length + 1, end);
    expect(backwards.slice(0, times.length)).toEqual(times.toReversed());
    if (backwards.length > times.length) expect(+backwards.at(-1)).toBeLessThanOrEqual(start);
    for (const time of [
      ...times.map(Number),
      ...times.slice(1).map((time) => time - 1),
      ...times.slice(0, -1).map((time) => +time + 1),
    ])
      expect(isSlot(schedule, time)).toBe(times.some((slot) => +slot === time));
  };
  fc.assert(fc.property(schedules, zones, starts, agree), { seed: 2027, numRuns: 400 });
});
