import { at, cron, every, jitter } from 'tickwright';
import { simulate } from 'tickwright/testing';
import { expect, test, vi } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { iso, scripted } from '../support/time.js';

const on = (time) => `2027-01-01T${time}Z`;
const time = (date) => iso(date).slice(11, -1);

async function outline(policy, options) {
  const { runs, missed } = await simulate(policy, { from: on('00:00'), until: on('04:00'), ...options });
  return [
    ...runs.map(
      (run) =>
        `${time(run.scheduledTime)}: ${time(run.startTime)}-${time(run.endTime)} ${run.outcome} ×${run.attempts}`,
    ),
    ...missed.map(({ from, until, count, reason }) => `${time(from)}-${time(until)}: ${count} ${reason}`),
  ];
}

test('a 40-minute job on the night the clocks change, with the server down from 01:00 to 03:00', async () => {
  expect(
    await outline(cron('30 * * * *', { timeZone: 'Europe/Berlin' }), {
      from: '2027-10-31T00:00+02:00',
      until: '2027-10-31T04:00+01:00',
      runDuration: '40m',
      outages: [{ from: '2027-10-31T01:00+02:00', until: '2027-10-31T03:00+01:00' }],
    }),
  ).toEqual([
    '22:30: 22:30-23:00 interrupted ×1',
    '01:30: 02:00-02:40 succeeded ×1',
    '23:30-00:30: 2 late',
    '02:30-02:30: 1 overlap',
  ]);
});

test('task options apply, and the last run is seen to its end', async () => {
  const runDuration = ({ scheduledTime, attempt }) =>
    scheduledTime.getUTCHours() === 2 && attempt === 1 ? fail() : '2h';
  expect(await outline(every('2h'), { runDuration, timeout: '10m', retry: { attempts: 2, delay: '1m' } })).toEqual([
    '02:00: 02:00-02:11 timedOut ×2',
    '04:00: 04:00-04:21 timedOut ×2',
  ]);
});

test('slots in outages that overlap and outlast the period are reported', async () => {
  const outages = [
    { from: on('02:30'), until: on('09:00') },
    { from: on('02:00'), until: on('03:00') },
  ];
  expect(await outline(every('1h'), { outages })).toEqual([
    '01:00: 01:00-01:00 succeeded ×1',
    '04:00: 09:00-09:00 succeeded ×1',
    '02:00-03:00: 2 late',
  ]);
});

test.each([
  [every('1h'), { until: '2020-01-01T00:00Z' }, 'ERR_INVALID_ARGUMENT', /not be before/],
  [every('1h'), { outages: [{ from: on('01:00') }] }, 'ERR_INVALID_ARGUMENT', /outages\[0\]/],
  [every('1h'), { clock: {} }, 'ERR_INVALID_ARGUMENT', /no option "clock"/],
  [every('1h'), { runDuration: () => '5' }, 'ERR_INVALID_DURATION', /runDuration/],
  [{ calcNextTime: async () => null }, {}, 'ERR_INVALID_ARGUMENT', /synchronous/],
  [scripted(1000, 500), {}, 'ERR_POLICY_FAULT', /previous slot/],
])('bad input %# rejects', async (policy, options, code, message) => {
  await expect(outline(policy, options)).rejects.toEqual(withCode(code, message));
});

test('a period with no slot has no runs', async () => {
  expect(await outline(at('2030-01-01T00:00Z'))).toEqual([]);
});

test.each([
  ['once', ['03:00: 03:30-03:30 succeeded ×1', '04:05: 04:05-04:05 succeeded ×1', '01:05-02:00: 2 late']],
  [
    'all',
    ['01:05', '02:00', '03:00']
      .map((slot) => `${slot}: 03:30-03:30 succeeded ×1`)
      .concat('04:05: 04:05-04:05 succeeded ×1'),
  ],
])('a jittered schedule keeps its backlog under %s', async (missed, expected) => {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  expect(
    await outline(jitter(every('1h'), '10m'), { missed, outages: [{ from: on('00:30'), until: on('03:30') }] }),
  ).toEqual(expected);
});
