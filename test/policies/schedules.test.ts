import {
  at,
  backoff,
  between,
  businessDays,
  calendarInterval,
  cron,
  daily,
  days,
  defineSchedule,
  every,
  except,
  hourly,
  intersection,
  jitter,
  monthly,
  nextTimes,
  spread,
  TimerTriggerPolicy,
  union,
  weekly,
} from 'tickwright';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { DAY, HOUR, iso, MINUTE, preview, scripted, sinceStart, START, UTC, watchedTask } from '../support/time.js';

const NEW_YORK = { timeZone: 'America/New_York' };
const BERLIN = { timeZone: 'Europe/Berlin' };
const datesFrom = (first, count) =>
  Array.from({ length: count }, (_, index) => iso(Date.parse(first) + index * DAY).slice(0, 10));

const dry = () => except(daily('9:00', UTC), between(daily('9:00', UTC), { from: '2027-01-03T00:00Z' }));

afterEach(() => vi.unstubAllEnvs());

describe.each(['UTC', 'Pacific/Apia'])('on a host in %s', (hostZone) => {
  test.each([
    ['every', () => every('90m'), '2027-01-01T00:00Z', '2027-01-01T01:30Z 2027-01-01T03:00Z'],
    ['every, before from', () => every('1d', { from: '2030-01-01T07:00Z' }), '2027-01-01T00:00Z', '2027-01-01T07:00Z'],
    [
      'hourly',
      () => hourly(15, { timeZone: 'Asia/Kolkata' }),
      '2027-01-01T00:00Z',
      '2027-01-01T00:45Z 2027-01-01T01:45Z',
    ],
    [
      'hourly, as clocks repeat',
      () => hourly(15, NEW_YORK),
      '2027-11-07T05:00Z',
      '2027-11-07T05:15Z 2027-11-07T06:15Z',
    ],
    [
      'daily, in a gap',
      () => daily('2:30:15', NEW_YORK),
      '2027-03-13T12:00Z',
      '2027-03-14T07:00Z 2027-03-15T06:30:15Z',
    ],
    [
      'weekly, as clocks repeat',
      () => weekly('sun', '1:30', NEW_YORK),
      '2027-11-06T00:00Z',
      '2027-11-07T05:30Z 2027-11-14T06:30Z',
    ],
    [
      'monthly',
      () => monthly(31, '2:00', UTC),
      '2027-01-01T00:00Z',
      '2027-01-31T02:00Z 2027-02-28T02:00Z 2027-03-31T02:00Z',
    ],
    ['monthly on the 30th', () => monthly(30, '2:00', UTC), '2028-02-01T00:00Z', '2028-02-29T02:00Z 2028-03-30T02:00Z'],
    [
      'every second Friday, across a clock change',
      () => calendarInterval({ weeks: 2 }, { from: '2027-03-05T09:00+01:00', ...BERLIN }),
      '2027-01-01T00:00Z',
      '2027-03-05T08:00Z 2027-03-19T08:00Z 2027-04-02T07:00Z',
    ],
    [
      'the 31st comes back',
      () => calendarInterval({ months: 1 }, { from: '2011-10-31T00:30Z', ...UTC }),
      '2011-11-01T00:00Z',
      '2011-11-30T00:30Z 2011-12-31T00:30Z 2012-01-31T00:30Z 2012-02-29T00:30Z 2012-03-31T00:30Z',
    ],
    [
      'a leap birthday',
      () => calendarInterval({ years: 1 }, { from: '1952-02-29T12:00Z', ...UTC }),
      '2027-01-01T00:00Z',
      '2027-02-28T12:00Z 2028-02-29T12:00Z',
    ],
    [
      'calendarInterval in a gap',
      () => calendarInterval({ days: 1 }, { from: '2027-01-01T02:30+01:00', ...BERLIN }),
      '2027-03-27T12:00Z',
      '2027-03-28T01:00Z 2027-03-29T00:30Z',
    ],
    [
      'calendarInterval as clocks repeat',
      () => calendarInterval({ days: 1 }, { from: '2027-01-01T02:30+01:00', ...BERLIN }),
      '2027-10-30T12:00Z',
      '2027-10-31T00:30Z 2027-11-01T01:30Z',
    ],
    [
      'the last working day',
      () => businessDays(cron('0 9 L * *', NEW_YORK), { holidays: ['2027-05-31'], shift: 'previous' }),
      '2027-05-01T00:00Z',
      '2027-05-28T13:00Z 2027-06-30T13:00Z 2027-07-30T13:00Z',
    ],
    [
      'slots shifted together',
      () => businessDays(daily('9:00', UTC)),
      '2027-01-01T00:00Z',
      '2027-01-01T09:00Z 2027-01-04T09:00Z 2027-01-05T09:00Z',
    ],
    [
      'a slot from before the start, shifted past it and past a clock change',
      () => businessDays(weekly('Saturday', '9:00', BERLIN)),
      '2027-03-28T12:00Z',
      '2027-03-29T07:00Z',
    ],
    [
      'another weekend',
      () => businessDays(weekly(5, '9:00', UTC), { weekend: ['Fri', 6] }),
      '2027-01-01T00:00Z',
      '2027-01-03T09:00Z',
    ],
    [
      "days in the schedule's zone",
      () => except(daily('23:00', NEW_YORK), days(['2027-01-01'])),
      '2027-01-01T00:00Z',
      '2027-01-01T04:00Z 2027-01-03T04:00Z',
    ],
    [
      'Friday the 13th in February',
      () => intersection(cron('0 0 13 * *', BERLIN), cron('0 0 * * FRI', BERLIN), cron('0 0 * FEB *', BERLIN)),
      '2027-01-01T00:00Z',
      '2032-02-12T23:00Z 2037-02-12T23:00Z',
    ],
    [
      'the longest wait for a leap day',
      () => intersection(cron('0 0 29 2 *', UTC), weekly('Mon', '0:00', UTC)),
      '2072-03-01T00:00Z',
      '2112-02-29T00:00Z',
    ],
    [
      'minutes, except half a year',
      () => except(every('1m'), cron('* * * 1-6 *', UTC)),
      '2027-01-01T00:00Z',
      '2027-07-01T00:00Z',
    ],
    [
      'seconds, except holidays and weekends',
      () => except(except(cron('* * * * * *', UTC), days(['2027-01-04'])), cron('* * * * * SAT,SUN', UTC)),
      '2027-01-02T00:00Z',
      '2027-01-05T00:00Z',
    ],
    [
      'seconds, except a freeze',
      () => except(every('1s'), between(every('1s'), { until: '2027-03-01T00:00Z' })),
      '2027-01-01T00:00Z',
      '2027-03-01T00:00:01Z',
    ],
    [
      'a union with a member that has run dry',
      () => union(dry(), except(daily('12:00', UTC), days([]))),
      '2027-01-02T00:00Z',
      '2027-01-02T09:00Z 2027-01-02T12:00Z 2027-01-03T12:00Z',
    ],
    [
      'the zone of what is left out',
      () => businessDays(except(every('1h'), cron('0 0-8,10-23 * * *', { timeZone: 'Asia/Tokyo' }))),
      '2027-01-01T01:00Z',
      '2027-01-04T00:00Z',
    ],
    [
      'seconds, except a month of them',
      () => except(every('1s'), cron('* * * * JAN *', BERLIN)),
      '2027-01-01T00:00Z',
      '2027-01-31T23:00Z',
    ],
  ])('%s', (_, make, from, instants) => {
    vi.stubEnv('TZ', hostZone);
    const expected = instants.split(' ');
    expect(preview(make(), expected.length, from)).toEqual(expected);
  });
});

