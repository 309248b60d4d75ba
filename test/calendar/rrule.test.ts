import fc from 'fast-check';
import { RRuleTemporal } from 'rrule-temporal';
import {
  between,
  businessDays,
  cron,
  daily,
  days,
  describe as english,
  except,
  intersection,
  nextTimes,
  policyFromJSON,
  previousTimes,
  rrule,
  spread,
  union,
} from 'tickwright';
import { simulate } from 'tickwright/testing';
import { describe, expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { DAY, iso, preview, UTC } from '../support/time.js';

const NEW_YORK = 'DTSTART;TZID=America/New_York';
const all = (text, options = UTC) => preview(rrule(text, options), 20, '1900-01-01T00:00Z');
const fromMonday = (rule) => `DTSTART:20270104T090000Z\nRRULE:${rule}`;

describe('text as calendars export it and people type it', () => {
  const TIMES = ['2027-03-01T08:00Z', '2027-03-10T08:00Z', '2027-03-15T08:00Z'];
  const [start, rule, first, second] = [
    'DTSTART;TZID=Europe/Berlin:20270301T090000',
    'FREQ=WEEKLY;BYDAY=MO,WE;COUNT=5',
    'EXDATE;TZID=Europe/Berlin:20270303T090000',
    'EXDATE:20270308T080000Z',
  ];
  const lines = [start, `RRULE:${rule}`, first, second];
  const exported = [
    'BEGIN:VCALENDAR',
    'VERSION:2.0',
    'BEGIN:VTIMEZONE',
    'TZID:Europe/Berlin',
    'BEGIN:DAYLIGHT',
    'DTSTART:19700329T020000',
    'RRULE:FREQ=YEARLY;BYMONTH=3;BYDAY=-1SU',
    'END:DAYLIGHT',
    'END:VTIMEZONE',
    'BEGIN:VEVENT',
    'DESCRIPTION:It was written as',
    ' RRULE:FREQ=DAILY before',
    'ATTENDEE;CN="Ops: on call; weekdays":mailto:ops@example.com',
    ...lines,
    'BEGIN:VALARM',
    'TRIGGER:-PT15M',
    'END:VALARM',
    'END:VEVENT',
    'END:VCALENDAR',
  ];

  test.each([
    ['plain lines', lines.join('\n')],
    ['CRLF, with a byte order mark and a last line end', `\uFEFF${lines.join('\r\n')}\r\n`],
    ['folded lines', lines.join('\r\n').replace('BYDAY', 'BY\r\n DAY').replace('0303T', '03\r\n\t03T')],
    ['a fold after the name', lines.join('\r\n').replace('RRULE:', 'RRULE:\r\n ')],
    ['lower case', lines.join('\n').toLowerCase()],
    ['no RRULE: prefix', [start, rule, first, second].join('\n')],
    ['any order, and a last semicolon', [second, `${rule};`, first, start].join('\n')],
    ['one EXDATE with two values', [start, rule, 'EXDATE:20270303T080000Z,20270308T080000Z'].join('\n')],
    ['dates in EXDATE', [start, rule, 'EXDATE;VALUE=DATE:20270303,20270308'].join('\n')],
    ['a floating EXDATE', [start, rule, 'EXDATE:20270303T090000,20270308T090000'].join('\n')],
    ['a quoted TZID', lines.join('\n').replaceAll('Europe/Berlin', '"Europe/Berlin"')],
    ['an indented template', `\n    ${lines.join('\n    ')}\n  `],
    ['an indented template with no prefix', `\n    ${[start, rule, first, second].join('\n    ')}\n  `],
    ['one line', lines.join(' ')],
    ['escaped line ends', lines.join('\\r\\n')],
    ['other lines of an event', ['SUMMARY:Stand-up', 'DTEND:20270301T081500Z', ...lines].join('\n')],
    ['a whole export', exported.join('\r\n')],
    ['a whole export, indented', exported.join('\n  ')],
  ])('%s', (_, text) => {
    expect(all(text)).toEqual(TIMES);
  });
});

test('timeZone is the zone of floating times and dates, and from stands in for DTSTART', () => {
  const tokyo = { timeZone: 'Asia/Tokyo' };
  const twice = 'RRULE:FREQ=DAILY;COUNT=2';
  expect(all(`DTSTART:20270301T090000\n${twice}`, tokyo)).toEqual(['2027-03-01T00:00Z', '2027-03-02T00:00Z']);
  expect(all(`DTSTART;VALUE=DATE:20270301\n${twice}`, tokyo)).toEqual(['2027-02-28T15:00Z', '2027-03-01T15:00Z']);
  expect(all(`DTSTART:20270301T090000Z\n${twice}`, tokyo)).toEqual(['2027-03-01T09:00Z', '2027-03-02T09:00Z']);
  for (const from of ['2027-03-01 09:00', '2027-03-01T00:00:00.250Z'])
    expect(all(twice, { ...tokyo, from })).toEqual(['2027-03-01T00:00Z', '2027-03-02T00:00Z']);
});

test('UNTIL is included, a date in it lasts all day, and RDATE adds times that COUNT does not count', () => {
  const [monday, tuesday] = ['2027-01-04T09:00Z', '2027-01-05T09:00Z'];
  for (const until of ['20270105T090000Z', '20270105T090000', '20270105'])
    expect(all(fromMonday(`FREQ=DAILY;UNTIL=${until}`))).toEqual([monday, tuesday]);
  const added = 'RDATE;VALUE=DATE:20270101\nRDATE;VALUE=PERIOD:20270201T120000Z/PT1H,20270104T090000Z/PT1H';
  expect(all(`${fromMonday('FREQ=DAILY;COUNT=2')}\n${added}`)).toEqual([
    '2027-01-01T09:00Z',
    monday,
    tuesday,
    '2027-02-01T12:00Z',
  ]);
  expect(all('DTSTART:20270104T090000Z\nRDATE:20270105T090000Z')).toEqual([monday, tuesday]);
});

describe('clock changes', () => {
  test('a skipped time runs when the gap ends, as for daily', () => {
    const times = preview(rrule(`${NEW_YORK}:20270312T023000\nFREQ=DAILY`), 4);
    expect(times).toEqual(['2027-03-12T07:30Z', '2027-03-13T07:30Z', '2027-03-14T07:00Z', '2027-03-15T06:30Z']);
    expect(times).toEqual(preview(daily('2:30', { timeZone: 'America/New_York' }), 4, '2027-03-12T00:00Z'));
  });

  test('a start in the gap keeps its wall time, also once it is stored', () => {
    const fromOption = rrule('FREQ=DAILY', { from: '2027-03-14 02:30', timeZone: 'America/New_York' });
    for (const schedule of [rrule(`${NEW_YORK}:20270314T023000\nFREQ=DAILY`), policyFromJSON(fromOption.toJSON())])
      expect(preview(schedule, 2)).toEqual(['2027-03-14T07:00Z', '2027-03-15T06:30Z']);
  });

  test('COUNT is of real slots', () => {
    const hours = (text) => all(text).map((time) => time.slice(11, 16));
    expect(hours(`${NEW_YORK}:20270314T000000\nFREQ=HOURLY;COUNT=4`)).toEqual(['05:00', '06:00', '07:00', '08:00']);
    expect(hours(`${NEW_YORK}:20271107T000000\nFREQ=HOURLY;COUNT=4`)).toEqual(['04:00', '05:00', '07:00', '08:00']);
    expect(hours(`${NEW_YORK}:20270314T020000\nFREQ=DAILY;BYHOUR=2,3;COUNT=2`)).toEqual(['07:00', '06:00']);
    expect(hours(`${NEW_YORK}:20271107T013000\nFREQ=MINUTELY;INTERVAL=30;COUNT=3`)).toEqual([
      '05:30',
      '07:00',
      '07:30',
    ]);
  });

  const subset = (values) => fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 3 });
  const [hours, minutes] = [subset([0, 1, 2, 3, 23]), subset([0, 15, 30, 45, 59])];
  const step = fc.constantFrom(5, 15, 30);
  const equivalents = fc.oneof(
    fc.tuple(hours, minutes).map(([h, m]) => [`DAILY;BYHOUR=${h};BYMINUTE=${m}`, `${m} ${h} * * *`]),
    fc.tuple(hours, minutes).map(([h, m]) => [`WEEKLY;BYDAY=SU,FR;BYHOUR=${h};BYMINUTE=${m}`, `${m} ${h} * * SUN,FRI`]),
    fc.tuple(hours, minutes).map(([h, m]) => [`MONTHLY;BYDAY=-1SU;BYHOUR=${h};BYMINUTE=${m}`, `${m} ${h} * * SUNL`]),
    minutes.map((m) => [`HOURLY;BYMINUTE=${m}`, `${m} * * * *`]),
    fc
      .tuple(fc.constantFrom(2, 3), minutes)
      .map(([n, m]) => [`HOURLY;INTERVAL=${n};BYMINUTE=${m}`, `${m} */${n} * * *`]),
    step.map((n) => [`MINUTELY;INTERVAL=${n}`, `*/${n} * * * *`]),
    fc.tuple(step, hours).map(([n, h]) => [`MINUTELY;INTERVAL=${n};BYHOUR=${h}`, `*/${n} ${h} * * *`]),
    fc
      .tuple(hours, minutes)
      .map(([h, m]) => [`SECONDLY;INTERVAL=20;BYHOUR=${h};BYMINUTE=${m}`, `*/20 ${m} ${h} * * *`]),
  );
  const changes = fc.constantFrom(
    ['America/New_York', '2027-03-14'],
    ['America/New_York', '2027-11-07'],
    ['Europe/Berlin', '2027-03-28'],
    ['Europe/Berlin', '2027-10-31'],
    ['Australia/Lord_Howe', '2027-04-04'],
    ['Australia/Lord_Howe', '2027-10-03'],
    ['America/Santiago', '2027-09-05'],
    ['Africa/Cairo', '2027-10-28'],
    ['Pacific/Apia', '2011-12-30'],
  );

  test('a rule agrees with the cron text that has the same times, but under COUNT no wall time repeats', () => {
    const agree = ([rule, text], [timeZone, date], count) => {
      const from = iso(Date.parse(date) - 2 * DAY).slice(0, 10);
      const expected = nextTimes(between(cron(text, { timeZone }), { from }), count, 0);
      expect(nextTimes(rrule(`FREQ=${rule}`, { timeZone, from }), count, 0)).toEqual(expected);
      const wall = new Intl.DateTimeFormat('en', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
      const seen = new Set();
      const firstPasses = expected.filter((time) => !seen.has(wall.format(time)) && seen.add(wall.format(time)));
      const counted = rrule(`FREQ=${rule};COUNT=${firstPasses.length}`, { timeZone, from });
      expect(nextTimes(counted, count + 1, 0)).toEqual(firstPasses);
    };
    fc.assert(fc.property(equivalents, changes, fc.integer({ min: 1, max: 900 }), agree), { seed: 5545, numRuns: 150 });
  });
});

