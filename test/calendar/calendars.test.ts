import { join } from 'node:path';
import {
  between,
  businessDays,
  cron,
  daily,
  days,
  describe as english,
  every,
  except,
  policyFromJSON,
  rrule,
  union,
} from 'tickwright';
import { describe, expect, test } from 'vitest';
import { jsonOf, tickwright } from '../support/cli.js';
import { withCode } from '../support/errors.js';
import { scratchFolder } from '../support/processes.js';
import { preview, UTC } from '../support/time.js';

const event = (...lines) => ['BEGIN:VEVENT', ...lines, 'END:VEVENT'];
const calendar = (...parts) => ['BEGIN:VCALENDAR', ...parts.flat(), 'END:VCALENDAR', ''].join('\r\n');
const stored = (policy) => policyFromJSON(JSON.parse(JSON.stringify(policy)));

/** Month, day and time in UTC. They must be the same once the policy has been stored. */
function slots(policy, count = 10, from = undefined) {
  expect(stored(policy).toJSON()).toEqual(policy.toJSON());
  expect(preview(stored(policy), count, from)).toEqual(preview(policy, count, from));
  return preview(policy, count, from).map((time) => time.slice(5, 16));
}

describe('edited occurrences', () => {
  const series = event(
    'UID:a',
    'SUMMARY:Sync',
    'DTSTART;TZID=Europe/Berlin:20270104T100000',
    'RRULE:FREQ=DAILY;COUNT=3',
  );
  const edit = (...lines) => event('UID:a', 'RECURRENCE-ID:20270105T090000Z', ...lines);
  const [fourth, fifth, sixth] = ['01-04T09:00', '01-05T09:00', '01-06T09:00'];

  test.each([
    ['keeps its time', [edit('DTSTART:20270105T090000Z')], [fourth, fifth, sixth]],
    ['has no DTSTART', [edit('LOCATION:Roof')], [fourth, fifth, sixth]],
    [
      'is named by its midnight',
      [event('UID:a', 'RECURRENCE-ID;TZID=Europe/Berlin:20270105T000000', 'DTSTART:20270108T120000Z')],
      [fourth, sixth, '01-08T12:00'],
    ],
    ['is moved', [edit('DTSTART:20270108T120000Z')], [fourth, sixth, '01-08T12:00']],
    ['is cancelled', [edit('DTSTART:20270105T090000Z', 'STATUS:CANCELLED')], [fourth, sixth]],
    ['repeats the rule', [edit('DTSTART:20270105T120000Z', 'RRULE:FREQ=DAILY')], [fourth, '01-05T12:00', sixth]],
    [
      'has an earlier version',
      [edit('SEQUENCE:2', 'DTSTART:20270105T130000Z'), edit('SEQUENCE:1', 'DTSTART:20270105T120000Z')],
      [fourth, '01-05T13:00', sixth],
    ],
    [
      'is of another series',
      [event('UID:b', 'RECURRENCE-ID:20270105T090000Z', 'STATUS:CANCELLED')],
      [fourth, fifth, sixth],
    ],
  ])('one that %s', (_, edits, expected) => {
    expect(slots(rrule(calendar(series, ...edits)))).toEqual(expected);
    expect(slots(rrule(calendar(...edits, series)))).toEqual(expected);
  });

  test.each(['VALUE=DATE:20270105', 'TZID=Tokyo Standard Time:20270105T000000', 'X-A=1:20270104T230000Z'])(
    'an all-day occurrence is found by %s',
    (id) => {
      const allDay = event('UID:a', 'DTSTART;VALUE=DATE:20270104', 'RRULE:FREQ=DAILY;COUNT=3');
      const moved = event('UID:a', `RECURRENCE-ID;${id}`, 'DTSTART;VALUE=DATE:20270109');
      expect(slots(rrule(calendar(allDay, moved), UTC))).toEqual(['01-04T00:00', '01-06T00:00', '01-09T00:00']);
    },
  );

  test('an all-day occurrence is found by its midnight in UTC, however far east it is, and keeps its length', () => {
    const allDay = event('UID:a', 'DTSTART;VALUE=DATE:20270104', 'DURATION:P2D', 'RRULE:FREQ=WEEKLY;COUNT=2');
    const options = { timeZone: 'Pacific/Auckland' };
    const moved = event('UID:a', 'RECURRENCE-ID:20270110T110000Z', 'DTSTART;VALUE=DATE:20270107');
    const policy = except(daily('23:00', options), rrule(calendar(allDay, moved), options));
    expect(slots(policy, 4, '2027-01-04T00:00Z').map((time) => time.slice(3, 5))).toEqual(['06', '09', '10', '11']);
  });

  test('a cancelled series takes its edits with it, and a filter judges each edit', () => {
    const moved = edit('DTSTART:20270108T120000Z');
    const other = event('UID:b', 'DTSTART:20270201T090000Z');
    expect(slots(rrule(calendar(series.toSpliced(1, 0, 'STATUS:CANCELLED'), moved, other)))).toEqual(['02-01T09:00']);
    const filter = ({ summary }) => summary === 'Sync';
    expect(slots(rrule(calendar(series, moved, other), { filter }))).toEqual([fourth, sixth, '01-08T12:00']);
    expect(slots(rrule(calendar(series, edit('SUMMARY:Off', 'DTSTART:20270105T090000Z')), { filter }))).toEqual([
      fourth,
      sixth,
    ]);
  });

  test.each([
    [event('UID:a', 'RECURRENCE-ID;RANGE=THISANDFUTURE:20270105T090000Z'), /event "Sync", RECURRENCE-ID with RANGE/],
    [edit('DTSTART:20270205T090000Z', 'DTEND:20270105T100000Z'), /ends days before it starts/],
    [event('SUMMARY:Odd', 'DTSTART:20270230'), /event "Odd", DTSTART must be a real date/],
    [event('SUMMARY:Odd'), /event "Odd", it has no start/],
  ])('what is in doubt is refused, with the name of the event: %#', (other, message) => {
    expect(() => rrule(calendar(series, other))).toThrow(withCode('ERR_INVALID_EXPRESSION', message));
  });
});

