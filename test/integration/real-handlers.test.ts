// Handlers that block, crash, hang or carry much data, in real processes on every store.
import { join } from 'node:path';
import { at } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { describe, expect, test } from 'vitest';
import { becomes } from '../scheduler/real-time.js';
import { fleetOn, ONCE } from '../support/fleet.js';
import { oneOffs } from '../support/loads.js';
import { LONG_LOCK, onEachServer, setUpOn } from '../support/on-servers.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { outcomesOf, watchedScheduler } from '../support/schedulers.js';
import { HOUR } from '../support/time.js';

const HUNDRED_MEGABITS = 12.5e6;

function crashTests(setUp) {
  test('a long one-off completes while two other jobs each crash the process', async () => {
    const { fleet, reader } = setUp();
    const policy = at(Date.now());
    await reader.createMany(oneOffs('crash', 2, { policy, data: { killsProcess: true } }));
    await reader.create('long', { handler: 'long', policy: at(Date.now() - 1000) });
    // A run of 8 seconds, with that and the waits after a crash cut to a tenth.
    const settings = { handlers: { long: { takes: 800 }, crash: { takes: 100 } }, randomScale: 0.1 };
    const ended = eventually(async () => expect((await reader.get('long')).state).toBe('finished'), 110_000);
    let crashes = 0;
    while ((await Promise.race([fleet.spawn({}, settings).exited, ended])) === 'SIGKILL') crashes++;
    expect(crashes).toBeGreaterThanOrEqual(2);
    expect((await outcomesOf(reader, 'long')).at(-1)).toBe('succeeded');
  });

  test('runDue makes again the run of a process that was killed, and never says that nothing is to come', async () => {
    const { fleet, reader } = setUp();
    await reader.create('job', { handler: 'work', policy: at(Date.now() - 1000) });
    const doomed = await fleet.start({}, { handlers: { work: { takes: HOUR } } });
    await fleet.awaitNoted('start');
    await doomed.kill();
    reader.define('work', () => {});
    const answers = [];
    await eventually(async () => expect(answers[answers.push(await reader.runDue()) - 1].nextTime).toBeNull());
    expect(answers.at(-1).runs, 'the runs of the first call that had no next time').toBe(1);
  });

  test('after two crashes, a rerun that hangs holds up none of the other 50', async () => {
    const { fleet, reader } = setUp();
    const policy = at(Date.now());
    await reader.createMany([...oneOffs('hang', 1, { policy }), ...oneOffs('work', 50, { policy })]);
    const settingsFor = (takes) => ({ handlers: { hang: { takes: HOUR }, work: { takes } }, randomScale: 0.1 });
    for (const crash of [1, 2]) {
      const worker = await fleet.start({}, settingsFor(HOUR));
      await fleet.awaitNoted('start', 51 * crash);
      await worker.kill();
    }
    await fleet.start({}, settingsFor(0));
    await fleet.awaitNoted('start', 3, ({ name }) => name === 'hang:0');
    expect(new Set((await fleet.awaitNoted('end', 50)).map(({ name }) => name)).size).toBe(50);
  });
}

describe('on SQLite', () => {
  crashTests(() => {
    const store = { sqlite: join(scratchFolder(), 'jobs.db') };
    return { fleet: fleetOn(store), reader: watchedScheduler({ backend: sqlite(store.sqlite) }).scheduler };
  });
});

onEachServer((server) => {
  crashTests(() => setUpOn(server));

  test('handlers that together block their worker for longer than its lease each run once', async () => {
    const { fleet, reader } = setUpOn(server);
    // Each worker is blocked for about three times its lease.
    const settings = { handlers: { work: { takes: 500, thenBlocks: 6, concurrency: 1000 } } };
    await Promise.all([fleet.start({}, settings), fleet.start({}, settings)]);
    await reader.createMany(oneOffs('work', 1500, { policy: ONCE, maxCount: 1 }));
    await eventually(
      async () => expect((await reader.list({ state: 'finished', limit: 2000 })).jobs).toHaveLength(1500),
      60_000,
    );
    expect(fleet.noted('start')).toHaveLength(1500);
    expect(fleet.noted('error')).toEqual([]);
  });

  test('600 jobs with 300 kB of data all run over a link of 100 Mbit/s', async () => {
    const { store, fleet, reader } = setUpOn(server, LONG_LOCK);
    const data = { text: 'x'.repeat(300_000) };
    await reader.createMany(oneOffs('work', 600, { policy: at(Date.now()), data }));
    const relay = await relayTo(server, HUNDRED_MEGABITS);
    await fleet.start({}, { handlers: { work: { concurrency: 1000 } }, store: { ...store, connection: relay.url } });
    await fleet.awaitNoted('end', 600);
    await becomes(reader, 'work:599', 'finished');
    expect(fleet.noted('start')).toHaveLength(600);
    expect(fleet.noted('error')).toEqual([]);
  });
});