test('where clocks do not change, it agrees with rrule-temporal given the whole rule', () => {
  const some = (name, values, freq = 4) =>
    fc
      .option(fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 3 }), { freq })
      .chain((chosen) => fc.constantFrom('', chosen ? `;${name}=${chosen}` : ''));
  const plainDays = ['MO', 'TU', 'FR', 'SU'];
  const shared = [
    fc.constantFrom('', ';INTERVAL=2', ';INTERVAL=5'),
    fc.constantFrom('', ';WKST=SU'),
    fc.constantFrom('', ';COUNT=7'),
    some('BYMONTH', [1, 2, 3, 12]),
    some('BYHOUR', [0, 9, 23]),
    some('BYMINUTE', [0, 30]),
  ];
  const positions = some('BYSETPOS', [1, 2, -1]);
  const monthDays = some('BYMONTHDAY', [1, 13, 28, -1]);
  const rules = fc.oneof(
    fc.tuple(fc.constant('YEARLY'), some('BYDAY', [...plainDays, '2MO', '-1FR']), positions, ...shared),
    fc.tuple(fc.constant('YEARLY'), some('BYYEARDAY', [1, 60, 366, -1]), positions, ...shared),
    fc.tuple(fc.constant('MONTHLY'), some('BYDAY', [...plainDays, '2MO', '-1FR']), monthDays, positions, ...shared),
    fc.tuple(fc.constant('WEEKLY'), some('BYDAY', plainDays), positions, ...shared),
    fc.tuple(fc.constantFrom('DAILY', 'HOURLY'), some('BYDAY', plainDays), positions, ...shared),
    fc.tuple(fc.constant('MINUTELY'), some('BYSECOND', [0, 45]), ...shared.slice(0, 3), ...shared.slice(4)),
  );
  let compared = 0;
  const agree = (parts, day) => {
    const start = iso(Date.UTC(2024, 0, day))
      .slice(0, 10)
      .replaceAll('-', '');
    const text = `DTSTART:${start}T090000Z\nRRULE:FREQ=${parts.join('')}`;
    let expected;
    try {
      expected = new RRuleTemporal({ rruleString: text, maxIterations: 300 }).all((_, index) => index < 12);
    } catch {
      // It gives up on a rule whose times are rare.
      return;
    }
    if (expected.length === 0) return void expect(() => rrule(text)).toThrow(/can never match/);
    compared++;
    expect(nextTimes(rrule(text), 12, 0).map(Number)).toEqual(expected.map((time) => time.epochMilliseconds));
  };
  const numRuns = Number(process.env.STORIES ?? 200);
  fc.assert(fc.property(rules, fc.integer({ min: 1, max: 731 }), agree), { seed: 5545, numRuns });
  expect(compared).toBeGreaterThan(numRuns / 2);
});

