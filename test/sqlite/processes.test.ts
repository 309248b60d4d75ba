import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sqlite } from 'tickwright/sqlite';
import { expect, test } from 'vitest';
import { fleetOn, ONCE, overlapsIn } from '../support/fleet.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE } from '../support/time.js';

function setUp() {
  const store = { sqlite: join(scratchFolder(), 'jobs.db') };
  return { store, fleet: fleetOn(store), reader: watchedScheduler({ backend: sqlite(store.sqlite) }).scheduler };
}

/** Makes a worker's clock read this time. */
const clockAt = (time, later = 0) => ({ skew: Date.parse(time) + later - Date.now() });

const SOON = { timer: '30ms' };
const named = (name) => (line) => line.name === name;
const nextTimeOf = async (reader, name) => (await reader.get(name)).nextTriggerTime.toISOString();

test('a yearly job added at 11:50, with the process down from 11:55 to 12:10, runs on return', async () => {
  const { fleet } = setUp();
  const jobs = { yearly: { policy: { cron: '0 12 1 6 *', timeZone: 'UTC' } } };
  await (await fleet.start(jobs, clockAt('2027-06-01T11:50Z'))).kill();
  await fleet.start(jobs, clockAt('2027-06-01T12:10Z'));
  expect(await fleet.awaitNoted('start')).toMatchObject([{ id: 'yearly@2027-06-01T12:00:00.000Z' }]);
});

test('a 24-hour timer fires, however often its process is restarted', async () => {
  const { fleet, reader } = setUp();
  const startAt = (later) => fleet.start({ daily: { policy: { timer: '24h' } } }, clockAt('2027-06-01T00:00Z', later));
  for (const later of [0, HOUR, 12 * HOUR, 23 * HOUR]) await (await startAt(later)).kill('SIGTERM');
  expect(fleet.noted('start')).toEqual([]);
  expect(await nextTimeOf(reader, 'daily')).toContain('2027-06-02T00:00');
  await startAt(24 * HOUR + MINUTE);
  expect(await fleet.awaitNoted('start')).toMatchObject([{ id: expect.stringContaining('daily@2027-06-02T00:00') }]);
});

test('after a start with the clock a year ahead, a restart with the right time plans from now', async () => {
  const { fleet, reader } = setUp();
  const jobs = { schedule: { policy: { every: '50ms' } }, timer: { policy: SOON } };
  const ahead = await fleet.start(jobs, { skew: 365 * 24 * HOUR });
  await Promise.all(Object.keys(jobs).map((name) => fleet.awaitNoted('end', 1, named(name))));
  await ahead.kill('SIGTERM');
  const { child } = await fleet.start(jobs);
  for (const name of Object.keys(jobs)) {
    const [first] = await fleet.awaitNoted('end', 1, (line) => line.name === name && line.pid === child.pid);
    await eventually(async () =>
      expect(await reader.history(name)).toContainEqual(expect.objectContaining({ id: first.id })),
    );
    expect(Date.parse(first.id.split('@')[1])).toBeLessThanOrEqual(Date.now());
  }
});

test("daily('9:00') keeps its zone when it is restarted under another TZ, and so runs once a day", async () => {
  const { fleet, reader } = setUp();
  for (const [day, TZ, time] of [
    [0, 'Asia/Tokyo', '2027-05-31T23:00Z'],
    [1, 'Asia/Tokyo', '2027-06-01T00:01Z'],
    [1, 'Europe/London', '2027-06-01T07:59Z'],
    [1, 'Europe/London', '2027-06-01T08:01Z'],
    [2, 'Europe/London', '2027-06-02T00:01Z'],
  ]) {
    const worker = await fleet.start({ job: { policy: '9:00' } }, { env: { TZ }, ...clockAt(time) });
    await fleet.awaitNoted('end', day);
    await worker.kill('SIGTERM');
    expect(await nextTimeOf(reader, 'job')).toBe(`2027-06-0${day + 1}T00:00:00.000Z`);
  }
  expect(fleet.noted('start').map(({ id }) => id.slice(4, 20))).toEqual(['2027-06-01T00:00', '2027-06-02T00:00']);
});

test.each([
  ['is run again with the same id, and given up at the eighth kill', {}, 8],
  ['is not run again under rerunInterrupted: false', { rerunInterrupted: false }, 1],
])('a run that is killed %s', async (_, options, runs) => {
  const { fleet, reader, store } = setUp();
  const jobs = { job: { policy: ONCE, takes: HOUR, ...options } };
  for (let run = 1; run <= runs; run++) {
    const worker = await fleet.start(jobs, { randomScale: 0.0001 });
    await fleet.awaitNoted('start', run);
    await worker.kill();
  }
  await fleet.start(jobs);
  await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(Array(runs).fill('interrupted')));
  expect(await reader.get('job')).toMatchObject({ state: 'scheduled', triggerCount: 1 });
  expect(fleet.noted('start').map(({ id }) => id)).toEqual(Array(runs).fill((await reader.history('job'))[0].id));
  expect(readdirSync(dirname(store.sqlite)).filter((name) => name.includes('-lock'))).toHaveLength(1);
});

test('a run that is killed is made again by a worker that was up all along', async () => {
  const { fleet, reader } = setUp();
  const workers = [];
  for (let count = 0; count < 2; count++) workers.push(await fleet.start({}, { handlers: { work: { takes: HOUR } } }));
  await reader.create('job', { handler: 'work', policy: ONCE });
  const [first] = await fleet.awaitNoted('start');
  await workers.find(({ child }) => child.pid === first.pid).kill();
  const [, second] = await fleet.awaitNoted('start', 2);
  expect(second.id).toBe(first.id);
  expect(second.pid).not.toBe(first.pid);
});

