import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sqlite } from 'tickwright/sqlite';
import { expect, test } from 'vitest';
import { crashTest, fleetOn, ONCE } from '../support/fleet.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE } from '../support/time.js';

function setUp() {
  const store = { sqlite: join(scratchFolder(), 'jobs.db') };
  return { store, fleet: fleetOn(store), reader: watchedScheduler({ backend: sqlite(store.sqlite) }).scheduler };
}

/** Makes a worker's clock read this time. */
const clockAt = (time, later = 0) => ({ skew: Date.parse(time) + later - Date.now() });

test('a yearly job added at 11:50, with the process down from 11:55 to 12:10, runs on return', async () => {
  const { fleet } = setUp();
  const jobs = { yearly: { policy: { cron: '0 12 1 6 *', timeZone: 'UTC' } } };
  await (await fleet.start(jobs, clockAt('2027-06-01T11:50Z'))).kill();
  await fleet.start(jobs, clockAt('2027-06-01T12:10Z'));
  expect(await fleet.awaitNoted('start')).toMatchObject([{ id: 'yearly@2027-06-01T12:00:00.000Z' }]);
});

test('a 24-hour timer fires, however often its process is restarted', async () => {
  const { fleet } = setUp();
  const startAt = (later) => fleet.start({ daily: { policy: { timer: '24h' } } }, clockAt('2027-06-01T00:00Z', later));
  for (const later of [0, HOUR, 12 * HOUR, 23 * HOUR]) await (await startAt(later)).kill('SIGTERM');
  expect(fleet.noted('start')).toEqual([]);
  await startAt(24 * HOUR + MINUTE);
  expect(await fleet.awaitNoted('start')).toMatchObject([{ id: expect.stringContaining('daily@2027-06-02T00:00') }]);
});

test.each([
  ['is run again once, with the same id', {}, 2],
  ['is not run again under rerunInterrupted: false', { rerunInterrupted: false }, 1],
])('a run that is killed %s', async (_, options, runs) => {
  const { fleet, reader } = setUp();
  const jobs = { job: { policy: ONCE, takes: HOUR, ...options } };
  for (let run = 1; run <= runs; run++) {
    const worker = await fleet.start(jobs);
    await fleet.awaitNoted('start', run);
    await worker.kill();
  }
  await fleet.start(jobs);
  await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(Array(runs).fill('interrupted')));
  expect(await reader.get('job')).toMatchObject({ state: 'scheduled', triggerCount: 1 });
  expect(fleet.noted('start').map(({ id }) => id)).toEqual(Array(runs).fill((await reader.history('job'))[0].id));
});

test('a process that is blocked keeps its jobs, and a survivor takes over when it is killed', async () => {
  const { fleet } = setUp();
  const active = await fleet.start({ job: { policy: { timer: '50ms' }, blocks: HOUR } });
  await fleet.awaitNoted('start');
  const standby = await fleet.start({ job: { policy: { timer: '50ms' } } });
  await sleep(1500);
  expect(fleet.noted('start')).toHaveLength(1);
  await active.kill();
  const [first, second] = await fleet.awaitNoted('start', 2);
  expect(second).toMatchObject({ id: first.id, pid: standby.child.pid });
});

test('management calls from another process reach the active one', async () => {
  const { fleet, reader } = setUp();
  await fleet.start({ job: { policy: { timer: '1h' } } });
  await reader.reschedule('job', { every: '30ms' });
  await fleet.awaitNoted('start', 2);
  await reader.pause('job');
  const pausedAt = Date.now();
  await reader.runNow('job', { wait: true });
  await sleep(300);
  expect(fleet.noted('start').filter(({ slot }) => slot >= pausedAt)).toMatchObject([
    { id: expect.stringContaining('#') },
  ]);
});

test('a job that the active process has no code for is reported by the one that added it, and waits', async () => {
  const { fleet } = setUp();
  const old = await fleet.start({});
  const updated = await fleet.start({ added: { policy: ONCE } });
  expect(await fleet.awaitNoted('error')).toMatchObject([
    { pid: updated.child.pid, code: 'ERR_NO_HANDLER', name: 'added' },
  ]);
  expect(await old.kill('SIGTERM')).toBe(0);
  await fleet.awaitNoted('start');
});

test('random kills leave every slot run or recorded as missed', async () => {
  const { store, reader } = setUp();
  expect(await crashTest(store, reader, 10, 1)).toContainEqual(expect.objectContaining({ outcome: 'succeeded' }));
});
