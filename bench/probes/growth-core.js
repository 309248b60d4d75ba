// The features that need no store. The size is a number of tasks, slots, instants or jobs in a file.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as t from 'tickwright';
import { loadScheduler } from 'tickwright/config';
import { command, inWorker } from 'tickwright/handlers';
import { simulate, VirtualClock } from 'tickwright/testing';
import { tickwright } from './growth-cli.js';
import { fixed, growing, many, nameOf, results } from './growth-support.js';
import { withStore } from './stores.js';
import { input, report } from './support.js';

const { size } = input;
const [START, DAY, zone] = [Date.UTC(2031, 2, 9), 86_400_000, { timeZone: 'Australia/Adelaide' }];
const nothing = () => {};
const ninth = t.cron('7 */9 * * * *', zone);

const clock = new VirtualClock(START);
let tasks;
await growing(
  'Task: start',
  () => (tasks = many(size, (index) => new t.Task(nothing, t.every(60_000 + index), { clock }).startup())),
);
await growing('Task: change', () => tasks.forEach((task) => task.change(ninth)));
await growing('Task: run', () => clock.advance('9m'));
await growing('Task: set and read', () => Promise.all(tasks.map((task) => task.set('key', 1).read(nothing))));
await growing('Task: readers of one task', () => Promise.all(tasks.map(() => tasks[0].read(async () => {}))));
await growing('Task: dispose', () => tasks.forEach((task) => task.dispose()));
const controller = new AbortController();
await growing('Task: one signal for all', () => {
  many(size, () => new t.Task(nothing, ninth, { clock, signal: controller.signal }).startup());
  controller.abort();
});

const instants = many(size, (index) => START + index * 1_234_567);
const holidays = many(size / 10, (index) => new Date(START + index * 3 * DAY).toISOString().slice(0, 10));
const policies = {
  cron: () => ninth,
  rrule: () => t.rrule('FREQ=MINUTELY;INTERVAL=47;BYDAY=TU,SA', { ...zone, from: START }),
  at: () => t.at(...instants.slice(0, 100_000)),
  calendarInterval: () => t.calendarInterval({ days: 3 }, { ...zone, from: START }),
  union: () => t.union(ninth, t.hourly(13, zone), t.weekly('Friday', '6:10', zone), t.monthly(17, '4:00', zone)),
  intersection: () => t.intersection(ninth, t.cron('* * 3-20 * * *', zone)),
  except: () => t.except(ninth, t.days(holidays)),
  businessDays: () => t.businessDays(t.daily('11:11', zone), { holidays }),
  'between and spread': () => t.between(t.spread(ninth, '1m', 'key'), { from: START }),
  'jitter and timers': () => t.jitter(new t.TimerTriggerPolicy('7m'), '1m'),
};
for (const [name, make] of Object.entries(policies)) {
  await growing(`${name}: read from JSON, describe, nextTimes`, () => {
    const policy = t.policyFromJSON(JSON.parse(JSON.stringify(make())));
    return [t.describe(policy), t.nextTimes(policy, size, START)];
  });
}
await growing('parsePolicy', () =>
  many(size, (index) => t.parsePolicy(`${index % 59} ${index % 53} ${index % 23} * * *`, zone)),
);
await growing('previousTimes', () => t.previousTimes(ninth, size, START));
await growing('isSlot', () => instants.map((instant) => t.isSlot(ninth, instant)));
await growing('LazyTicker: an every-second cron', () =>
  new t.LazyTicker(t.cron('* * * * * *', zone), START).take(START + size * 315_360),
);
await growing('simulate', () => simulate(ninth, { from: START, until: START + size * 270_000 }));

await withStore('memory', async ({ folder }) => {
  const jobs = many(
    size / 10,
    (index) => `  ${nameOf(index).slice(6)}x: { run: ./job.mjs, cron: '${index % 60} ${index % 23} * * *' }`,
  );
  const file = join(folder, 'jobs.yaml');
  writeFileSync(join(folder, 'job.mjs'), 'export default () => {};');
  writeFileSync(file, `timeZone: Asia/Tehran\njobs:\n${jobs.join('\n')}\n`);
  await growing('loadScheduler, a tenth as many jobs', () => loadScheduler(file));
  await growing('command line: check', () => tickwright('check', file));
  await growing('command line: simulate', () =>
    tickwright('simulate', file, '--from', '2031-01-01', '--until', '2031-01-03'),
  );
  await growing('command line: next', () => tickwright('next', '*/7 * * * *', '--count', String(size)));
  const once = (handler) => () => new t.Task(handler, new t.TimerTriggerPolicy(0, '1h'), 1).startup().finished;
  await fixed('command', once(command('true')));
  await fixed('inWorker', once(inWorker(join(folder, 'job.mjs'))));
});
report(results);
