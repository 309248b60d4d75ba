// The scheduler's features on one store, through each interface. The size is a number of stored jobs, or of runs.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { at, cron, every, Scheduler } from 'tickwright';
import { createDashboard } from 'tickwright/dashboard';
import { openTelemetry } from 'tickwright/opentelemetry';
import { tickwright } from './growth-cli.js';
import { fixed, growing, many, nameOf, results } from './growth-support.js';
import { withStore } from './stores.js';
import { input, report } from './support.js';

const { size, store } = input;
const DAY = 86_400_000;
const later = Date.now() + 40 * DAY;
const yearly = cron('0 0 29 2 *', { timeZone: 'UTC' });
const nothing = () => {};
const job = (name, options) => ({ name, handler: 'work', policy: at(later), ...options });

/** Resolves when the work, and the runs that it leads to, are on record. */
async function untilRuns(scheduler, count, work) {
  let stopListening;
  const ran = new Promise((resolve) => (stopListening = scheduler.on('afterRun', () => --count === 0 && resolve())));
  await Promise.all([work(), ran]);
  stopListening();
}

async function library(scheduler) {
  const policyAt = (index) => (index % 3 ? at(later + index * 977) : cron(`${index % 60} ${index % 23} 29 2 *`));
  const jobs = many(size, (index) => job(nameOf(index), { policy: policyAt(index), data: { index } }));
  await growing('createMany', () => scheduler.createMany(jobs));
  await growing(
    'add, a tenth as many',
    () => (many(size / 10, (index) => scheduler.add(`code-${index}`, nothing, yearly)), scheduler.flush()),
  );
  await fixed('start and stop', () => scheduler.start().then(() => scheduler.stop()));
  await scheduler.start();
  await fixed('create', (round) => scheduler.create(`one-${round}`, { handler: 'work', policy: at(later) }));
  await fixed('create, then list', (round) =>
    scheduler.create(`two-${round}`, { handler: 'work', policy: at(later) }).then(() => scheduler.list({ limit: 20 })),
  );
  await fixed('add to a started scheduler', (round) => scheduler.add(`late-${round}`, nothing, yearly).flush());
  for (const call of ['get', 'history', 'pause', 'resume', 'cancel'])
    await fixed(call, (round) => scheduler[call](nameOf(round)));
  await fixed('update', (round) => scheduler.update(nameOf(round), { timeout: '1m', data: round }));
  await fixed('reschedule', (round) => scheduler.reschedule(nameOf(round), yearly));
  await fixed('explain', (round) => scheduler.explain(nameOf(round), Date.now()));
  await fixed('runNow', (round) => untilRuns(scheduler, 1, () => scheduler.runNow(nameOf(round))));
  await fixed('remove', (round) => scheduler.remove(`one-${round}`));
  // It reads the names of the jobs from `add`, of which there are a tenth as many.
  await growing('health', () => scheduler.health());
  await fixed('workers', () => scheduler.workers());
  await fixed('retry', (round) => scheduler.retry(nameOf(round)));
  await fixed('idle', () => scheduler.idle());
  const rare = [
    { state: 'paused' },
    { state: 'finished' },
    { failing: true },
    { handler: 'flaky' },
    { tenant: 'acme' },
  ];
  for (const filter of [{}, { prefix: 'order:1' }, ...rare])
    await fixed(`list ${JSON.stringify(filter)}`, () => scheduler.list({ ...filter, limit: 50 }));
  for (const filter of rare) await fixed(`count ${JSON.stringify(filter)}`, () => scheduler.count(filter));
  await growing('count of all', () => scheduler.count());
  await growing('list with noHandler', () => scheduler.list({ noHandler: true }));
  for (const call of ['pauseMany', 'resumeMany', 'cancelMany'])
    await growing(call, () => scheduler[call]({ handler: 'work' }));
  await scheduler.stop();
  await fixed('runDue, with nothing due', () => scheduler.runDue());
  await scheduler.start();
  await growing('list with a search that finds nothing', () => scheduler.list({ search: 'absent' }));
  await growing('list of all', () => scheduler.list({ limit: 2 * size }));

  await scheduler.create('instants', { handler: 'work', policy: at(...many(size, (index) => later + index * 60_000)) });
  await fixed('a run of an at() with as many instants', () =>
    untilRuns(scheduler, 1, () => scheduler.runNow('instants')),
  );
}