test('several events and rules are joined, and one with no time left is passed over', () => {
  const policy = rrule(
    calendar(
      event('DTSTART:20270104T090000Z', 'RRULE:FREQ=DAILY;COUNT=2', 'RRULE:FREQ=WEEKLY;COUNT=2'),
      event('DTSTART;TZID=Asia/Tokyo:20270106T090000', 'DESCRIPTION:The back', ' end: is down', ' END:VEVENT'),
      event('DTSTART:20270301T090000Z', 'RRULE:FREQ=DAILY;UNTIL=20270101'),
      ['BEGIN:VTODO', 'SUMMARY:Some day', 'END:VTODO'],
    ),
  );
  expect(slots(policy)).toEqual(['01-04T09:00', '01-05T09:00', '01-06T00:00', '01-11T09:00']);
  expect(english(policy)).toMatch(/2 times, and every week .*; and also on 2027-01-06 09:00 \(Asia\/Tokyo\)/);
});

describe('zones', () => {
  const inZone = (id) => event(`DTSTART;TZID="${id}":20270701T090000`, 'DTEND;TZID=Nowhere:20270701T100000');
  const spelledOut = (id) => ['BEGIN:VTIMEZONE', `TZID:${id.replace(',', '\\,')}`, 'END:VTIMEZONE'];

  test.each([
    ['Pacific Standard Time', '16:00'],
    ['GMT Standard Time', '08:00'],
    ['GMT', '09:00'],
    ['Pacific Standard Time (Mexico)', '16:00'],
    ['Russia Time Zone 3', '05:00'],
    ['UTC-02', '11:00'],
    ['tzone://Microsoft/Utc', '09:00'],
    ['UTC+05:30', '03:30'],
    ['/mozilla.org/20050126_1/Europe/Berlin', '07:00'],
    ['/America/New_York', '13:00'],
    ['/example.org/America/Argentina/Salta', '12:00'],
  ])('TZID=%s', (id, time) => {
    expect(slots(rrule(calendar(inZone(id)), { timeZone: 'Asia/Tokyo' }))).toEqual([`07-01T${time}`]);
  });

  test('timeZone stands for one zone that is only spelled out, and not for a misspelt one', () => {
    const id = '(UTC+01:00) Amsterdam, Berlin';
    const options = { timeZone: 'Europe/Berlin', filter: () => true };
    const text = calendar(spelledOut(id), inZone(id));
    expect(slots(rrule(text, options))).toEqual(['07-01T07:00']);
    const badZone = (message) => withCode('ERR_INVALID_TIME_ZONE', message);
    expect(() => rrule(text)).toThrow(badZone(/spells out.*Amsterdam.*timeZone/));
    expect(() => rrule(calendar(inZone('America/Chikago')), options)).toThrow(badZone(/Chikago/));
    const two = calendar(spelledOut(id), spelledOut('Other'), inZone(id), inZone('Other'));
    expect(() => rrule(two, options)).toThrow(badZone(/two zones/));
  });
});