test.each([
  ['BYWEEKNO=-1;BYDAY=SU', ['2027-01-03T09:00Z', '2028-01-02T09:00Z', '2028-12-31T09:00Z']],
  ['BYWEEKNO=1;BYDAY=MO', ['2027-01-04T09:00Z', '2028-01-03T09:00Z', '2029-01-01T09:00Z', '2029-12-31T09:00Z']],
])('a week may reach into the next year or the last: %s', (parts, times) => {
  expect(all(`DTSTART:20270101T090000Z\nFREQ=YEARLY;COUNT=${times.length};${parts}`)).toEqual(times);
});

test('a rule with a large COUNT, a distant start or rare times works', () => {
  const last = (text) => iso(previousTimes(rrule(text), 1, '2200-01-01T00:00Z')[0]);
  expect(last('DTSTART:19700101T000000Z\nFREQ=SECONDLY;COUNT=2000000000')).toBe(iso(1_999_999_999_000));
  // It leaves out the repeated hour of each of 38 autumns.
  expect(last(`${NEW_YORK}:19900101T190000\nFREQ=MINUTELY;COUNT=20000000`)).toBe(
    iso(Date.UTC(1990, 0, 2) + (19_999_999 + 38 * 60) * 60_000),
  );
  expect(last('DTSTART:19500101T090000Z\nFREQ=DAILY;COUNT=50000')).toBe(iso(Date.UTC(1950, 0, 50_000, 9)));
  expect(preview(rrule('DTSTART:16010101T090000Z\nFREQ=WEEKLY;COUNT=999999999999'), 1)).toEqual(['2027-01-04T09:00Z']);
  expect(preview(rrule(fromMonday('FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO')), 1)).toEqual([
    '2044-02-29T00:00Z',
  ]);
  const lastEver = (text) => iso(previousTimes(rrule(text), 1, '9999-01-01T00:00Z')[0]);
  expect(lastEver(`${NEW_YORK}:00010101T090000 FREQ=DAILY;COUNT=900000`)).toBe(
    iso(Date.parse('0001-01-01T14:00Z') + 899_999 * DAY),
  );
  expect(lastEver(fromMonday('FREQ=WEEKLY;INTERVAL=3;BYDAY=MO,TU,SU;BYSETPOS=1,-1;COUNT=100000'))).toBe(
    iso(Date.UTC(2027, 0, 4 + 49_999 * 21 + 6, 9)),
  );
  expect(lastEver(fromMonday('FREQ=HOURLY;INTERVAL=7;COUNT=3000000'))).toBe(
    iso(Date.UTC(2027, 0, 4, 9 + 2_999_999 * 7)),
  );
  expect(all(fromMonday('FREQ=YEARLY;INTERVAL=5000'))).toEqual(['2027-01-04T09:00Z', '7027-01-04T09:00Z']);
  expect(all(fromMonday('FREQ=MONTHLY;INTERVAL=1000000000'))).toEqual(['2027-01-04T09:00Z']);
});

