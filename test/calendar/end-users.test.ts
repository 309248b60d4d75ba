// `parsePolicy` as a form uses it. How long it takes is measured by `npm run bench -- rrule`.
import fc from 'fast-check';
import { describe as english, nextTimes, parsePolicy, policyFromJSON, rrule, scheduled } from 'tickwright';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { hostileTexts, TIMES_ASKED } from '../../bench/probes/hostile-texts.js';
import { withCode } from '../support/errors.js';
import { HOUR, MINUTE } from '../support/time.js';

const timeZone = 'America/New_York';
const refusal = (message) => withCode('ERR_INVALID_EXPRESSION', message);
const event = (...lines) => ['BEGIN:VEVENT', ...lines, 'END:VEVENT\n'].join('\n');
const START = 'DTSTART;TZID=America/New_York:21000104T090000';

describe('minInterval', () => {
  const moved = (time) =>
    event('UID:a', START, 'RRULE:FREQ=DAILY') +
    event('UID:a', 'RECURRENCE-ID:21000105T140000Z', `DTSTART;TZID=${timeZone}:${time}`);

  test.each([
    ['*/7 * * * *', '5m', /00:56 and again at .* 01:00, only 4 minutes later.*at least 5 minutes/],
    ['0,1 9 29 2 *', '5m', /02-29 09:00 and again at .*02-29 09:01/],
    ['0 0,23 1,31 * *', '2h', /-31 23:00 and again at .*-01 00:00/],
    ['0 9 */2 * *', '2d', /-31 09:00 and again at .*-01 09:00/],
    ['0 9 1,29 2,3 *', '2d', /02-29 09:00 and again at .*03-01 09:00/],
    ['0 0,1 9 1 1 * 2150', '5m', /2150-01-01 09:00 and again at 2150-01-01 09:01/],
    ['0,30;9;*;*;*;*', '1h', /09:00 and again at .* 09:30/],
    ['Mon *:0/20', '1h', /00:00 and again at .* 00:20/],
    ['rate(1 minute)', '5m', /only 1 minute later/],
    [`${START} FREQ=MONTHLY;BYMONTHDAY=1,31`, '2d', /2100-01-31 09:00 and again at 2100-02-01 09:00/],
    [`${START} FREQ=YEARLY;BYHOUR=9,10;BYDAY=MO;BYSETPOS=1,-1,-2`, '2h', /2100-12-27 09:00 and again at .* 10:00/],
    [`${START} RRULE:FREQ=DAILY RDATE:21200301T140100Z`, '5m', /2120-03-01 09:00 and again at 2120-03-01 09:01/],
    [
      `${START} RRULE:FREQ=DAILY;INTERVAL=97 RRULE:FREQ=WEEKLY;BYDAY=SU;BYMINUTE=1`,
      '5m',
      /09:00 and again at .* 09:01/,
    ],
    [`${START} RRULE:FREQ=DAILY RDATE:21400301T140100Z`, '5m', /2140-03-01 09:00 and again/],
    ['DTSTART:20200101T090000Z FREQ=MINUTELY;COUNT=2', '5m', /2020-01-01 09:00 and again at 2020-01-01 09:01/],
    [moved('21000106T085900'), '1h', /01-06 08:59 and again at 2100-01-06 09:00/],
    [event(START, 'RRULE:FREQ=DAILY') + event('DTSTART:21000104T090000Z', 'RRULE:FREQ=DAILY'), '1h', /one wall clock/],
  ])('refuses %j under %s, and names the slots', (text, minInterval, message) => {
    expect(() => parsePolicy(text, { timeZone, minInterval })).toThrow(refusal(message));
  });

  test.each([
    ['*/5 * * * *', '5m'],
    ['* * * * * *', '1s'],
    ['30 2 * * *', '24h'],
    ['0 0,23 * * MON', '2h'],
    ['0 9 1 * *', '28d'],
    ['@every 5m', '5m'],
    ['2100-01-01 09:00', '30d'],
    [`${START} FREQ=MINUTELY;INTERVAL=7`, '7m'],
    [`${START} FREQ=SECONDLY;COUNT=1`, '1h'],
    [`${START} RRULE:FREQ=WEEKLY;BYDAY=MO RRULE:FREQ=WEEKLY;BYDAY=TH;BYMINUTE=1 RRULE:FREQ=WEEKLY;BYDAY=SA`, '1d'],
    [moved('21000105T090500'), '1h'],
    [`${START} FREQ=HOURLY;BYMINUTE=0,30;BYSETPOS=1`, '15m'],
    [`${START} FREQ=SECONDLY`, '1s'],
  ])('accepts %j under %s', (text, minInterval) => {
    expect(parsePolicy(text, { timeZone, minInterval }).toJSON()).toEqual(parsePolicy(text, { timeZone }).toJSON());
  });

  test('the least gap that it accepts is the least between any two slots', () => {
    const some = (...values) => fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 3 });
    const agrees = (minutes, hours, dates, isRule) => {
      const text = isRule
        ? `DTSTART:21010101T000000Z FREQ=MONTHLY;BYMINUTE=${minutes};BYHOUR=${hours};BYMONTHDAY=${dates}`
        : `${minutes} ${hours} ${dates} * *`;
      const slots = nextTimes(parsePolicy(text, { timeZone: 'UTC' }), 1700, '2101-01-01T00:00Z');
      const least = Math.min(...slots.slice(1).map((slot, index) => slot - slots[index]));
      parsePolicy(text, { timeZone, minInterval: least });
      expect(() => parsePolicy(text, { timeZone, minInterval: least + MINUTE })).toThrow(/and again at/);
    };
    fc.assert(fc.property(some(0, 20, 55), some(0, 9, 23), some(1, 15, 28, 29, 31), fc.boolean(), agrees), {
      seed: 6,
      numRuns: 40,
    });
  });

  test('it sees what is left of today on a clock that is behind', () => {
    vi.useFakeTimers({ now: new Date('2027-01-03T00:30Z'), toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    for (const text of ['* * * 2 1 * 2027', 'DTSTART:20270102T230000 FREQ=MINUTELY;COUNT=2 RDATE:20280101T000000'])
      expect(() => parsePolicy(text, { timeZone, minInterval: '5m' })).toThrow(/runs at 2027-01-02/);
  });

  test('it is checked, and @scheduled takes it', () => {
    expect(() => parsePolicy('@daily', { minInterval: 'soon' })).toThrow(/minInterval/);
    expect(() => scheduled('* * * * *', { minInterval: HOUR })).toThrow(/at least 1 hour/);
  });
});