const HOLIDAYS = calendar(
  'X-WR-TIMEZONE:UTC',
  event('SUMMARY:Christmas', 'DESCRIPTION:Public holiday', 'DTSTART;VALUE=DATE:20001225', 'RRULE:FREQ=YEARLY'),
  event('SUMMARY:Eve\\, quiet', 'CATEGORIES:Observance,A\\, B', 'DESCRIPTION:One\\ntwo', 'DTSTART;VALUE=DATE:20271224'),
  event('SUMMARY:Closed', 'DESCRIPTION:Public holiday', 'DTSTART;VALUE=DATE:20271228', 'DTEND;VALUE=DATE:20271230'),
);

describe('all-day events', () => {
  const timeZone = 'America/New_York';
  const filter = ({ description }) => description === 'Public holiday';
  const holidays = rrule(HOLIDAYS, { filter });
  const evenings = daily('18:00', { timeZone });
  const dates = (policy, count = 4) => slots(policy, count, '2027-12-24T06:00Z').map((time) => time.slice(3, 5));

  test('the filter is given the texts, and only the times of what it keeps are stored', () => {
    const seen = [];
    rrule(HOLIDAYS, { filter: (texts) => seen.push(texts) });
    expect(seen[1]).toEqual({ summary: 'Eve, quiet', description: 'One\ntwo', categories: ['Observance', 'A, B'] });
    expect(holidays.toJSON().rrule).not.toMatch(/20271224|Christmas|Public/);
    expect(() => rrule(HOLIDAYS, { filter: () => false })).toThrow(/keeps none/);
    expect(() => rrule(HOLIDAYS, { filter: async () => false })).toThrow(/not with a promise/);
  });

  test.each([
    ['itself', holidays],
    ['days', days(holidays)],
    ['a union', union(rrule('DTSTART:20300101T090000Z FREQ=DAILY'), holidays)],
    ['between', between(holidays, { from: '2027-01-01T00:00Z' })],
  ])('except leaves out each whole day, given %s', (_, excluded) => {
    expect(dates(except(evenings, excluded))).toEqual(['24', '26', '27', '30']);
  });

  test("the days are those of the schedule's zone, unless days is given another", () => {
    const hours = cron('0 0,19,23 * * *', { timeZone });
    const around = (excluded) => slots(except(hours, excluded), 3, '2027-12-24T12:00Z');
    expect(around(holidays)).toEqual(['12-25T00:00', '12-25T04:00', '12-26T05:00']);
    expect(around(days(holidays, UTC))).toEqual(['12-26T00:00', '12-26T04:00', '12-26T05:00']);
    expect(slots(except(every('1s'), holidays), 1, '2027-12-27T23:59:59Z')).toEqual(['12-30T00:00']);
  });

  test.each([
    ['DTSTART;VALUE=DATE:20271225\nDURATION:P2D', ['24', '27']],
    ['DTSTART:20271225\nDURATION:PT86400S', ['24', '26']],
    ['DTSTART;TZID=Asia/Tokyo:20271225T000000\nDTEND;TZID=Asia/Tokyo:20271226T235900', ['24', '27']],
    ['DTSTART:20271225T000000Z\nDTEND:20271225T010000Z', ['24', '25']],
    ['DTSTART:20271224T230000Z\nDURATION:P3D', ['25', '26']],
    ['DTSTART;VALUE=DATE:20271224\nRRULE:FREQ=DAILY;COUNT=3\nEXDATE:20271225', ['25', '27']],
    ['DTSTART;VALUE=DATE:20271224\nRRULE:FREQ=DAILY;BYHOUR=3', ['24', '25']],
  ])('an event with %j', (lines, expected) => {
    expect(dates(except(evenings, rrule(calendar(event(lines)), UTC)), 2)).toEqual(expected);
  });

  test('businessDays moves a slot off them', () => {
    const policy = businessDays(cron('0 9 28 12 *', { timeZone }), { holidays });
    expect(dates(policy, 1)).toEqual(['30']);
    expect(english(policy)).toMatch(/Sunday and the days of 2 all-day events to the next/);
    const both = union(holidays, rrule(calendar(event('DTSTART:20271230'))));
    expect(dates(businessDays(cron('0 9 28 12 *', { timeZone }), { holidays: both }), 1)).toEqual(['31']);
    const closed = businessDays(evenings, { holidays: rrule('DTSTART:20270101 FREQ=DAILY', UTC) });
    expect(() => preview(closed, 1, '2027-06-01T00:00Z')).toThrow(withCode('ERR_SEARCH_LIMIT', /no business day/));
  });

  test('days and holidays refuse a schedule that covers no day', () => {
    expect(() => days(rrule('DTSTART:20270101T090000Z FREQ=DAILY'))).toThrow(/no all-day event/);
    expect(() => businessDays(evenings, { holidays: evenings })).toThrow(/dates.*a calendar from rrule/);
  });
});