test('every stays on its grid after a late wake', async () => {
  const { task, clock, starts } = watchedTask(every('24h', { from: '2026-01-01T23:55Z' }));
  task.startup();
  await clock.advance('23h54m');
  clock.jump(10 * MINUTE);
  await clock.advance('2d');
  expect(starts.map((start) => iso(START + start))).toEqual([
    '2027-01-02T00:05Z',
    '2027-01-02T23:55Z',
    '2027-01-03T23:55Z',
  ]);
});

test('at sorts its instants, drops repeats and ends', () => {
  expect(preview(at('2027-02-01T01:00+01:00', new Date('2027-01-05T00:00Z'), '2027-02-01T00:00Z'), 9)).toEqual([
    '2027-01-05T00:00Z',
    '2027-02-01T00:00Z',
  ]);
});

test('excluded days are leapt over', () => {
  const seconds = cron('* * * * * *', UTC);
  const nextAfter = vi.fn((time) => seconds.nextAfter(time));
  expect(preview(except(defineSchedule(nextAfter, UTC), days(datesFrom('2027-01-01', 30))), 1)).toEqual([
    '2027-01-31T00:00Z',
  ]);
  expect(nextAfter).toHaveBeenCalledTimes(2);
});

describe('a search that never yields', () => {
  test.each([
    ['grids out of step', intersection(every('1s'), every('1s', { from: '2027-01-01T00:00:00.500Z' }))],
    ['different days', intersection(cron('0 0 1 1 *', BERLIN), cron('0 0 2 1 *', BERLIN))],
    ['everything excluded', except(cron('* * * * *', BERLIN), cron('* * * * *', BERLIN))],
    ['nested', except(except(every('1s'), every('2s')), intersection(every('1s'), union(every('1s'), every('7s'))))],
  ])('is an error, and not the end: %s', (_, schedule) => {
    expect(() => schedule.nextAfter(START)).toThrow(withCode('ERR_SEARCH_LIMIT', /no time from .* gave up/));
    expect(() => watchedTask(schedule).task.startup()).toThrow(withCode('ERR_SEARCH_LIMIT'));
  });

  test('does not cost the last slot before it', async () => {
    const { task, clock, slots, errors } = watchedTask(
      except(every('1h'), between(every('1h'), { from: START + 2 * HOUR })),
    );
    task.startup();
    await clock.advance('3h');
    expect([slots, errors]).toEqual([[HOUR], [withCode('ERR_SEARCH_LIMIT')]]);
  });

  test('does not reach past what a wrapper needs', () => {
    expect(preview(between(dry(), { until: '2027-02-01T00:00Z' }), 5)).toHaveLength(2);
    expect(preview(jitter(dry(), 1), 2)).toEqual(['2027-01-01T09:00Z', '2027-01-02T09:00Z']);
  });

  test('is not assumed of one that simply ends, or leaps far', () => {
    expect(intersection(at('2027-01-02T00:01Z'), every('1h')).nextAfter(START)).toBeNull();
    expect(preview(intersection(at('2027-01-02T00:01Z', '2500-01-01T00:00Z'), every('1h')), 1)).toEqual([
      '2500-01-01T00:00Z',
    ]);
  });
});

