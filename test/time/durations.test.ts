import { nextTimes, TimeInterval, TimerTriggerPolicy } from 'tickwright';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { DAY, HOUR, MINUTE, preview } from '../support/time.js';

test.each([
  [250, 250],
  ['250ms', 250],
  ['1h30m', 90 * MINUTE],
  [' 1 Hour, and 30 mins ', 90 * MINUTE],
  ['5 minutes', 5 * MINUTE],
  ['1.005s', 1005],
  ['2w', 14 * DAY],
  ['PT15M', 15 * MINUTE],
  ['P1DT2H', 26 * HOUR],
  ['pt0.5s', 500],
  [{ minutes: 5 }, 5 * MINUTE],
  [{ years: 0, months: 0, days: 1, hours: undefined }, DAY],
  [new TimeInterval(1.5), 1500],
])('%j is %d ms', (duration, expected) => {
  expect(new TimerTriggerPolicy(duration).interval).toBe(expected);
});

test.each([
  ['60', /has no unit/],
  ['1h30', /is not a duration/],
  ['', /is not a duration/],
  ['PT', /is not a duration/],
  ['PT1.2.3S', /not a finite/],
  ['5 fortnights', /unknown unit "fortnights"/],
  ['1 month', /calendarInterval/],
  ['1M', /calendarInterval/],
  ['P1Y', /calendarInterval/],
  [{ months: 1 }, /calendarInterval/],
  [{ minute: 1 }, /Did you mean "minutes"/],
  [{ minutes: '1' }, /must be a number/],
  [{ hours: 1, minutes: -1 }, /negative/],
  ['-5s', /negative/],
  [-1, /negative/],
  [NaN, /not a finite/],
  [Infinity, /not a finite/],
  [1e300, /1,000 years/],
  [0, /is zero/],
  ['0s', /is zero/],
  [null, /is not a duration/],
  [undefined, /is not a duration/],
  [new Date(), /is not a duration/],
  ['1s'.repeat(100), /longer than 100 characters/],
])('bad duration %# is refused', (duration, message) => {
  expect(() => new TimerTriggerPolicy(duration)).toThrow(withCode('ERR_INVALID_DURATION', message));
});

test('a TimeInterval is checked when it is made', () => {
  expect(() => new TimeInterval('5')).toThrow(withCode('ERR_INVALID_DURATION'));
});

test('a first delay may be zero', () => {
  expect(preview(new TimerTriggerPolicy(0, '1h'), 2)).toEqual(['2027-01-01T00:00Z', '2027-01-01T01:00Z']);
});

test.each(['2027-01-01', '2027-01-01T09:00', '2027-02-30T09:00Z', '2027-01-01T25:00Z', new Date(NaN), null])(
  'the instant %j is refused',
  (from) => {
    expect(() => nextTimes(new TimerTriggerPolicy('1s'), 1, from)).toThrow(withCode('ERR_INVALID_ARGUMENT', /offset/));
  },
);

test('an instant may have any offset', () => {
  expect(preview(new TimerTriggerPolicy('1h'), 1, '2027-01-01 09:00:00+05:30')).toEqual(['2027-01-01T04:30Z']);
});
