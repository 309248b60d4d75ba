import { cron, describe as english, parsePolicy, policyFromJSON, scheduled } from 'tickwright';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { withCode } from '../support/errors.js';
import { virtualScheduler } from '../support/schedulers.js';
import { preview, UTC } from '../support/time.js';

const stored = (policy) => policyFromJSON(JSON.parse(JSON.stringify(policy)));
const refusal = (message) => withCode('ERR_INVALID_EXPRESSION', message);

describe('AWS', () => {
  test('its text has the minute first, the year last and Sunday as 1, and is in UTC', () => {
    vi.stubEnv('TZ', 'Asia/Tokyo');
    onTestFinished(() => void vi.unstubAllEnvs());
    const texts = ['cron(0 8 ? * 2-6 *)', ' CRON( 0 8 ? * MON-FRI 2027 ) '];
    for (const policy of [...texts.map((text) => parsePolicy(text)), cron('0 8 ? * 2-6 *', { dialect: 'aws' })]) {
      for (const copy of [policy, stored(policy)])
        expect(preview(copy, 3)).toEqual(['2027-01-01T08:00Z', '2027-01-04T08:00Z', '2027-01-05T08:00Z']);
    }
    expect(preview(cron('cron(15 10 ? * 6L 2028)', { timeZone: 'Europe/Berlin' }), 1)).toEqual(['2028-01-28T09:15Z']);
  });

  test('its mistakes are worded in its own terms', () => {
    expect(() => cron('cron(0 8 * * *)')).toThrow(refusal(/AWS's cron needs 6 fields.*has 5/));
    expect(() => cron('cron(0 8 ? * 0 *)')).toThrow(refusal(/"0" in the day of week field is out of range/));
    expect(() => cron('cron(0 8 1 * 2 *)')).toThrow(refusal(/dayRule/));
    expect(() => cron('cron(0 8 * * ? *)', { dialect: 'spring' })).toThrow(refusal(/is AWS's, but dialect/));
    expect(preview(stored(cron('cron(0 8 2 * 2 *)', { dayRule: 'or' })), 2)).toEqual([
      '2027-01-02T08:00Z',
      '2027-01-04T08:00Z',
    ]);
  });
});

describe('Spring', () => {
  const spring = (text, options = {}) => cron(text, { dialect: 'spring', ...UTC, ...options });

  test('both day fields must match, unless dayRule says otherwise', () => {
    expect(preview(stored(spring('0 0 0 1-7 * MON')), 2)).toEqual(['2027-01-04T00:00Z', '2027-02-01T00:00Z']);
    expect(preview(stored(spring('0 0 0 1-7 * MON', { dayRule: 'or' })), 1)).toEqual(['2027-01-02T00:00Z']);
  });

  test.each([
    ['0', 'Sunday'],
    ['7', 'Sunday'],
    ['1', 'Monday'],
    ['*/2', 'Wednesday and Friday, Sunday and Monday'],
    ['FRI/2', 'Friday and Sunday'],
    ['SUN/2', 'Sunday'],
  ])('the day of week %s is %s', (field, names) => {
    const words = (text) => text.match(/\w+day/g).sort();
    expect(words(english(spring(`0 0 9 ? * ${field}`)))).toEqual(words(names));
  });

  test('it has six fields, or is a macro', () => {
    expect(() => spring('0 9 * * *')).toThrow(refusal(/Spring's cron needs 6 fields/));
    expect(preview(spring('@weekly'), 1)).toEqual(['2027-01-03T00:00Z']);
  });
});

describe("Jenkins's H", () => {
  const hashed = (text, key, options = {}) => cron(text, { key, ...UTC, ...options });

  // Stored jobs and users' plans depend on these, so they must never change.
  test.each([
    ['H 4 * * *', 'report', 'At 04:21 every day'],
    ['H 4 * * *', 'backup', 'At 04:30 every day'],
    ['H/15 * * * *', 'report', 'At minutes 5, 20, 35 and 50 of every hour'],
    ['h(0-29) H(1-5) * * THU', 'report', 'At 03:10 on Thursday'],
    ['H(0-29)/10 3 H MARCH *', 'report', 'At 03:03, 03:13 and 03:23 on the 25th in March'],
    ['H H H * H H', 'report', 'At 10:21:10 on Sunday in June'],
  ])('%s with the key %s is pinned', (text, key, words) => {
    const policy = hashed(text, key);
    expect(english(policy)).toBe(`${words} (UTC)`);
    expect(english(stored(policy))).toBe(`${words} (UTC)`);
  });

  test('it stays within its range, picks only days that every month has, and spreads the keys', () => {
    const keys = Array.from({ length: 300 }, (_, index) => `job-${index}`);
    const picked = (text, read, options) =>
      new Set(keys.map((key) => read(new Date(preview(hashed(text, key, options), 1)[0]))));
    expect(picked('H(10-19) 4 * * *', (date) => date.getUTCMinutes())).toEqual(
      new Set([10, 11, 12, 13, 14, 15, 16, 17, 18, 19]),
    );
    expect(Math.max(...picked('0 4 H * *', (date) => date.getUTCDate()))).toBe(28);
    for (const dialect of ['unix', 'quartz'])
      expect(picked('0 0 4 ? * H', (date) => date.getUTCDay(), { dialect }).size).toBe(7);
    expect(picked('0 4 * * H(6-7)', (date) => date.getUTCDay())).toEqual(new Set([6, 0]));
  });

  test('it needs a key, a sound range and, with both day fields, a dayRule', () => {
    expect(() => cron('H 4 * * *')).toThrow(refusal(/needs the option key/));
    expect(() => hashed('H(0-60) 4 * * *', 'a')).toThrow(refusal(/"H\(0-60\)" in the minute field is out of range/));
    expect(() => hashed('H(30-10) 4 * * *', 'a')).toThrow(refusal(/backwards/));
    expect(() => hashed('H5 4 * * *', 'a')).toThrow(refusal(/H is written as/));
    expect(() => hashed('H 4 1-7 * MON', 'a')).toThrow(refusal(/Jenkins/));
    expect(hashed('0 4 * * *', 'unused').toJSON()).toEqual({ cron: '0 4 * * *', ...UTC });
  });

  test("a job's name is the key", async () => {
    const { scheduler } = virtualScheduler();
    const keyOf = async (name) => (await scheduler.get(name)).policy.key;
    scheduler.define('work', () => {});
    await scheduler.create('created', { handler: 'work', policy: { cron: 'H 4 * * *' } });
    await scheduler.create('moved', { handler: 'work', policy: { every: '1h' } });
    await scheduler.reschedule('moved', { cron: 'H 5 * * *' });
    await scheduler.create('keyed', { handler: 'work', policy: { cron: 'H 4 * * *', key: 'own' } });
    class Reports {
      send() {}
    }
    scheduled('H 4 * * *')(Reports.prototype, 'send', { value: Reports.prototype.send });
    scheduler.attach(new Reports());
    expect(await Promise.all(['created', 'moved', 'keyed', 'Reports.send'].map(keyOf))).toEqual([
      'created',
      'moved',
      'own',
      'Reports.send',
    ]);
  });
});

test.each([
  ['30 9 * * MON', { cron: '30 9 * * MON', ...UTC }],
  ['@daily', { cron: '@daily', ...UTC }],
  ['30;9;*;*;*;MON', { calendar: '30;9;*;*;*;MON', ...UTC }],
  ['30 ; 9 ; * ; * ; * ; MON', { calendar: '30 ; 9 ; * ; * ; * ; MON', ...UTC }],
  ['rate(15 minutes)', { every: '15m' }],
  ['rate(1 day)', { every: '1d' }],
  [' @every 1h30m\n', { every: '1h30m' }],
  ['2027-03-05 09:00', { at: ['2027-03-05T09:00:00.000Z'] }],
  ['2027-03-05T09:00+01:00', { at: ['2027-03-05T08:00:00.000Z'] }],
  ['at(2027-03-05T09:00:00)', { at: ['2027-03-05T09:00:00.000Z'] }],
  ['DTSTART:20270305T090000Z\nRRULE:FREQ=DAILY', { rrule: 'DTSTART:20270305T090000Z\nRRULE:FREQ=DAILY' }],
])('parsePolicy reads %j', (text, data) => {
  expect(parsePolicy(text, { ...UTC, key: 'unused' }).toJSON()).toEqual(data);
});

test('parsePolicy passes its options on, and refuses what is not one', () => {
  expect(preview(parsePolicy('freq=daily', { from: '2027-03-05 09:00', timeZone: '+01:00' }), 1)).toEqual([
    '2027-03-05T08:00Z',
  ]);
  expect(preview(parsePolicy('rate(7 days)', { from: '2027-01-05T09:00Z' }), 1)).toEqual(['2027-01-05T09:00Z']);
  expect(preview(parsePolicy('0 0 0 1-7 * MON', { dialect: 'spring', ...UTC }), 1)).toEqual(['2027-01-04T00:00Z']);
  expect(() => parsePolicy('@daily', { timezone: 'UTC' })).toThrow(/no option "timezone"/);
  expect(() => parsePolicy('2027-03-05 09:00')).toThrow(/unless a timeZone is named/);
  expect(() => parsePolicy('rate(5)')).toThrow(withCode('ERR_INVALID_DURATION', /no unit/));
});

test.each([
  ['@reboot', /runOnStart: true/],
  ['@reboot /usr/bin/start', /runOnStart: true/],
  ['0 3 * * * /usr/bin/backup', /whole line of a crontab.*"0 3 \* \* \*".*"\/usr\/bin\/backup"/],
  ['17 * * * * root cd / && run-parts /etc/cron.hourly; true', /whole line of a crontab.*"17 \* \* \* \*"/],
  ['@daily ./backup.sh', /whole line of a crontab.*"@daily"/],
  ['0 3 * * * backup', /whole line of a crontab.*"backup" is not a day of week/],
  ['0 3 * * * # nightly', /ends in a comment/],
  ['0 8 ? * 2-6 *', /AWS's six fields.*"cron\(0 8 \? \* 2-6 \*\)"/],
  ['0/15 * * * ? *', /AWS's six fields/],
  ['0 12 1 1 * 2028', /AWS's six fields/],
  ['0 5 */100,1-7 * SUN', /^(?!.*every\().*SUN#1/],
  ['${BACKUP_CRON}', /variable that was not set/],
  ['undefined', /variable that was not set/],
  ['"0 9 * * *"', /quotes around it/],
  ['0 0 9 * * MONDY', /"MONDY" in the day of week field/],
  ['0 0 9 * * 1/0', /step of 0/],
])('%s is refused with what to write', (text, advice) => {
  for (const read of [cron, parsePolicy]) expect(() => read(text)).toThrow(refusal(advice));
});

test.each([
  ['RRULE:FREQ=DAILY;BYHOUR=9', /iCalendar rule.*rrule\(\)/],
  ['FREQ=DAILY', /iCalendar rule/],
  ['rate(5 minutes)', /interval.*parsePolicy/],
  ['@every 5m', /interval.*every/],
  ['2027-03-05 09:00', /one date and time/],
])('cron says who reads %s', (text, advice) => {
  expect(() => cron(text)).toThrow(refusal(advice));
});

test('@scheduled says that an undefined schedule may be an unset variable', () => {
  expect(() => scheduled(undefined)).toThrow(refusal(/got undefined.*environment variable.*not set/));
});

describe('systemd', () => {
  test.each([
    ['Mon..Fri *-*-* 09:30', ['2027-01-01T09:30Z', '2027-01-04T09:30Z']],
    ['OnCalendar=weekly', ['2027-01-04T00:00Z', '2027-01-11T00:00Z']],
    ['quarterly', ['2027-04-01T00:00Z', '2027-07-01T00:00Z']],
    ['semiannually Asia/Tokyo', ['2027-06-30T15:00Z', '2027-12-31T15:00Z']],
    ['*:0/15', ['2027-01-01T00:15Z', '2027-01-01T00:30Z']],
    ['9..17/4:00:30.000', ['2027-01-01T09:00:30Z', '2027-01-01T13:00:30Z']],
    ['Wed, 17:48', ['2027-01-06T17:48Z', '2027-01-13T17:48Z']],
    ['Fri *-*-13', ['2027-08-13T00:00Z', '2028-10-13T00:00Z']],
    ['*-02~3', ['2027-02-26T00:00Z', '2028-02-27T00:00Z']],
    ['Mon *-05~07/1', ['2027-05-31T00:00Z', '2028-05-29T00:00Z']],
    ['*-01~2..5/2', ['2027-01-28T00:00Z', '2027-01-30T00:00Z']],
    ['*-01~5/3', ['2027-01-27T00:00Z', '2027-01-30T00:00Z']],
    ['28..29-03-05 6:00', ['2028-03-05T06:00Z', '2029-03-05T06:00Z']],
    ['2027-03-05 09:00 Europe/Berlin', ['2027-03-05T08:00Z']],
  ])('%s', (text, times) => {
    for (const policy of [cron(text, { ...UTC, dialect: 'systemd' }), stored(parsePolicy(text, UTC))])
      expect(preview(policy, 2)).toEqual(times);
    expect(() => cron(text)).toThrow(refusal(/Pass dialect: 'systemd'/));
  });

  test('digits alone need the dialect, and a mistake is named', () => {
    const systemd = { ...UTC, dialect: 'systemd' };
    expect(() => parsePolicy('9-17', UTC)).toThrow(refusal(/needs 5 fields/));
    expect(preview(parsePolicy('9-17', systemd), 1)).toEqual(['2027-09-17T00:00Z']);
    expect(() => parsePolicy('25:00')).toThrow(refusal(/"25" in the hour field/));
    expect(() => parsePolicy('*-*~0')).toThrow(refusal(/after ~/));
    expect(() => parsePolicy('0 9 * * *', systemd)).toThrow(refusal(/weekdays, a date, a time and a zone/));
  });
});

test.each([
  ['H/1 * * * *', { key: 'a' }, 'H * * * *'],
  ['0 H(8-17)/1 * * *', { key: 'a' }, '0 H(8-17) * * *'],
  ['0 0 9 * * SUN-SUN', { dialect: 'spring' }, '0 0 9 * * *'],
  ['0 0 9 * * 7-7/2', { dialect: 'spring' }, '0 0 9 * * SUN,TUE,THU,SAT'],
  ['0 0 9 * * 0-0', { dialect: 'spring' }, '0 0 9 * * SUN'],
  ['cron(0 9 ? * L *)', {}, 'cron(0 9 ? * SAT *)'],
  ['0 0 9 ? * L', { dialect: 'quartz' }, '0 0 9 ? * SAT'],
])('%s means what it does at home', (text, options, same) => {
  expect(preview(cron(text, options), 30)).toEqual(preview(cron(same, options), 30));
});

describe('a time that was given in a zone', () => {
  const timeZone = 'America/New_York';

  test.each([
    [parsePolicy('2027-03-05 09:00', { timeZone })],
    [parsePolicy('@every 7h', { from: '2027-03-05 09:00', timeZone })],
    [policyFromJSON({ between: { daily: '9:00' }, from: '2027-03-05 09:00', timeZone })],
    [policyFromJSON({ union: [{ at: '2027-03-05 09:00' }], timeZone })],
  ])('is described in that zone: %#', (policy) => {
    for (const same of [policy, stored(policy)]) expect(english(same)).toContain('2027-03-05 09:00 (America/New_York)');
  });

  test('makes no new policy of the same instants', async () => {
    const { scheduler, clock, record } = virtualScheduler();
    const from = '2027-01-01T00:07Z';
    scheduler.define('work', record);
    await scheduler.start();
    await scheduler.create('a', { handler: 'work', policy: { every: '1h', from }, maxCount: 2 });
    await clock.advance('3h');
    await scheduler.create('a', {
      handler: 'work',
      policy: { every: '1h', from, timeZone },
      maxCount: 2,
      replace: true,
    });
    expect(await scheduler.get('a')).toMatchObject({ state: 'finished' });
  });
});