describe('in a settings file', () => {
  const later = HOLIDAYS.replaceAll('2027', '2127');
  const settings = (policy) => `timeZone: UTC\njobs:\n  a:\n    command: 'true'\n    ${policy}\n`;
  const check = (policy, files = {}) =>
    tickwright(
      scratchFolder({ 'etc/days.ics': later, 'etc/jobs.yaml': settings(policy), ...files }),
      'check',
      'etc/jobs.yaml',
    );

  test.each([
    ["except: [{ daily: '9:00' }, { days: ./days.ics }]", ['26', '27', '30']],
    ["except: [{ daily: '9:00' }, { rrule: { file: days.ics, filter: public HOLIDAY } }]", ['24', '26', '27', '30']],
    ["businessDays: { cron: '0 9 24,28 * *' }\n    holidays: { file: days.ics, exclude: [observance] }", ['24', '30']],
    ['rrule: { file: days.ics, filter: [closed, quiet] }', ['24', '28']],
  ])('%s', async (policy, expected) => {
    // A byte order mark, and a fold in the middle of a character.
    const bytes = Buffer.from(`\xef\xbb\xbf${later.replace('Christmas', 'No\xc3\r\n \xabl')}`, 'latin1');
    const folder = scratchFolder({ 'etc/days.ics': bytes, 'etc/jobs.yaml': settings(policy) });
    const period = ['--from', '2127-12-23 12:00', '--until', '2127-12-30 12:00'];
    const { runs } = await jsonOf(folder, 'simulate', 'etc/jobs.yaml', ...period);
    expect(runs.map(({ time }) => time.slice(8, 10))).toEqual(expected);
  });

  test('check says when the listed holidays have run out', async () => {
    const policy = (holidays) => `businessDays: { daily: '9:00' }\n    holidays: ${holidays}`;
    const old = { 'etc/old.ics': HOLIDAYS.replaceAll('2027', '2020') };
    const ranOut = { code: 0, stderr: expect.stringMatching(/line 6: jobs.a.holidays: .*run out.*2020-12-29/) };
    expect(await check(policy('old.ics'), old)).toMatchObject(ranOut);
    expect(await check(policy('[2020-12-29]'))).toMatchObject(ranOut);
    expect(await check(policy('days.ics'))).toMatchObject({ code: 0, stderr: '' });
  });

  test.each([
    ['rrule: none.ics', /line 5: jobs.a.rrule: .*cannot be read.*ENOENT/],
    ['rrule: big.ics', /limit of 1 MB/],
    ['rrule: { file: days.ics, filtre: x }', /no option "filtre".*"filter"/],
    ['rrule: { file: days.ics, filter: nothing }', /keeps none/],
  ])('%s is refused', async (policy, message) => {
    const { code, stderr } = await check(policy, { 'etc/big.ics': ' '.repeat(2 ** 20 + 1) });
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  });

  test('other plain data cannot name a file', () => {
    const file = join(scratchFolder({ 'days.ics': later }), 'days.ics');
    for (const data of [{ rrule: file }, { rrule: { file } }, { businessDays: { daily: '9:00' }, holidays: file }])
      expect(() => policyFromJSON(data)).toThrow(/only a settings file/);
  });
});