test.each([
  [fromMonday('FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30'), /can never match/],
  [fromMonday('FREQ=SECONDLY;BYMONTH=4;BYMONTHDAY=31'), /can never match/],
  [fromMonday('FREQ=YEARLY;BYWEEKNO=20;BYMONTH=1'), /can never match/],
  [fromMonday('FREQ=DAILY;INTERVAL=7;BYDAY=TU'), /can never match/],
  [fromMonday('FREQ=YEARLY;INTERVAL=2;BYMONTH=2;BYMONTHDAY=29'), /can never match/],
  [fromMonday('FREQ=HOURLY;INTERVAL=2;BYHOUR=4'), /can never match/],
  [fromMonday('FREQ=MONTHLY;BYDAY=MO;BYSETPOS=6'), /can never match/],
  [fromMonday('FREQ=MONTHLY;BYDAY=6MO'), /can never match/],
  [fromMonday('FREQ=DAILY;UNTIL=20260101'), /UNTIL is before its first time/],
  [`${fromMonday('FREQ=DAILY;COUNT=1')}\nEXDATE:20270104T090000Z`, /EXDATE leaves out all/],
  [fromMonday('FREQ=DAILY;COUNT=0'), /COUNT takes whole numbers from 1/],
  [fromMonday('FREQ=DAILY;INTERVAL=1.5'), /INTERVAL takes whole numbers/],
  [fromMonday('FREQ=DAILY;BYHOUR=24'), /BYHOUR takes whole numbers from 0 to 23; got "24"/],
  [fromMonday('FREQ=MONTHLY;BYMONTHDAY=0'), /BYMONTHDAY takes .* 1 to 31, or -1 to -31/],
  [fromMonday('FREQ=WEEKLY;BYDAY=MON'), /BYDAY takes SU, MO.*got "MON"/],
  [fromMonday('FREQ=WEEKLY;BYDAY='), /BYDAY takes/],
  [fromMonday('FREQ=WEEKLY;BYDAY=1MO'), /needs FREQ=MONTHLY or FREQ=YEARLY/],
  [fromMonday('FREQ=FORTNIGHTLY'), /FREQ takes SECONDLY/],
  [fromMonday('INTERVAL=2'), /no FREQ/],
  [fromMonday('FREQ=DAILY;BYHOURS=9'), /"BYHOURS" is not supported.*BYHOUR/],
  [fromMonday('FREQ=YEARLY;BYEASTER=0'), /"BYEASTER" is not supported/],
  [fromMonday('RSCALE=HEBREW;FREQ=YEARLY'), /RSCALE is not supported/],
  [fromMonday('FREQ=DAILY;FREQ=WEEKLY'), /FREQ twice/],
  [fromMonday('FREQ=DAILY,COUNT=2'), /needs a ";"/],
  [fromMonday('FREQ=DAILY;COUNT=2;UNTIL=20280101'), /both COUNT and UNTIL/],
  [`${fromMonday('FREQ=DAILY')}\nEXRULE:FREQ=WEEKLY`, /EXRULE is not supported.*except/],
  [`${fromMonday('FREQ=DAILY')}\nEXDATES:20270105`, /"EXDATES" is not a known line.*EXDATE/],
  [`BEGIN:VEVENT\n${fromMonday('FREQ=DAILY')}`, /ends before END:VEVENT/],
  ['DTSTART:20270230T090000Z\nFREQ=DAILY', /DTSTART must be a real date/],
  ['DTSTART:2027-01-04T09:00Z\nFREQ=DAILY', /DTSTART must be .* 20270305T090000/],
  ['FREQ=DAILY', /no start.*DTSTART.*from/],
  ['', /no RRULE/],
  ['0 9 * * *', /not an iCalendar line/],
  ['x'.repeat(2 ** 20 + 1), /the limit is 1 MB/],
  [undefined, /got undefined.*not set/],
])('bad rule %#: the error names the cause', (text, message) => {
  expect(() => rrule(text)).toThrow(withCode('ERR_INVALID_EXPRESSION', message));
});

