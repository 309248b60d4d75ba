import { cron, daily } from 'tickwright';
import { afterEach, expect, test, vi } from 'vitest';
import { withCode } from '../support/errors.js';
import { preview, UTC } from '../support/time.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const REFUSAL = withCode('ERR_INVALID_TIME_ZONE', /host's time zone.*Pass timeZone/);

test.each([
  ['', '12:00'],
  ['UTC0', '12:00'],
  ['GMT+0', '12:00'],
  ['<+00>0', '12:00'],
  ['Etc/GMT-8', '04:00'],
  ['EST5EDT', '17:00'],
  [':Europe/Berlin', '11:00'],
  ['posix/Asia/Kolkata', '06:30'],
  [':/usr/share/zoneinfo/Asia/Seoul', '03:00'],
  ['/usr/share/zoneinfo/posix/Asia/Tokyo', '03:00'],
])('with TZ=%s, noon is at %s UTC', (variable, time) => {
  vi.stubEnv('TZ', variable);
  expect(preview(daily('12:00'), 1)).toEqual([`2027-01-01T${time}Z`]);
});

test.each([
  'GMT-8',
  'GMT+8',
  'GMT+5:30',
  'UTC+3',
  'JST-9',
  'IST-5:30',
  '<+08>-8',
  '+08:00',
  'CET-1CEST,M3.5.0,M10.5.0/3',
  'GMT0BST,M3.5.0/1,M10.5.0',
  'EST5EDT,M3.2.0,M11.1.0',
  'BST',
  'Nowhere/Special',
])('with TZ=%s, a policy needs a timeZone', (variable) => {
  vi.stubEnv('TZ', variable);
  expect(() => cron('0 12 * * *')).toThrow(REFUSAL);
  expect(preview(cron('0 12 * * *', UTC), 1)).toEqual(['2027-01-01T12:00Z']);
});

test("with no TZ, a name from Intl that is at odds with the host's clock is not trusted", () => {
  vi.stubEnv('TZ', undefined);
  vi.spyOn(Date.prototype, 'getTimezoneOffset').mockReturnValue(-77);
  expect(() => cron('0 12 * * *')).toThrow(REFUSAL);
});