test.each([
  `${START} FREQ=SECONDLY;INTERVAL=86399;BYHOUR=4;BYMINUTE=1`,
  `${START} RDATE:${Array.from({ length: 3000 }, (_, year) => `${2000 + year}0101`)}`,
  event(START, 'RRULE:FREQ=SECONDLY').repeat(50),
])('text that would be slow is refused by parsePolicy, and read by rrule: %#', (text) => {
  expect(() => parsePolicy(text)).toThrow(refusal(/too long to work out.*rrule\(\)/));
  expect(nextTimes(rrule(text), 1)).toHaveLength(1);
});

test.each([
  ['9:00,17:00', /several times of day/],
  ['Mon..Fri 09:00..17:00', /several times of day/],
  ['9:00 PM', /24-hour clock/],
  ['9am', /24-hour clock/],
  ['weekdays 9:00', /no known syntax.*Mon..Fri 09:30/],
  ['', /no known syntax/],
])('%j is refused, with what to write', (text, message) => {
  expect(() => parsePolicy(text, { timeZone })).toThrow(refusal(message));
});

test('ordinary calendars are not too slow, and long text is refused', () => {
  const courses = ['MO', 'TU', 'WE', 'TH', 'FR'].map((day) => event(START, `RRULE:FREQ=WEEKLY;BYDAY=${day};COUNT=52`));
  expect(nextTimes(parsePolicy(courses.join('')), 300)).toHaveLength(260);
  expect(() => parsePolicy(`${'1,'.repeat(500)}1 * * * *`)).toThrow(refusal(/the limit is 1,000/));
  expect(() => parsePolicy(`FREQ=DAILY${' '.repeat(100_000)}`)).toThrow(refusal(/100,000 for iCalendar/));
});

test('any text gives an error with a code, or a schedule that answers and can be stored', () => {
  let accepted = 0;
  const texts = hostileTexts(28, Number(process.env.STORIES ?? 600));
  for (const [text, options] of texts) {
    let schedule;
    try {
      schedule = parsePolicy(text, options);
    } catch (error) {
      expect(error.code, `${error.stack} for ${text.slice(0, 500)}`).toMatch(/^ERR_INVALID_/);
      continue;
    }
    accepted++;
    const stored = policyFromJSON(JSON.parse(JSON.stringify(schedule)));
    expect(english(stored), text).toBe(english(schedule));
    for (const time of TIMES_ASKED) {
      const slot = schedule.nextAfter(time);
      expect(slot ?? Infinity, text).toBeGreaterThan(time);
      expect(stored.nextAfter(time), text).toBe(slot);
    }
  }
  expect(accepted).toBeGreaterThan(texts.length / 10);
});
