import fc from 'fast-check';
import { cron } from 'tickwright';
import { afterEach, expect, test, vi } from 'vitest';
import { DAY, HOUR, iso, MINUTE, preview } from '../support/time.js';

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['0 2 * * *', 'America/Los_Angeles', '2025-03-08T12:00Z', '2025-03-09T10:00Z 2025-03-10T09:00Z'],
  ['30 1 * * *', 'America/New_York', '2025-11-01T12:00Z', '2025-11-02T05:30Z 2025-11-03T06:30Z'],
  ['0 2 * * 0', 'Europe/Berlin', '2024-10-27T00:30Z', '2024-11-03T01:00Z'],
  [
    '*/30 * * * *',
    'Australia/Melbourne',
    '2024-04-06T14:45Z',
    '2024-04-06T15:00Z 2024-04-06T15:30Z 2024-04-06T16:00Z 2024-04-06T16:30Z 2024-04-06T17:00Z',
  ],
  ['* * * * *', 'Europe/Vienna', '2025-10-26T01:30:15Z', '2025-10-26T01:31Z'],
  ['45 1 * * *', 'Australia/Lord_Howe', '2026-04-04T00:00Z', '2026-04-04T14:45Z 2026-04-05T15:15Z'],
  ['0 0 * * *', 'America/Santiago', '2022-09-10T12:00Z', '2022-09-11T04:00Z 2022-09-12T03:00Z'],
  ['0 0 29 2 *', 'UTC', '2096-03-01T00:00Z', '2104-02-29T00:00Z'],
  ['1-59/3 * * * *', 'UTC', '2026-01-01T00:00Z', '2026-01-01T00:01Z 2026-01-01T00:04Z 2026-01-01T00:07Z'],
  // A whole day skipped, an offset under an hour west, and a match in a gap that is years away.
  ['0 12 * * *', 'Pacific/Apia', '2011-12-29T23:00Z', '2011-12-30T10:00Z 2011-12-30T22:00Z'],
  ['0 12 * * *', 'Africa/Monrovia', '1971-06-01T00:00Z', '1971-06-01T12:44:30Z'],
  ['0 30 2 10 3 * 2030', 'America/New_York', '2025-01-01T00:00Z', '2030-03-10T07:00Z'],
  ['0 0-30/30 1 2 11 * 2025', 'America/New_York', '2025-11-02T05:45Z', '2025-11-02T06:00Z 2025-11-02T06:30Z'],
])('%s in %s after %s', (expression, timeZone, from, instants) => {
  const expected = instants.split(' ');
  expect(preview(cron(expression, { timeZone }), expected.length, from)).toEqual(expected);
});

test("the default zone is the host's when the policy is made", () => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  const inTokyo = cron('0 10 * * *');
  vi.stubEnv('TZ', 'Europe/Lisbon');
  expect([...preview(inTokyo, 1), ...preview(cron('0 10 * * *'), 1)]).toEqual([
    '2027-01-01T01:00Z',
    '2027-01-01T10:00Z',
  ]);
});

function offsetReader(timeZone) {
  const { format } = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  return (time) => Date.parse(`${format(time).replace(' ', 'T')}Z`) - time;
}

/** The start of each day on which the offset changes. */
function daysOfChange(offsetAt) {
  const days = [];
  let offset = offsetAt(Date.UTC(1973, 0));
  for (let time = Date.UTC(1973, 0); time < Date.UTC(2036, 0); time += 40 * DAY) {
    const later = offsetAt(time + 40 * DAY);
    if (later !== offset) days.push(time);
    offset = later;
  }
  return days.map((from) => () => {
    let day = from;
    while (offsetAt(day + DAY) === offsetAt(from)) day += DAY;
    return day;
  });
}