test('an unknown TZID is named', () => {
  for (const line of ['DTSTART', 'DTSTART:20270101T090000Z\nEXDATE'])
    expect(() => rrule(`${line};TZID=Europe/Berln:20270104T090000\nFREQ=DAILY`)).toThrow(
      withCode('ERR_INVALID_TIME_ZONE', /TZID "Europe\/Berln".*IANA/),
    );
});

test.each([
  ['FREQ=DAILY;COUNT=10', 'Every day at 09:00, starting 2027-01-04 09:00, 10 times'],
  ['FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,WE', 'Every 2 weeks on Monday and Wednesday at 09:00, starting 2027-01-04 09:00'],
  ['FREQ=YEARLY', 'Every year on the 4th day of the month in January at 09:00, starting 2027-01-04 09:00'],
  [
    'FREQ=MONTHLY;BYDAY=-1FR;UNTIL=20271231',
    'Every month on the last Friday of the month at 09:00, starting 2027-01-04 09:00, until 2027-12-31 23:59:59',
  ],
  [
    'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1',
    'Every month on Monday to Friday at 09:00, but only the last of those in each month, starting 2027-01-04 09:00',
  ],
  [
    'FREQ=MONTHLY;BYMONTHDAY=13;BYDAY=FR',
    'Every month on the 13th day of the month if that is Friday at 09:00, starting 2027-01-04 09:00',
  ],
  [
    'FREQ=MINUTELY;INTERVAL=15;BYHOUR=9,10\nEXDATE;VALUE=DATE:20270106\nRDATE:20270109T200000Z',
    'Every 15 minutes from 09:00 to 10:59, starting 2027-01-04 09:00, also on 2027-01-09 20:00, except on 2027-01-06',
  ],
])('describe says %s', (rule, text) => {
  expect(english(rrule(fromMonday(rule)))).toBe(`${text} (UTC)`);
});

