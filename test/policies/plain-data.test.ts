import { defineSchedule, describe as english, policyFromJSON, union } from 'tickwright';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { UTC } from '../support/time.js';

test.each([
  [{ cron: '0 9 * * 1-5' }, 'At 09:00 on Monday to Friday (UTC)'],
  [{ cron: '* * * * * *' }, 'Every second (UTC)'],
  [{ cron: '*/15 9-17 * * *' }, 'Every 15 minutes, from 09:00 to 17:59 (UTC)'],
  [{ cron: '*/7 * * * *' }, 'At every 7th minute from 0 to 56 of every hour (UTC)'],
  [{ cron: '5,35 */2 * * *' }, 'At minutes 5 and 35, in every 2nd hour from 00:00 to 22:59 (UTC)'],
  [{ cron: '30 * * * * *' }, 'At second 30 of every minute (UTC)'],
  [{ cron: '*/10 */5 * * * *' }, 'Every 10 seconds of every 5th minute (UTC)'],
  [{ cron: '0 9-17 * * FRI-MON' }, 'Every hour from 09:00 to 17:00 on Friday to Monday (UTC)'],
  [{ cron: '0 9 */2 * *' }, 'At 09:00 on every 2nd day from the 1st to the 31st (UTC)'],
  [{ cron: '0 9 13 2 5' }, 'In February, at 09:00 on the 13th, and also on Friday (UTC)'],
  [{ cron: '0 8,20 13 * FRI' }, 'At 08:00 and 20:00 on the 13th, and also on Friday (UTC)'],
  [{ cron: '0 0 13 * FRI,SAT', dayRule: 'and' }, 'At 00:00 on the 13th, if that is Friday or Saturday (UTC)'],
  [
    { cron: '0 0 1-3,15W,LW * *' },
    'At 00:00 on the 1st to 3rd, the weekday nearest the 15th and the last weekday of the month (UTC)',
  ],
  [{ cron: '0 0 L-2 * *' }, 'At 00:00 on the 3rd last day of the month (UTC)'],
  [
    { cron: '0 0 0 ? * 2#2,6L', dialect: 'quartz' },
    'At 00:00 on the 2nd Monday of the month and the last Friday of the month (UTC)',
  ],
  [
    { calendar: '0;6;*;JUN-AUG;2027,2030-2040/2;*' },
    'At 06:00 every day in June to August in 2027 and every 2nd year from 2030 to 2040 (UTC)',
  ],
  [{ cron: 'TZ=Asia/Tokyo @daily' }, 'At 00:00 every day (Asia/Tokyo)'],
  [{ hourly: 15 }, 'At minute 15 of every hour (UTC)'],
  [{ weekly: 'Sunday, 2:00' }, 'At 02:00 on Sunday (UTC)'],
  [{ monthly: '31 2:00' }, 'At 02:00 on the 31st, or the last day of a shorter month (UTC)'],
  [{ every: '1h' }, 'Every hour'],
  [{ every: '1d' }, 'Every day from midnight UTC'],
  [{ every: { minutes: 90 }, from: '2027-01-01T00:10Z' }, 'Every 1 hour 30 minutes, in step with 2027-01-01 00:10 UTC'],
  [{ at: '2027-01-01T10:00+01:00' }, 'At 2027-01-01 09:00 UTC'],
  [{ timer: '1m' }, '1 minute after each run ends'],
  [{ timer: { firstDelay: 0, interval: '1m' } }, 'At once, then 1 minute after each run ends'],
  [
    { calendarInterval: { weeks: 2 }, from: '2027-01-08T08:00Z', timeZone: 'Europe/Paris' },
    'Every 2 weeks from 2027-01-08 09:00 (Europe/Paris)',
  ],
  [
    { backoff: { initial: '1s', max: '1m' } },
    '1 second after each run, and 2 times as long after each failure in a row, up to 1 minute',
  ],
  [
    {
      except: [{ union: [{ daily: '9:00' }, { every: '5h' }] }, { days: ['2027-12-24', '2027-12-25', '2027-12-26'] }],
      timeZone: 'Asia/Tokyo',
    },
    '[At 09:00 every day (Asia/Tokyo); and also every 5 hours, in step with 1970-01-01 00:00 UTC]; except on 2027-12-24 to 2027-12-26 (Asia/Tokyo)',
  ],
  [
    { businessDays: { daily: '9:00', timeZone: 'Asia/Dubai' }, holidays: ['2027-12-02'] },
    'At 09:00 every day (Asia/Dubai); moved from Saturday, Sunday and 1 holiday to the next business day (Asia/Dubai)',
  ],
  [
    { jitter: { between: { every: '1m' }, until: '2028-01-01T00:00Z' }, max: '5s' },
    '[Every minute; until 2028-01-01 00:00 UTC]; delayed at random by up to 5 seconds',
  ],
])('%j reads as "%s"', (data, expected) => {
  expect(english(policyFromJSON(data, UTC))).toBe(expected);
});

