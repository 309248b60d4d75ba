import fc from 'fast-check';
import {
  at,
  backoff,
  between,
  businessDays,
  calendarInterval,
  CalendarTriggerPolicy,
  cron,
  daily,
  days,
  defineSchedule,
  describe as english,
  every,
  except,
  hourly,
  intersection,
  jitter,
  monthly,
  nextTimes,
  policyFromJSON,
  spread,
  TimerTriggerPolicy,
  union,
  weekly,
} from 'tickwright';
import { expect, test, vi } from 'vitest';
import { DAY, HOUR, iso, MINUTE } from '../support/time.js';

// Each world is six weeks around a clock change, and every schedule is cut down to it, so its instants can be listed.
const WORLDS = [
  ['America/New_York', '2027-03-14'],
  ['Europe/Berlin', '2027-10-31'],
  ['Australia/Lord_Howe', '2027-04-04'],
  ['America/Santiago', '2027-09-05'],
  ['Africa/Cairo', '2027-04-30'],
  ['Africa/Cairo', '2027-10-28'],
].map(([timeZone, date]) => {
  const change = Date.parse(date);
  const { format } = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  const walls = new Map();
  for (let time = change - 21 * DAY; time < change + 21 * DAY; time += 15 * MINUTE)
    walls.set(time, Date.parse(`${format(time)}Z`));
  return { timeZone, change, walls, from: change - 4 * DAY, until: change + 4 * DAY };
});

const dateOf = (wall) => iso(wall).slice(0, 10);
const sorted = (times) => [...new Set(times)].sort((a, b) => a - b);

function listed(schedule, from, until = Infinity) {
  const times = [];
  for (let time = schedule.nextAfter(from - 1); time !== null && time <= until; time = schedule.nextAfter(time))
    times.push(time);
  return times;
}

/** Every slot of these falls on a quarter of an hour. */
function leaves({ timeZone, from, until }) {
  const instant = fc.nat((until - from) / (15 * MINUTE)).map((quarters) => from + quarters * 15 * MINUTE);
  const time = fc.constantFrom('0:00', '1:45', '2:30', '9:00', '23:30');
  const expression = fc.tuple(
    fc.constantFrom('0', '30', '*/15', '0,30'),
    fc.constantFrom('*', '2', '0-3', '*/6', '22-1'),
    fc.constantFrom('*', 'SAT,SUN', 'MON-FRI'),
  );
  return fc.oneof(
    expression.map(([minute, hour, weekday]) => cron(`${minute} ${hour} * * ${weekday}`, { timeZone })),
    expression.map(
      ([minute, hour, weekday]) =>
        new CalendarTriggerPolicy(`${minute};${hour};1-30;*;*;${weekday}`, { timeZone, dayRule: 'and' }),
    ),
    fc.tuple(fc.constantFrom('30m', '45m', '1h', '7h'), instant).map(([interval, from]) => every(interval, { from })),
    fc.array(instant, { minLength: 1 }).map((instants) => at(...instants)),
    fc.constantFrom(0, 30).map((minute) => hourly(minute, { timeZone })),
    time.map((time) => daily(time, { timeZone })),
    fc.tuple(fc.nat(7), time).map(([day, time]) => weekly(day, time, { timeZone })),
    fc.tuple(fc.constantFrom(1, 14, 31), time).map(([day, time]) => monthly(day, time, { timeZone })),
    fc
      .tuple(fc.integer({ min: 1, max: 3 }), instant)
      .map(([days, from]) => calendarInterval({ days }, { from, timeZone })),
  );
}

function shifted({ walls }, times, { holidays, weekend, shift }) {
  const isClosed = (wall) => holidays.includes(dateOf(wall)) || weekend.includes(new Date(wall).getUTCDay());
  const clocks = [...walls];
  return times.map((time) => {
    let wall = walls.get(time);
    if (!isClosed(wall)) return time;
    while (isClosed(wall)) wall += shift === 'next' ? DAY : -DAY;
    return clocks.find(([, shown]) => shown >= wall)[0];
  });
}

