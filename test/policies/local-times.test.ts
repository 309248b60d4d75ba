import { at, between, calendarInterval, cron, daily, every, isSlot, policyFromJSON, union } from 'tickwright';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { virtualScheduler } from '../support/schedulers.js';
import { preview } from '../support/time.js';

const BERLIN = { timeZone: 'Europe/Berlin' };

test.each([
  ['2027-03-05 09:00', '2027-03-05T08:00Z'],
  ['2027-07-05T9:00:30', '2027-07-05T07:00:30Z'],
  [' 2027-03-05 ', '2027-03-04T23:00Z'],
  ['2027-03-28 02:30', '2027-03-28T01:00Z'],
  ['2027-10-31 02:30', '2027-10-31T00:30Z'],
  ['2027-03-05T09:00Z', '2027-03-05T09:00Z'],
])('%j in Berlin is %s, wherever an instant is taken', (text, instant) => {
  const policies = [
    at(text, BERLIN),
    at('2030-01-01 00:00', text, BERLIN),
    every('365d', { from: text, ...BERLIN }),
    calendarInterval({ days: 1 }, { from: text, ...BERLIN }),
    between(every('30s'), { from: text, ...BERLIN }),
    between(cron('*/30 * * * * *', BERLIN), { from: text }),
    ...[
      { at: text },
      { every: '365d', from: text },
      { calendarInterval: { days: 1 }, from: text },
      { between: { every: '30s' }, from: text },
      { rrule: 'FREQ=DAILY', from: text },
    ].flatMap((data) => [policyFromJSON({ ...data, ...BERLIN }), policyFromJSON(data, BERLIN)]),
    policyFromJSON({ between: { cron: '*/30 * * * * *', ...BERLIN }, from: text }, { timeZone: 'Asia/Tokyo' }),
  ];
  for (const policy of policies) expect(preview(policy, 1)).toEqual([instant]);
  expect(isSlot(union(at(instant), daily('12:34', BERLIN)), text)).toBe(true);
});

test("a local time is never read in the host's zone, or in one of several", () => {
  const from = '2027-03-05 09:00';
  for (const make of [
    () => at(from),
    () => at(from, {}),
    () => every('1h', { from }),
    () => calendarInterval({ days: 1 }, { from }),
    () => between(daily('9:00'), { from }),
    () => between(union(daily('9:00', BERLIN), daily('9:00', { timeZone: 'UTC' })), { from }),
    () => policyFromJSON({ at: from }),
    () => policyFromJSON({ rrule: 'FREQ=DAILY', from }),
  ])
    expect(make).toThrow(withCode('ERR_INVALID_ARGUMENT', /unless a timeZone is named/));
});

test('an impossible time, a misspelt option and a date alone as an end are refused', () => {
  expect(() => at('2027-02-30 09:00', BERLIN)).toThrow(/must be a real date/);
  expect(() => at('2027-02-03 09:60', BERLIN)).toThrow(/24-hour clock/);
  expect(() => at('2027-02-03 09:00', { timezone: 'UTC' })).toThrow(/no option "timezone"/);
  expect(() => between(daily('9:00', BERLIN), { until: '2027-03-31' })).toThrow(/write '2027-03-31 23:59:59'/);
});

test('a calendarInterval that starts in a gap goes back to its wall time, also once it is stored', () => {
  const policy = calendarInterval({ days: 1 }, { from: '2027-03-28 02:30', ...BERLIN });
  for (const copy of [policy, policyFromJSON(policy.toJSON())])
    expect(preview(copy, 2)).toEqual(['2027-03-28T01:00Z', '2027-03-29T00:30Z']);
});

test.each([
  ['+05:30', '2027-01-01T03:30Z'],
  ['+0530', '2027-01-01T03:30Z'],
  ['-08', '2027-01-01T17:00Z'],
  ['-00:30', '2027-01-01T09:30Z'],
  ['+00:00', '2027-01-01T09:00Z'],
])('the zone %s is a fixed offset', (timeZone, instant) => {
  const policies = [
    daily('9:00', { timeZone }),
    cron(`TZ=${timeZone} 0 9 * * *`),
    at('2027-01-01 09:00', { timeZone }),
  ];
  for (const policy of policies) expect(preview(policyFromJSON(policy.toJSON()), 1)).toEqual([instant]);
});

test.each(['+5:30', '+24:00', '+05:60', '−05:00', 'UTC+2', '+05:30:15'])('the zone %s is refused', (timeZone) => {
  expect(() => daily('9:00', { timeZone })).toThrow(withCode('ERR_INVALID_TIME_ZONE', /'\+05:30'/));
});

test("explain and backfill read local times in the job's zone", async () => {
  const { scheduler, record, runs } = virtualScheduler();
  scheduler.add('report', record, daily('9:00', { timeZone: '+05:30' }));
  await scheduler.start();
  expect(await scheduler.backfill('report', { from: '2026-12-30', until: '2026-12-30 09:00', wait: true })).toBe(1);
  expect(runs.map(({ scheduledTime }) => scheduledTime)).toEqual([new Date('2026-12-30T03:30Z')]);
  expect((await scheduler.explain('report', '2026-12-30 09:00')).reason).toBe('ran');
});