test('backoff grows with failures, to its limit, and starts again after a success', async () => {
  const { task, clock, starts } = watchedTask(
    backoff({ initial: '1s', factor: 3, max: '20s' }),
    { maxCount: 6 },
    ({ task }) => task.triggerCount < 5 && fail(),
  );
  task.startup();
  await clock.advance('5m');
  expect(starts).toEqual([1000, 4000, 13_000, 33_000, 53_000, 54_000]);
});

describe('between', () => {
  const bounds = { from: START + 2 * HOUR, until: START + 4 * HOUR };

  test.each([
    ['a schedule', every('1h'), [2, 3, 4]],
    ['a timer', new TimerTriggerPolicy('30m', '1h'), [2.5, 3.5]],
    ['a policy with state', scripted(HOUR, 3 * HOUR, 5 * HOUR), [3]],
    ['an async policy', { calcNextTime: async (_, last) => new Date(+last - (+last % HOUR) + HOUR) }, [2, 3, 4]],
  ])('bounds %s', async (_, policy, hours) => {
    const { task, clock, slots } = watchedTask(between(policy, bounds));
    task.startup();
    await clock.advance('6h');
    expect([slots, task.state]).toEqual([hours.map((hour) => hour * HOUR), 'Disposed']);
  });

  test('keeps the kind of its policy', () => {
    expect([
      between(new TimerTriggerPolicy('1h'), bounds).relative,
      typeof between(every('1h'), bounds).nextAfter,
    ]).toEqual([true, 'function']);
  });
});

