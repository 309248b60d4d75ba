import { atLeast, atMost, forLibraries, medians, printTable, ZONE } from '../harness.js';

const withStart = (rule) => `DTSTART;TZID=${ZONE}:20200106T090000\nRRULE:${rule}`;
const RULES = [
  'FREQ=DAILY',
  'FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,WE,FR',
  'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1',
  'FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO',
  'FREQ=MINUTELY;INTERVAL=15;BYHOUR=9,10,11',
  'FREQ=DAILY;COUNT=5000',
];
const NEVER_MATCHING = [
  'FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30',
  'FREQ=SECONDLY;BYMONTH=4;BYMONTHDAY=31',
  'FREQ=YEARLY;BYWEEKNO=20;BYMONTH=1',
  'FREQ=DAILY;INTERVAL=7;BYDAY=TU',
  'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=24',
  'FREQ=DAILY;BYSETPOS=2',
  'FREQ=SECONDLY;INTERVAL=2;BYSECOND=1',
];

export default async function () {
  const rates = await medians(
    'rrule',
    forLibraries(['tickwright', 'rrule-temporal'], { rules: RULES.map(withStart) }),
    3,
  );
  const rows = RULES.map((rule) => {
    const [ours, theirs] = Object.values(rates).map((rate) => rate[withStart(rule)]);
    return [`\`${rule}\``, ours, theirs, ours / theirs];
  });
  printTable('RRULE, next times per second', ['', 'tickwright', 'rrule-temporal alone', 'ratio'], rows);

  const inputs = NEVER_MATCHING.map((rule) => [rule, { library: 'tickwright', refused: withStart(rule) }]);
  const refusals = Object.entries(await medians('rrule', Object.fromEntries(inputs), 3));
  const times = refusals.map(([rule, { milliseconds }]) => [`\`${rule}\``, milliseconds]);
  printTable('Refusing a rule that can never match, in a fresh process', ['', 'ms'], times);

  const seeds = Object.fromEntries([1, 2, 3, 4, 5].map((seed) => [seed, { seed, count: 4000 }]));
  const fuzzed = Object.entries(await medians('hostile', seeds, 3));
  const slowest = fuzzed.map(([seed, { accepted, milliseconds }]) => [seed, accepted, milliseconds]);
  printTable('The slowest call on 4,000 generated texts', ['seed', 'accepted', 'ms'], slowest);
  return [
    atMost('ms for parsePolicy or a slot, slowest of 20,000 texts', Math.max(...slowest.map((row) => row[2])), 100),
    atLeast('rrule, × as fast as rrule-temporal alone, least of 6', Math.min(...rows.map((row) => row[3])), 0.5),
    atMost('ms to refuse a rule that can never match, slowest of 7', Math.max(...times.map(([, time]) => time)), 100),
  ];
}
