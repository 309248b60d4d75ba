import { CalendarTriggerPolicy, cron } from 'tickwright';
import { describe, expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { DAY, iso, preview, START, UTC } from '../support/time.js';

// The start, 1 January 2027, is a Friday.
const dates = (expression, count, options = {}) =>
  preview(cron(expression, { ...UTC, ...options }), count, START - 1).map((time) =>
    time.slice(0, 10).replace('2027-', ''),
  );

describe('terms', () => {
  test.each([
    ['1-59/3 * * * *', '00:01 00:04 00:07'],
    ['50/4 * * * *', '00:50 00:54 00:58 01:50'],
    ['0 22-2 * * *', '01:00 02:00 22:00 23:00 00:00'],
    ['55-10/7 0 * * *', '00:02 00:09 00:55 00:02'],
    ['5,1-6/2,3,*/30 0 * * *', '00:01 00:03 00:05 00:30 00:00'],
    ['*/60 */24 * * *', '00:00 00:00'],
    ['*/20 0 0 * * *', '00:00:20 00:00:40 00:00'],
    ['  07\t 09  * * *  ', '09:07'],
    ['@HOURLY', '01:00 02:00'],
  ])('%s gives the times %s', (expression, times) => {
    const expected = times.split(' ');
    expect(preview(cron(expression, UTC), expected.length).map((time) => time.slice(11, -1))).toEqual(expected);
  });

  test.each([
    ['0 0 L * *', '01-31 02-28 03-31 04-30'],
    ['0 0 l-3 * *', '01-28 02-25'],
    ['0 0 L-30 * *', '01-01 03-01 05-01'],
    ['0 0 LW * *', '01-29 02-26 03-31'],
    ['0 0 L-1W 1,2 *', '01-29 02-26'],
    ['0 0 1W 5,8 *', '05-03 08-02'],
    ['0 0 31W * *', '01-29 03-31 05-31 07-30'],
    ['0 0 15W,1,L 5 *', '05-01 05-14 05-31'],
    ['0 0 29-2 2,3 *', '02-01 02-02 03-01 03-02 03-29'],
    ['0 0 * * FRI-MON', '01-01 01-02 01-03 01-04 01-08'],
    ['0 0 * * friday-Tuesday/2', '01-01 01-03 01-05 01-08'],
    ['0 0 * * MON/2', '01-01 01-04 01-06 01-08'],
    ['0 0 * * 5-7', '01-01 01-02 01-03 01-08'],
    ['0 0 * * 7-7', '01-03 01-10'],
    ['0 0 * * 5L,MON#2,1#1', '01-04 01-11 01-29 02-01'],
    ['0 0 * * FridayL', '01-29 02-26'],
    ['0 0 * * MON#5', '03-29 05-31'],
    ['0 0 1 november-Feb *', '01-01 02-01 11-01 12-01'],
    ['0 0 1 july,JUL ?', '07-01 2028-07-01'],
    ['0 0 5 * MON', '01-04 01-05 01-11'],
    ['0 0 ? * MON', '01-04 01-11'],
    ['0 0 0 1 1 * 2029/3,2030', '2029-01-01 2030-01-01 2032-01-01'],
    ['@yearly', '01-01 2028-01-01'],
    ['@annually', '01-01 2028-01-01'],
    ['@monthly', '01-01 02-01'],
    ['@weekly', '01-03 01-10'],
    ['@daily', '01-01 01-02'],
    ['@midnight', '01-01 01-02'],
  ])('%s gives the dates %s', (expression, expected) => {
    expect(dates(expression, expected.split(' ').length).join(' ')).toBe(expected);
  });

  test("dayRule 'and' needs both day fields", () => {
    expect(dates('0 0 13 * FRI', 2, { dayRule: 'and' })).toEqual(['08-13', '2028-10-13']);
  });

  test('the dialect decides how weekdays are numbered, and macros ignore it', () => {
    expect(dates('0 0 0 ? * 2', 1, { dialect: 'quartz' })).toEqual(['01-04']);
    expect(dates('0 0 0 ? * 2', 1, { dialect: 'unix' })).toEqual(['01-05']);
    expect(dates('0 0 0 ? * 7-1,6L', 2, { dialect: 'quartz' })).toEqual(['01-02', '01-03']);
    expect(dates('0 0 0 ? * 6L', 1, { dialect: 'quartz' })).toEqual(['01-29']);
    expect(dates('@weekly', 1, { dialect: 'quartz' })).toEqual(['01-03']);
    expect(dates('0 0 0 ? * MON#2', 1)).toEqual(['01-11']);
  });

  test('29 February skips a century that is not a leap year', () => {
    expect(preview(cron('0 0 29 2 *', UTC), 1, '2096-03-01T00:00Z')).toEqual(['2104-02-29T00:00Z']);
  });

  test('the first and last of every month agree with Date over a whole Gregorian cycle', () => {
    const schedule = cron('0 0 1,L * *', UTC);
    const wrong = [];
    for (let month = 0; month < 4812; month++) {
      const first = Date.UTC(1970, month, 1);
      const following = Date.UTC(1970, month + 1, 1);
      if (schedule.nextAfter(first) !== following - DAY || schedule.nextAfter(following - 1) !== following)
        wrong.push(iso(first));
    }
    expect(wrong).toEqual([]);
  });

  test('there is nothing after the last year', () => {
    expect(cron('0 0 0 1 1 * 2020', UTC).nextAfter(START)).toBeNull();
    expect(cron('0 0 0 29 2 * 2029-2031', UTC).nextAfter(START)).toBeNull();
    expect(preview(cron('0 0 31 12 *', UTC), 3, '9999-01-01T00:00Z')).toEqual(['9999-12-31T00:00Z']);
    expect(cron('* * * * *', UTC).nextAfter(8.64e15)).toBeNull();
  });

  test('a zone prefix sets the zone, and may repeat the option', () => {
    expect(preview(cron('CRON_TZ=Asia/Tokyo 0 10 * * *'), 1)).toEqual(['2027-01-01T01:00Z']);
    expect(preview(cron('tz=Asia/Kolkata @daily', { timeZone: 'Asia/Calcutta' }), 1)).toEqual(['2027-01-01T18:30Z']);
  });

  test('CalendarTriggerPolicy has the year before the day of week', () => {
    const policy = new CalendarTriggerPolicy(' 0, 30 ; 9 ; * ; mar ; 2028 ; 1 - 5 ', UTC);
    expect(preview(policy, 3)).toEqual(['2028-03-01T09:00Z', '2028-03-01T09:30Z', '2028-03-02T09:00Z']);
    expect(policy.calcNextTime(0, new Date(START))).toEqual(new Date('2028-03-01T09:00Z'));
  });
});

describe('refusals', () => {
  test.each([
    ['', /5 fields.*has 0/],
    ['* * * *', /5 fields.*has 4/],
    ['60 * * * *', /"60" in the minute field is out of range. Allowed: 0 to 59/],
    ['* 24 * * *', /"24" in the hour field/],
    ['* * 0 * *', /"0" in the day of month field.*1 to 31/],
    ['* * * SMARCH *', /"SMARCH" in the month field/],
    ['* * * * 8', /"8" in the day of week field.*0 to 7/],
    ['* * * * MON#6', /1 to 5 after the #/],
    ['* * L-31 * *', /more than 30 days/],
    ['* * ?,1 * *', /"\?" in the day of month field/],
    ['? * * * *', /"\?" in the minute field/],
    ['H * * * *', /H picks a value by a hash, so it needs the option key/],
    ['1,,2 * * * *', /empty item/],
    ['*/0 * * * *', /step of 0/],
    ['*/90 * * * *', /span of 60.*every\(\)/],
    ['0 0 30 2 *', /no date in any year has day of month "30" in month "2"/],
    ['0 0 0 1 1 * 1969', /year field.*1970 to 9999/],
    ['0 0 0 1 1 * 2030-2028', /years do not wrap/],
    ['0 0 0 ? * 2', /ambiguous.*names.*dialect/],
    ['0 0 0 * * MON-5 2030', /ambiguous/],
    ['0 9 * * MON, FRI', /read as 6 fields, seconds first/],
    ['@dayly', /Did you mean "@daily"/],
    ['0;9;*;*;*;*', /new CalendarTriggerPolicy/],
    ['1,'.repeat(3000), /limit is 4,096/],
    [5, /must be a string; got 5/],
  ])('cron: case %#', (expression, message) => {
    expect(() => cron(expression)).toThrow(withCode('ERR_INVALID_EXPRESSION', message));
  });

  test.each([
    ['0 9 * * *', /use cron\(\)/],
    ['0;9;*;*;*', /6 fields.*has 5/],
    ['0 5;9;*;*;*;*', /"0 5" in the minute field/],
    ['0;9;*;*;1-5;*', /"1-5" in the year field/],
  ])('CalendarTriggerPolicy: %s', (expression, message) => {
    expect(() => new CalendarTriggerPolicy(expression)).toThrow(withCode('ERR_INVALID_EXPRESSION', message));
  });

  test.each([
    ['* * * * *', { timeZone: 'Bad/Zone-05' }, 'ERR_INVALID_TIME_ZONE', /Unknown time zone "Bad\/Zone-05"/],
    ['* * * * *', { timeZone: 'BST' }, 'ERR_INVALID_TIME_ZONE', /ambiguous/],
    ['* * * * *', { timeZone: null }, 'ERR_INVALID_TIME_ZONE', /got null/],
    ['TZ=Mars/Olympus * * * * *', {}, 'ERR_INVALID_TIME_ZONE', /Mars/],
    ['TZ=Asia/Tokyo * * * * *', UTC, 'ERR_INVALID_TIME_ZONE', /Tokyo.*UTC/],
    ['* * * * *', { timezone: 'UTC' }, 'ERR_INVALID_ARGUMENT', /Did you mean "timeZone"/],
    ['* * * * *', 'UTC', 'ERR_INVALID_ARGUMENT', /must be an object/],
    ['* * * * *', { dayRule: 'xor' }, 'ERR_INVALID_ARGUMENT', /"or", "and"/],
    ['* * * * 0', { dialect: 'quartz' }, 'ERR_INVALID_EXPRESSION', /1 to 7/],
    ['0 0 1 * MON#2', { dayRule: 'and' }, 'ERR_INVALID_EXPRESSION', /no date in any year/],
  ])('%s with %j', (expression, options, code, message) => {
    expect(() => cron(expression, options)).toThrow(withCode(code, message));
  });

  test('a time that is not a number is not mistaken for the end', () => {
    expect(() => cron('* * * * *').nextAfter(NaN)).toThrow(withCode('ERR_INVALID_ARGUMENT'));
  });
});