async function running(scheduler) {
  const oneOffs = (prefix, count, options) => () =>
    untilRuns(scheduler, count, () =>
      scheduler.createMany(
        many(count, (index) => job(prefix + nameOf(index), { policy: at(Date.now()), grace: '1h', ...options })),
      ),
    );
  await growing('one-offs: store and run', oneOffs('plain:', size));
  await growing(
    'one-offs with a retry, a tenth as many',
    oneOffs('retry:', size / 10, { handler: 'flaky', retry: { attempts: 2, delay: 0 } }),
  );
  await growing(
    'one-offs under a limit of 20, a tenth as many',
    oneOffs('limit:', size / 10, { limit: { key: 'one', concurrency: 20 } }),
  );
  await growing('health, with as many finished jobs', () => scheduler.health());
  await fixed('list of scheduled jobs, past as many finished', () =>
    scheduler.list({ state: 'scheduled', prefix: 'plain:' }),
  );
  for (const filter of [{}, { handler: 'flaky' }, { outcome: 'failed' }, { until: Date.now() - DAY }])
    await fixed(`runs by ${Object.keys(filter).join() || 'nothing'}`, () => scheduler.runs({ ...filter, limit: 50 }));
  await fixed('stats for a day', () => scheduler.stats());
  const failing = { handler: 'failing', failing: true };
  await oneOffs('failing:', size / 10, { handler: 'failing' })();
  await scheduler.stop();
  await growing('retryMany, a tenth as many', () => scheduler.retryMany(failing));
  await scheduler.removeMany(failing);
  await scheduler.start();
  await growing('removeMany', () => scheduler.removeMany({ prefix: 'plain:' }));

  const count = size / 100;
  const group = scheduler.group('group', yearly);
  await growing(
    'group: add a hundredth as many members',
    () => (many(count, (index) => group.add(`member-${index}`, nothing)), scheduler.flush()),
  );
  await growing('group: run', () => untilRuns(scheduler, count, () => scheduler.runNow('group')));
  await scheduler.remove('group');
  await scheduler.create('past', { handler: 'work', policy: every('1d') });
  await growing('backfill, a hundredth as many slots', () =>
    untilRuns(scheduler, count, () => scheduler.backfill('past', { from: 1e12, until: 1e12 + count * DAY })),
  );
}

async function dashboard(scheduler) {
  const { fetch } = createDashboard(scheduler, { authorize: () => true });
  async function call(path, body) {
    const init = body && {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    const response = await fetch(new Request(`http://localhost/_api/${path}`, init));
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  }
  const [name, policy] = [nameOf(9), { text: '0 0 29 2 *' }];
  for (const path of ['about', 'jobs', 'job?name=past', 'why?name=past&time=09:00'])
    await fixed(`dashboard: ${path.split('?')[0]}`, () => call(path));
  await growing('dashboard: health', () => call('health'));
  await growing('dashboard: search', () => call('jobs?search=absent'));
  await growing('dashboard: timeline', () => call('timeline'));
  const bodies = {
    preview: { policy },
    reschedule: { policy },
    update: { data: '[1]', options: '{}' },
    pause: {},
    resume: {},
    runNow: {},
    cancel: {},
  };
  for (const [path, body] of Object.entries(bodies))
    await fixed(`dashboard: ${path}`, () => call(path, { name, ...body }));
  await fixed('dashboard: backfill', (round) =>
    call('backfill', { name: 'past', from: `199${round}-01-01`, until: `199${round}-01-02`, zone: 'UTC', force: true }),
  );
  await fixed('dashboard: rerun', (round) =>
    call('rerun', { name: 'past', from: (9 - round) * DAY, until: (9 - round) * DAY }),
  );
  await fixed('dashboard: create', (round) => call('create', { name: `page-${round}`, handler: 'work', policy }));
  await fixed('dashboard: remove', (round) => call('remove', { name: `page-${round}` }));
}

async function commandLine(file) {
  const name = nameOf(11);
  const calls = [
    ['status', '--limit', '50'],
    ['health'],
    ['history', 'past'],
    ['why', 'past', '09:00'],
    ['backfill', 'past', '--from', '1980-01-01', '--until', '1980-01-02', '--force'],
    ['reschedule', name, '0 0 29 2 *'],
    ...['pause', 'resume', 'run-now', 'cancel', 'remove'].map((command) => [command, name]),
    ['migrate'],
  ];
  for (const [command, ...args] of calls)
    await fixed(`command line: ${command}`, () => tickwright(command, file, ...args), 1);
  await growing('command line: status of all', () => tickwright('status', file));
}

await withStore(store, async ({ backend, settings, folder }) => {
  const scheduler = new Scheduler({ backend, modules: [openTelemetry()] });
  scheduler.define('work', nothing).define('flaky', ({ attempt }) => attempt > 1 || Promise.reject(new Error('first')));
  scheduler.define('failing', { execute: () => Promise.reject(new Error('always')), error: nothing });
  await library(scheduler);
  await running(scheduler);
  await dashboard(scheduler);
  writeFileSync(join(folder, 'jobs.json'), JSON.stringify({ store: settings }));
  if (settings) await commandLine(join(folder, 'jobs.json'));
  await scheduler.stop();
});
report(results);
