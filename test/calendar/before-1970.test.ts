import { businessDays, CalendarTriggerPolicy, cron, daily, except, hourly, monthly, weekly } from 'tickwright';
import { expect, test } from 'vitest';
import { DAY, iso, preview, UTC } from '../support/time.js';

test.each([
  [cron('0 9 * * *', UTC), '1969-12-30T10:00Z', '1969-12-31T09:00Z 1970-01-01T09:00Z'],
  [cron('0 0 0 31 12 * */1', UTC), '1968-06-01T00:00Z', '1968-12-31T00:00Z 1969-12-31T00:00Z'],
  [cron('* * * * * *', UTC), '1969-12-31T23:59:58.500Z', '1969-12-31T23:59:59Z 1970-01-01T00:00Z'],
  [cron('0 0 29 2 *', UTC), '1896-03-01T00:00Z', '1904-02-29T00:00Z'],
  [new CalendarTriggerPolicy('17;20;*;7;*;SUN#3', UTC), '1969-01-01T00:00Z', '1969-07-20T20:17Z'],
  [hourly(5, UTC), '0001-01-01T00:00Z', '0001-01-01T00:05Z'],
  [weekly('Monday', '9:00', UTC), '0001-01-01T10:00Z', '0001-01-08T09:00Z'],
  [monthly(31, '0:00', UTC), '1900-02-01T00:00Z', '1900-02-28T00:00Z'],
  [businessDays(daily('9:00', UTC)), '1969-07-19T00:00Z', '1969-07-21T09:00Z'],
  [except(hourly(0, UTC), cron('* * * * SAT,SUN', UTC)), '1969-07-19T00:00Z', '1969-07-21T00:00Z'],
  // A gap, and local mean time.
  [daily('2:30', { timeZone: 'America/New_York' }), '1968-04-28T00:00Z', '1968-04-28T07:00Z 1968-04-29T06:30Z'],
  [daily('12:00', { timeZone: 'America/New_York' }), '1850-01-01T00:00Z', '1850-01-01T16:56:02Z'],
  // Years that are written out start in 1970.
  [cron('0 0 0 1 1 * 1970-9999', UTC), '1950-06-01T00:00Z', '1970-01-01T00:00Z'],
  [cron('0 0 0 1 1 * */2', UTC), '1950-06-01T00:00Z', '1970-01-01T00:00Z 1972-01-01T00:00Z'],
])('case %#: the next match after an instant before 1970', (policy, from, instants) => {
  const expected = instants.split(' ');
  expect(preview(policy, expected.length, from)).toEqual(expected);
});

test('the last day of every month from the year 1 agrees with Date', () => {
  const schedule = cron('0 0 L * *', UTC);
  const wrong = [];
  for (let month = 0; month < 1970 * 12; month++) {
    const [first, following] = [month, month + 1].map((index) => new Date(0).setUTCFullYear(1, index, 1));
    if (schedule.nextAfter(first) !== following - DAY) wrong.push(iso(first));
  }
  expect(wrong).toEqual([]);
});

test('there is nothing before the year 1', () => {
  expect(iso(cron('0 9 * * *', UTC).nextAfter(-Infinity))).toBe('0001-01-01T09:00Z');
});