/** A schedule, with its instants worked out by plain operations on lists. */
function trees(world, depth, mayBeOwn) {
  const { timeZone, from, until, walls, change } = world;
  const bounded = leaves(world).map((leaf) => ({
    schedule: between(leaf, { from, until }),
    times: listed(leaf, from, until),
  }));
  const own = bounded.map(({ times }) => ({
    schedule: defineSchedule((time) => times.find((slot) => slot > time) ?? null),
    times,
  }));
  if (depth === 0) return mayBeOwn ? fc.oneof(bounded, own) : bounded;

  const tree = trees(world, depth - 1, mayBeOwn);
  const several = fc.array(tree, { minLength: 1, maxLength: 3 });
  const dates = fc.array(
    fc.integer({ min: -4, max: 4 }).map((day) => dateOf(change + day * DAY)),
    { maxLength: 3 },
  );
  const office = fc.record({
    holidays: dates,
    weekend: fc.constantFrom([6, 0], [5, 6], [0], []),
    shift: fc.constantFrom('next', 'previous'),
  });
  return fc.oneof(
    several.map((all) => ({
      schedule: union(...all.map((one) => one.schedule)),
      times: sorted(all.flatMap((one) => one.times)),
    })),
    several.map((all) => ({
      schedule: intersection(...all.map((one) => one.schedule)),
      times: all[0].times.filter((time) => all.every((one) => one.times.includes(time))),
    })),
    fc.tuple(tree, tree).map(([a, b]) => ({
      schedule: except(a.schedule, b.schedule),
      times: a.times.filter((time) => !b.times.includes(time)),
    })),
    fc.tuple(tree, dates).map(([a, dates]) => ({
      schedule: except(a.schedule, days(dates, { timeZone })),
      times: a.times.filter((time) => !dates.includes(dateOf(walls.get(time)))),
    })),
    fc.tuple(tree, office).map(([a, office]) => ({
      schedule: businessDays(a.schedule, { ...office, timeZone }),
      times: sorted(shifted(world, a.times, office)),
    })),
    fc.tuple(tree, fc.nat(60)).map(([a, hours]) => ({
      schedule: between(a.schedule, { from: change - hours * HOUR, until: change + hours * HOUR }),
      times: a.times.filter((time) => Math.abs(time - change) <= hours * HOUR),
    })),
  );
}

const inAnyWorld = (make) => fc.oneof(...WORLDS.map((world) => fc.tuple(fc.constant(world), make(world))));
const probes = fc.array(fc.integer({ min: -6 * DAY, max: 6 * DAY }), { minLength: 5 });

test.each([1, 2, 3])('combinators nested %d deep equal the same operations on listed instants', (depth) => {
  let slots = 0;
  const property = fc.property(
    inAnyWorld((world) => trees(world, depth, true)),
    probes,
    ([{ change }, { schedule, times }], offsets) => {
      expect(listed(schedule, change - 30 * DAY)).toEqual(times);
      for (const offset of offsets)
        expect(schedule.nextAfter(change + offset)).toBe(times.find((time) => time > change + offset) ?? null);
      const delay = spread(at(0), '3h', 'key').nextAfter(-1);
      expect(listed(spread(schedule, '3h', 'key'), change - 30 * DAY)).toEqual(times.map((time) => time + delay));
      slots += times.length;
    },
  );
  fc.assert(property, { seed: depth, numRuns: 400 });
  expect(slots).toBeGreaterThan(5000);
});

test('an exclusion that leaps loses nothing', () => {
  const pairs = inAnyWorld((world) => fc.tuple(leaves(world), fc.array(leaves(world), { minLength: 1, maxLength: 2 })));
  const property = fc.property(pairs, ([{ from, until }, [kept, others]]) => {
    const dropped = others.flatMap((other) => listed(other, from, until));
    const expected = listed(kept, from, until).filter((time) => !dropped.includes(time));
    expect(listed(between(except(kept, union(...others)), { until }), from)).toEqual(expected);
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
});

test('every policy is unchanged by a trip through JSON, even to a host in another zone', () => {
  vi.spyOn(Math, 'random').mockReturnValue(0.25);
  const duration = fc.integer({ min: 1, max: 3 * DAY });
  const policies = (world) => {
    const schedule = fc.oneof(
      leaves(world),
      trees(world, 2, false).map((tree) => tree.schedule),
    );
    const plain = fc.oneof(
      schedule,
      fc.tuple(schedule, duration, fc.string({ minLength: 1 })).map((args) => spread(...args)),
      fc.tuple(fc.nat(DAY), duration).map((args) => new TimerTriggerPolicy(...args)),
      fc
        .record(
          { initial: duration, factor: fc.constantFrom(1.5, 2), max: fc.constant('5d') },
          { requiredKeys: ['initial'] },
        )
        .map(backoff),
      fc.constant(cron('0 0 9 ? * 2', { dialect: 'quartz' })),
      fc.constant(businessDays(except(every('5h'), days(['2027-03-12'])))),
    );
    return fc.oneof(
      plain,
      fc.tuple(plain, duration).map((args) => jitter(...args)),
      plain.map((policy) => between(policy, { until: world.until })),
    );
  };
  const property = fc.property(inAnyWorld(policies), ([{ from }, policy]) => {
    const copy = policyFromJSON(JSON.parse(JSON.stringify(policy)), { timeZone: 'Asia/Kathmandu' });
    expect([copy.toJSON(), english(copy), nextTimes(copy, 30, from)]).toEqual([
      policy.toJSON(),
      english(policy),
      nextTimes(policy, 30, from),
    ]);
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});