test('a policy of your own is described, and says that it has no plain-data form', () => {
  const policy = union(defineSchedule(() => null, { description: 'at sunrise' }));
  expect([english(policy), english({ calcNextTime: () => null })]).toEqual(['At sunrise', 'By a custom policy']);
  expect(() => JSON.stringify(policy)).toThrow(withCode('ERR_INVALID_ARGUMENT', /no plain-data form/));
});

const hourly = { every: '1h' };

test.each([
  [{ union: [hourly, { cron: '61 * * * *' }] }, 'ERR_INVALID_EXPRESSION', /^union\[1\]\.cron: .*minute field/],
  [{ union: [hourly, { cron: '* * * * *', timeZone: 'Moon' }] }, 'ERR_INVALID_TIME_ZONE', /^union\[1\]\.timeZone: /],
  [{ union: [{ timer: '1s' }] }, 'ERR_INVALID_ARGUMENT', /^union\[0\]: .*must be a schedule/],
  [{ union: [] }, 'ERR_INVALID_ARGUMENT', /^union: needs at least one/],
  [{ except: [hourly, { days: ['2027-01-01', 'soon'] }] }, 'ERR_INVALID_ARGUMENT', /^except\[1\]\.days\[1\]: /],
  [{ except: [hourly] }, 'ERR_INVALID_ARGUMENT', /^except: must be a list of two/],
  [{ businessDays: hourly, shift: 'later' }, 'ERR_INVALID_ARGUMENT', /^shift: /],
  [{ businessDays: hourly, weekend: ['Sat', 'x'] }, 'ERR_INVALID_ARGUMENT', /^weekend\[1\]: /],
  [
    { jitter: { timer: { interval: '5' } }, max: '1s' },
    'ERR_INVALID_DURATION',
    /^jitter\.timer\.interval: "5" has no unit/,
  ],
  [{ spread: hourly, window: '1m' }, 'ERR_INVALID_ARGUMENT', /^key: /],
  [{ weekly: 'Sunday' }, 'ERR_INVALID_ARGUMENT', /^weekly: .*"Sunday, 2:00"/],
  [{ corn: '* * * * *' }, 'ERR_INVALID_ARGUMENT', /^corn: .*Did you mean "cron"/],
  [{ cron: '* * * * *', timezone: 'UTC' }, 'ERR_INVALID_ARGUMENT', /^timezone: .*Did you mean "timeZone"/],
  [{ cron: '* * * * *', every: '1h' }, 'ERR_INVALID_ARGUMENT', /one kind/],
  [{ days: [] }, 'ERR_INVALID_ARGUMENT', /except/],
  [JSON.parse('{ "__proto__": 1 }'), 'ERR_INVALID_ARGUMENT', /not a kind of policy/],
  [{}, 'ERR_INVALID_ARGUMENT', /needs one of/],
  ['0 9 * * *', 'ERR_INVALID_ARGUMENT', /must be an object/],
])('%j is refused', (data, code, message) => {
  expect(() => policyFromJSON(data)).toThrow(withCode(code, message));
});

test('an error has its path as data', () => {
  expect(() => policyFromJSON({ union: [hourly, { cron: '' }] })).toThrow(
    expect.objectContaining({ path: ['union', 1, 'cron'] }),
  );
});

test('nesting stops at 32, and size at 10,000 parts', () => {
  const nested = (depth, width) => (depth === 1 ? hourly : { union: Array(width).fill(nested(depth - 1, width)) });
  expect(policyFromJSON(nested(32, 1)).nextAfter(0)).toBe(3_600_000);
  expect(() => policyFromJSON(nested(33, 1))).toThrow(/at most 32 deep/);
  expect(() => policyFromJSON(nested(30, 9))).toThrow(/at most 10,000 parts/);
});