test('it nests in every combinator, is written as plain data, and is simulated', async () => {
  const timeZone = 'Europe/Berlin';
  const wrappers = [
    (inner) => union(inner, daily('12:00', { timeZone })),
    (inner) => intersection(inner, cron('30 2 * * SUN', { timeZone })),
    (inner) => except(inner, days(['2027-03-27'])),
    (inner) => except(cron('30 * * * *', { timeZone }), inner),
    (inner) => businessDays(inner),
    (inner) => between(inner, { until: '2027-03-29 02:30' }),
    (inner) => spread(inner, '1h', 'report'),
  ];
  const rule = rrule('FREQ=DAILY', { from: '2027-01-01 02:30', timeZone });
  expect(rule.toJSON()).toEqual({ rrule: 'FREQ=DAILY', from: '2027-01-01T01:30:00.000Z', timeZone });
  for (const wrap of wrappers) {
    const expected = preview(wrap(daily('2:30', { timeZone })), 9, '2027-03-26T00:00Z');
    const stored = policyFromJSON(JSON.parse(JSON.stringify(wrap(rule))));
    for (const policy of [wrap(rule), stored]) expect(preview(policy, 9, '2027-03-26T00:00Z')).toEqual(expected);
  }
  const { runs } = await simulate(rule, { from: '2027-03-27 00:00', until: '2027-03-28 23:59' });
  expect(runs.map(({ startTime }) => iso(startTime))).toEqual(['2027-03-27T01:30Z', '2027-03-28T01:00Z']);
});

test("an export's zone is that of its all-day event, and a cancelled event is refused", () => {
  const event = (...lines) => ['BEGIN:VEVENT', 'DTSTART;VALUE=DATE:20270104', ...lines, 'END:VEVENT'];
  const calendar = (...events) =>
    ['BEGIN:VCALENDAR', 'X-WR-TIMEZONE:Asia/Tokyo', ...events.flat(), 'END:VCALENDAR'].join('\r\n');
  const series = 'RRULE:FREQ=DAILY;COUNT=1';
  expect(preview(rrule(calendar(event(series))), 2)).toEqual(['2027-01-03T15:00Z']);
  expect(() => rrule(calendar(event(series, 'STATUS:CANCELLED')))).toThrow(/is cancelled/);
  expect(all('  DTSTART:20270104T090000Z\n  COUNT=1;FREQ=DAILY')).toEqual(['2027-01-04T09:00Z']);
});