test('of 500 one-offs that fall due together, one ends its process each time, and the other 499 complete', async () => {
  const { fleet, reader } = setUp();
  const policy = { at: new Date(Date.now() + HOUR).toISOString() };
  const job = (_, index) => ({ name: `job-${index}`, handler: 'work', policy, data: { killsProcess: index === 250 } });
  await reader.createMany(Array.from({ length: 500 }, job));
  const settings = { handlers: { work: {} }, skew: HOUR, randomScale: 0.01 };
  for (let life = 1; life <= 8; life++) expect(await fleet.spawn({}, settings).exited, `life ${life}`).toBe('SIGKILL');
  await fleet.start({}, settings);
  await eventually(async () => expect((await reader.list({ state: 'finished' })).jobs).toHaveLength(500));
  expect((await reader.list({ failing: true })).jobs).toMatchObject([{ name: 'job-250' }]);
  expect((await reader.list()).jobs.filter(({ lastSuccessTime }) => lastSuccessTime)).toHaveLength(499);
  expect(await outcomesOf(reader, 'job-250')).toEqual(Array(8).fill('interrupted'));
});

test('a blocked process keeps its run and holds up no other job, and a survivor takes over when it is killed', async () => {
  const { fleet, reader } = setUp();
  const blocked = await fleet.start({
    job: { policy: { timer: '500ms' }, blocks: HOUR },
    other: { policy: { every: '1h' } },
  });
  await fleet.awaitNoted('start', 1, named('job'));
  const survivor = await fleet.start({ job: { policy: { timer: '500ms' } }, other: { policy: SOON } });
  // These take longer than several of the survivor's looks for dead workers.
  await fleet.awaitNoted('end', 25, named('other'));
  expect(fleet.noted('start').filter(named('job'))).toHaveLength(1);
  expect(await outcomesOf(reader, 'job')).toEqual([]);
  await blocked.kill();
  const [first, second] = await fleet.awaitNoted('start', 2, named('job'));
  expect(second).toMatchObject({ id: first.id, pid: survivor.child.pid });
});

test('a process that is stopping keeps its slow run, and holds up no other job', async () => {
  const { fleet, reader } = setUp();
  const jobs = { slow: { policy: ONCE, takes: HOUR, heedsSignal: true }, other: { policy: SOON } };
  const old = await fleet.start(jobs);
  await fleet.awaitNoted('start', 1, named('slow'));
  const exited = old.kill('SIGTERM');
  await fleet.awaitNoted('stopping');
  const { child } = await fleet.start(jobs);
  await fleet.awaitNoted('end', 3, ({ pid }) => pid === child.pid);
  // It ends the run from a third process, and with it the stop.
  await reader.cancel('slow');
  expect(await exited, 'its exit code').toBe(0);
  expect(await outcomesOf(reader, 'slow')).toEqual(['cancelled']);
  expect(fleet.noted().filter(named('slow'))).toMatchObject(
    ['start', 'abort'].map((event) => ({ event, pid: old.child.pid })),
  );
});

test("a process that lacks a job's code holds it up for no other", async () => {
  const { fleet, reader } = setUp();
  const old = await fleet.start({ shared: { policy: SOON } });
  await reader.create('made', { handler: 'work', policy: SOON });
  const updated = await fleet.start({ added: { policy: SOON } }, { handlers: { work: {} } });
  for (const [name, { child }] of Object.entries({ added: updated, made: updated, shared: old })) {
    const ends = await fleet.awaitNoted('end', 5, named(name));
    expect(new Set(ends.map(({ pid }) => pid))).toEqual(new Set([child.pid]));
  }
  expect(fleet.noted('error')).toEqual([]);
});

test('a limit holds across processes, and the place of one that is killed goes to the next in line', async () => {
  const { fleet } = setUp();
  const limited = (takes) => ({ policy: { timer: '1ms' }, takes, limit: { key: 'one' } });
  const holder = await fleet.start({ holder: limited(HOUR) });
  await fleet.awaitNoted('start');
  await Promise.all(['a', 'b'].map((name) => fleet.start({ [name]: limited(20), [`free-${name}`]: { policy: SOON } })));
  for (const name of ['free-a', 'free-b']) await fleet.awaitNoted('end', 2, named(name));
  const underLimit = () => fleet.noted().filter(({ name }) => ['holder', 'a', 'b'].includes(name));
  expect(underLimit()).toMatchObject([{ event: 'start', name: 'holder' }]);
  await fleet.start({ holder: limited(1) });
  await holder.kill();
  for (const name of ['a', 'b']) await fleet.awaitNoted('end', 3, named(name));
  expect(overlapsIn(underLimit(), () => 'one')).toEqual([]);
});

test('management calls from another process reach the one that runs the job', async () => {
  const { fleet, reader } = setUp();
  const worker = await fleet.start({ job: { policy: { timer: '1h' } } });
  await reader.reschedule('job', { every: '30ms' });
  await fleet.awaitNoted('start', 2);
  await reader.pause('job');
  const pausedAt = Date.now();
  await reader.runNow('job', { wait: true });
  await worker.kill('SIGTERM');
  expect(await reader.get('job')).toMatchObject({ state: 'paused', nextTriggerTime: null });
  expect(fleet.noted('start').filter(({ slot }) => slot >= pausedAt)).toMatchObject([
    { id: expect.stringContaining('#') },
  ]);
});