/** Every minute of five days, with what the wall clock showed. */
function minutesAround(offsetAt, day) {
  const minutes = [];
  for (let hour = day - 2 * DAY; hour < day + 3 * DAY; hour += HOUR) {
    const offset = offsetAt(hour);
    const isSteady = offset === offsetAt(hour + HOUR);
    for (let time = hour; time < hour + HOUR; time += MINUTE)
      minutes.push([time, time + (isSteady ? offset : offsetAt(time))]);
  }
  return minutes;
}

/** The rules for clock changes, applied by looking at every minute. */
function bruteForce(minutes, { minute, hour, weekday }) {
  const matches = (wall) =>
    minute.has((wall / MINUTE) % 60) &&
    hour.has(Math.floor(wall / HOUR) % 24) &&
    weekday.has((Math.floor(wall / DAY) + 4) % 7);
  const allHours = Array.from({ length: 24 }).every((_, value) => hour.has(value));
  const slots = [];
  let highest = minutes[0][1];
  for (const [time, wall] of minutes.slice(1)) {
    let isSlot = matches(wall) && (wall > highest || allHours || /[*/-]/.test(minute.text));
    for (let skipped = highest + MINUTE; skipped < wall; skipped += MINUTE) isSlot ||= !allHours && matches(skipped);
    if (isSlot) slots.push(time);
    highest = Math.max(highest, wall);
  }
  return slots;
}

function field(size, value) {
  const every = fc.constant({ text: '*', has: () => true });
  const list = fc
    .array(value, { minLength: 1, maxLength: 3 })
    .map((all) => ({ text: all.join(), has: (n) => all.includes(n) }));
  const range = fc.tuple(value, value, fc.integer({ min: 1, max: 7 })).map(([from, to, step]) => {
    const distance = (n) => (n - from + size) % size;
    return { text: `${from}-${to}/${step}`, has: (n) => distance(n) <= distance(to) && distance(n) % step === 0 };
  });
  return fc.oneof(every, list, list, range);
}

const expressions = fc.record({
  minute: field(60, fc.oneof(fc.constantFrom(0, 15, 30, 45), fc.nat(59))),
  hour: field(24, fc.oneof(fc.constantFrom(23, 0, 1, 2, 3), fc.nat(23))),
  weekday: fc.oneof(fc.constant({ text: '*', has: () => true }), field(7, fc.nat(6))),
});

test.each([
  ['UTC', 1],
  ['America/Sao_Paulo', 2],
  ['Australia/Lord_Howe', 3],
])('agrees with brute force around clock changes in every zone, on a host in %s', (hostZone, seed) => {
  vi.stubEnv('TZ', hostZone);
  const zones = Intl.supportedValuesOf('timeZone');
  expect(zones.length).toBeGreaterThan(400);
  zones.forEach((timeZone, index) => {
    const offsetAt = offsetReader(timeZone);
    const changes = daysOfChange(offsetAt);
    const day = changes.length > 0 ? changes[(index * 31 + seed * 17) % changes.length]() : Date.UTC(2027, 2, 28);
    const minutes = minutesAround(offsetAt, day);
    const end = minutes.at(-1)[0];
    const starts = fc.array(fc.integer({ min: day - DAY, max: day + 2 * DAY }), { minLength: 10 });
    const agrees = (fields, times) => {
      const schedule = cron(`${fields.minute.text} ${fields.hour.text} * * ${fields.weekday.text}`, { timeZone });
      const slots = bruteForce(minutes, fields);
      const check = (time, expected) => {
        const actual = schedule.nextAfter(time);
        if (expected === undefined ? actual > end : actual === expected) return;
        expect.fail(
          `${schedule.expression} in ${timeZone} after ${iso(time)}: ${iso(actual)}, not ${iso(expected ?? end)}`,
        );
      };
      [minutes[0][0], ...slots].forEach((time, position) => check(time, slots[position]));
      for (const time of times)
        check(
          time,
          slots.find((slot) => slot > time),
        );
    };
    fc.assert(fc.property(expressions, starts, agrees), { seed: seed * 1000 + index, numRuns: 8 });
  });
});
