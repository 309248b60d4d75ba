import { CalendarTriggerPolicy, cron, nextTimes, policyFromJSON, scheduled } from 'tickwright';
import { loadScheduler } from 'tickwright/config';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { START, UTC } from '../support/time.js';

const REFUSAL = withCode('ERR_INVALID_EXPRESSION', /dayRule: 'and'.*dayRule: 'or'/);
const runsIn2027 = (policy) =>
  nextTimes(policy, 366, START - 1).filter((time) => time.getUTCFullYear() === 2027).length;

test.each([
  ['0 0 0 1-7 * MON', 12, 124],
  ['0 20 */2 * 1-5', 133, 314],
  ['0 0 0 13 * FRI 2027', 1, 64],
  ['0 0 1 * */7', 1, 63],
  ['CRON_TZ = UTC  0 0 */1 * MON ', 52, 365],
])('%s is refused until it has a dayRule, which its data keeps', (text, both, either) => {
  expect(() => cron(text, UTC)).toThrow(REFUSAL);
  expect(() => cron(text, { dialect: 'unix' })).toThrow(REFUSAL);
  for (const [dayRule, count] of Object.entries({ and: both, or: either })) {
    const data = cron(text, { ...UTC, dayRule }).toJSON();
    expect([data, runsIn2027(policyFromJSON(data))]).toEqual([{ cron: text, ...UTC, dayRule }, count]);
  }
});

test.each(['0 0 1-7 * MON', 'TZ=UTC 0 0 1-7 * MON', '0 0 0 */2 * *', '0 0 0 ? * MON', '0 0 0 1 * ? 2027', '@weekly'])(
  '%s needs no dayRule, and its data has none',
  (text) => {
    for (const dayRule of [undefined, 'or'])
      expect(cron(text, { ...UTC, dayRule }).toJSON()).toEqual({ cron: text, ...UTC });
  },
);

test('five plain fields and CalendarTriggerPolicy mean "or"', () => {
  const policies = [cron('0 0 1-7 * MON', UTC), new CalendarTriggerPolicy('0;20;*/2;*;*;1-5', UTC)];
  expect(policies.map(runsIn2027)).toEqual([124, 314]);
});

test.each([
  ['0 0 0 1-7 * MON', {}, /1st Monday.*MON#1/],
  ['0 0 0 15-21 * 6', { dialect: 'quartz' }, /3rd Friday.*FRI#3/],
  ['0 0 0 29-31 * 7', {}, /5th Sunday.*SUN#5/],
  ['0 0 0 2-8 * MON', {}, /^[^#]*$/],
  ['0 0 0 1-6 * MON', {}, /^[^#]*$/],
  ['0 0 0 1-7 * MON-FRI', {}, /^[^#]*$/],
])('the refusal of %s offers # only where it fits', (text, options, message) => {
  expect(() => cron(text, options)).toThrow(withCode('ERR_INVALID_EXPRESSION', message));
});

test('plain data, settings and the decorator refuse it too', async () => {
  const data = { cron: '0 0 0 1-7 * MON' };
  expect(() => policyFromJSON({ union: [data] })).toThrow(REFUSAL);
  expect(() => scheduled(data.cron)).toThrow(REFUSAL);
  await expect(loadScheduler({ jobs: { report: { run: () => {}, ...data } } })).rejects.toThrow(
    /jobs\.report\.cron.*dayRule: 'and'/,
  );
});