describe('spread', () => {
  const offset = (key) => sinceStart(spread(at(START), '1h', key).nextAfter(0));

  test('has offsets that no release may change', () => {
    expect(['customer-1', 'customer-2', 'müller'].map(offset)).toEqual([2044298, 1912793, 663983]);
  });

  test('fills its window evenly', () => {
    const counts = Array(12).fill(0);
    for (let index = 0; index < 12_000; index++) counts[Math.floor(offset(`customer-${index}`) / (5 * MINUTE))]++;
    expect(counts.filter((count) => count < 900 || count > 1100)).toEqual([]);
  });
});

describe('jitter', () => {
  test.each([
    [0, [MINUTE, 2 * MINUTE]],
    [0.5, [1.5 * MINUTE, 2.5 * MINUTE]],
    [1 - 2 ** -53, [2 * MINUTE - 1, 3 * MINUTE - 1]],
  ])('never reaches the following slot, with a draw of %d', (draw, expected) => {
    vi.spyOn(Math, 'random').mockReturnValue(draw);
    expect(nextTimes(jitter(every('1m'), '1h'), 2, START).map(sinceStart)).toEqual(expected);
  });

  test('adds to the waits of a timer', () => {
    vi.spyOn(Math, 'random').mockReturnValue(0.5);
    expect(nextTimes(jitter(new TimerTriggerPolicy('1s'), '1s'), 2, START).map(sinceStart)).toEqual([1500, 3000]);
  });

  test('repeats no slot when the clock is set back', async () => {
    const { task, clock, slots } = watchedTask(jitter(every('1h'), '1m'), { maxCount: 2 }, () => clock.jump(-HOUR));
    task.startup();
    await clock.advance('4h');
    expect(slots.map((slot) => Math.floor(slot / HOUR))).toEqual([1, 2]);
  });
});

test.each([
  [() => every('1h', { from: '2027-01-01' }), /from must be .*offset/],
  [() => at(), /at least one/],
  [() => at(new Date(), 'noon'), /at\[1\]/],
  [() => hourly(60), /0 to 59/],
  [() => daily('24:00'), /24-hour clock/],
  [() => daily('9:00', { tz: 'UTC' }), /daily has no option "tz"/],
  [() => weekly('Someday', '9:00'), /day name/],
  [() => monthly(32, '9:00'), /1 to 31/],
  [() => calendarInterval({ hours: 2 }, { from: START }), /no option "hours"/],
  [() => calendarInterval({ days: 1, months: 1 }, { from: START }), /exactly one/],
  [() => calendarInterval({ days: 0.5 }, { from: START }), /whole number/],
  [() => calendarInterval({ days: 1 }), /from must be/],
  [() => backoff({ initial: '1m', max: '1s' }), /shorter than initial/],
  [() => union(), /at least one/],
  [() => union(every('1h'), new TimerTriggerPolicy('1h')), /union\[1\] must be a schedule.*every/],
  [() => intersection(every('1h'), days([])), /intersection\[1\]/],
  [() => except(every('1h'), every('2h'), every('3h')), /union/],
  [() => except(every('1h')), /except\[1\]/],
  [() => days(['2027-01-01', '2027-02-30']), /days\[1\] must be a real date/],
  [() => businessDays(every('1h'), { holidays: [new Date()] }), /holidays\[0\]/],
  [() => businessDays(every('1h'), { weekend: [0, 1, 2, 3, 4, 5, 6] }), /all seven/],
  [() => businessDays(union(daily('9:00', UTC), daily('9:00', BERLIN))), /needs a timeZone.*UTC and Europe\/Berlin/],
  [() => between(every('1h'), { from: START, until: 0 }), /not be before/],
  [() => between(every('1h'), {}), /from, until or both/],
  [() => spread(every('1h'), '1m'), /key must be/],
  [() => nextTimes({ nextAfter: () => null }, 1), /defineSchedule/],
  [() => union(defineSchedule((time) => time)).nextAfter(0), /must give a later/],
])('bad input %# is refused', (make, message) => {
  expect(make).toThrow(
    expect.objectContaining({ code: expect.stringMatching(/^ERR_/), message: expect.stringMatching(message) }),
  );
});
