// Seeded text for `parsePolicy`: sound, extreme and damaged, in every syntax. A test and a benchmark both read it.
import fc from 'fast-check';

const of = (...values) => fc.constantFrom(...values);
const joined = (separator, ...parts) => fc.tuple(...parts).map((values) => values.filter(Boolean).join(separator));
const list = (item, maxLength, separator = ',') =>
  fc.array(item, { minLength: 1, maxLength, size: 'max' }).map((items) => items.join(separator));
const sometimes = (part) => fc.oneof({ arbitrary: of(''), weight: 4 }, part);
const between = (min, max) => fc.integer({ min, max }).map(String);

const date = joined('', of('0001', '1601', '1970', '2027', '2028', '2400', '9999'), of('0101', '0228', '0314', '1231'));
const dateTime = joined('', date, of('', 'T000000', 'T023000', 'T090000Z', 'T235959'));
const zone = of('', ';TZID=America/New_York', ';TZID=Pacific/Apia', ';TZID=Tokyo Standard Time', ';TZID=/a/Asia/Gaza');
const part = (name, values) => sometimes(joined('=', of(name), values));
const rule = joined(
  ';',
  of('SECONDLY', 'MINUTELY', 'HOURLY', 'DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY').map((name) => `RRULE:FREQ=${name}`),
  part('INTERVAL', of('2', '7', '25', '61', '367', '1439', '1461', '86399', '999999999')),
  fc.oneof(part('UNTIL', dateTime), joined('=', of('COUNT'), of('1', '50', '9999', '900000', '999999999999'))),
  part('BYDAY', list(of('MO', 'TU', 'SU', 'FR', 'SA', '-1FR'), 3)),
  part('BYMONTH', list(between(1, 12), 11)),
  part('BYMONTHDAY', list(of('1', '29', '31', '-1'), 2)),
  part('BYYEARDAY', list(of('60', '366', '-366'), 2)),
  part('BYWEEKNO', list(of('1', '53', '-1'), 2)),
  part('BYHOUR', list(between(0, 23), 24)),
  part('BYMINUTE', list(between(0, 59), 60)),
  part('BYSECOND', list(between(0, 59), 60)),
  part('BYSETPOS', list(of('1', '2', '-1', '366'), 3)),
);
const dates = (name, most) => joined(':', joined('', of(name), zone), list(dateTime, most));
const recurrence = joined(
  '\n',
  dates('DTSTART', 1),
  rule,
  sometimes(dates('EXDATE', 200)),
  sometimes(dates('RDATE', 200)),
);
const event = joined(
  '\n',
  of('BEGIN:VEVENT'),
  of('UID:a', 'UID:b', ''),
  fc.oneof(recurrence, joined('\n', dates('DTSTART', 1), sometimes(dates('RECURRENCE-ID', 1)))),
  sometimes(fc.oneof(of('STATUS:CANCELLED', 'DURATION:P99999999999D', 'SEQUENCE:x'), dates('DTEND', 1))),
  of('END:VEVENT'),
);

const term = (min, max, dash) =>
  fc.oneof(
    of('*'),
    between(min, max),
    joined('/', joined(dash, between(min, max), sometimes(between(min, max))), between(1, max)),
  );
const field = (min, max, ...others) => list(fc.oneof(term(min, max, '-'), of('*', ...others)), 12);
const cronFields = [
  field(0, 59, 'H'),
  field(0, 23, 'H/2'),
  field(1, 31, 'L', '15W'),
  field(1, 12),
  of('*', 'MON', 'FRIL', 'SUN#5'),
];
const systemd = joined(
  ' ',
  sometimes(of('Mon..Fri', 'Sat,Sun')),
  sometimes(
    joined('', sometimes(of('27-', '2027/4-', '*-')), term(1, 12, '..'), of('-', '~'), list(term(1, 31, '..'), 3)),
  ),
  joined(':', term(0, 23, '..'), term(0, 59, '..'), sometimes(term(0, 59, '..'))),
  sometimes(of('UTC', 'Australia/Lord_Howe')),
);

const sound = fc.oneof(
  { arbitrary: recurrence, weight: 4 },
  list(event, 6, '\n'),
  joined(' ', ...cronFields),
  joined(' ', field(0, 59), ...cronFields, field(1970, 9999)),
  joined(';', ...cronFields.slice(0, 4), of('*', '2027'), of('*', '1-5')),
  systemd,
  of(
    'rate(5 minutes)',
    '@every 1ms',
    '@every 99999999999h',
    'at(0001-01-01T00:00:00)',
    '9999-12-31 23:59',
    'cron(0 9 ? * L *)',
  ),
);

/** Cuts a piece out, and puts something else there, perhaps many times over. */
const damaged = fc
  .tuple(
    sound,
    fc.nat(),
    fc.nat(8),
    fc.oneof(of(...' \n,;:=-/*~."\\(9'), fc.string({ unit: 'binary', maxLength: 3 })),
    of(0, 1, 1, 900, 90_000),
  )
  .map(([text, place, cut, added, times]) => {
    const at = place % text.length;
    return text.slice(0, at) + added.repeat(times) + text.slice(at + cut);
  });

const options = fc.record({
  timeZone: of('UTC', 'Europe/Berlin'),
  key: of('job'),
  dayRule: of('and', 'or'),
  minInterval: of(undefined, '1s', '5m', '30d'),
});

export const TIMES_ASKED = ['0001-01-01', '2027-01-01', '2466-01-01', '9999-12-01'].map(Date.parse);

/** Pairs of text and options. */
export const hostileTexts = (seed, numRuns) =>
  fc.sample(fc.tuple(fc.oneof(sound, damaged), options), { seed, numRuns });
