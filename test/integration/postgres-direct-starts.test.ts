// The server starts most due slots itself, and notes that beside the job's progress. Nobody should be able to tell.
import { every } from 'tickwright';
import { expect, test } from 'vitest';
import { isPast, reaches, untilAborted } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { LONG_LOCK, onServer, QUICK_LOCK, setUpOn } from '../support/on-servers.js';
import { clientOf } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { HOUR, SECOND } from '../support/time.js';

const oneOff = (time = Date.now(), options = {}) => ({ handler: 'work', policy: { at: new Date(time) }, ...options });
const ends = (scheduler, name, outcomes) =>
  eventually(async () => expect(await outcomesOf(scheduler, name)).toEqual(outcomes));

onServer('PostgreSQL', (server) => {
  async function setUp(lockDuration = LONG_LOCK) {
    const [parts, admin] = [setUpOn(server, lockDuration), await clientOf(server.url)];
    const query = `SELECT name FROM "${parts.store.name}".tickwright_jobs WHERE direct_start IS NOT NULL ORDER BY name`;
    return { ...parts, startedDirectly: async () => (await admin.query(query)).rows.map(({ name }) => name) };
  }

  test.each([
    ['succeeds', () => {}, 'succeeded'],
    ['fails', fail, 'failed'],
  ])(
    'a late run that %s is seen, edited and recorded from another process as it was begun',
    async (_, act, outcome) => {
      const { reader, schedulerOn, startedDirectly } = await setUp();
      const [{ scheduler }, { handler, entered, open }] = [schedulerOn(), gate()];
      const slot = Date.now() + 200;
      await reader.createMany(['edited', 'left'].map((name) => ({ name, ...oneOff(slot) })));
      await isPast(reader, slot + 1.1 * SECOND);
      await scheduler.define('work', (run) => handler(run).then(act)).start();
      await reaches(entered, 2);
      expect(await startedDirectly()).toEqual(['edited', 'left']);
      const { lastTriggerTime } = await reader.get('left');
      expect((await reader.list({ state: 'running' })).jobs).toMatchObject(
        ['edited', 'left'].map((name) => ({ name, running: true, triggerCount: 1, lastTriggerTime })),
      );

      await reader.update('edited', { data: 'new' });
      open();
      for (const name of ['edited', 'left']) {
        await ends(reader, name, [outcome]);
        expect(await reader.history(name)).toMatchObject([
          { scheduledTime: new Date(slot), startTime: lastTriggerTime, attempts: 1, late: 'down' },
        ]);
      }
      expect([entered.length, (await reader.get('edited')).data, await startedDirectly()]).toEqual([2, 'new', []]);
    },
  );

  test('such a run can be cancelled', async () => {
    const { reader, schedulerOn, startedDirectly } = await setUp();
    const { scheduler, record, runs } = schedulerOn();
    await scheduler.define('work', (run) => (record(run), untilAborted(run))).start();
    await reader.create('job', oneOff());
    await reaches(runs, 1);
    expect(await startedDirectly()).toEqual(['job']);
    await reader.cancel('job');
    await ends(reader, 'job', ['cancelled']);
  });

  test('such a run is made again when its worker is killed', async () => {
    const { reader, fleet, startedDirectly } = await setUp(QUICK_LOCK);
    const job = { policy: { every: '1s' }, maxCount: 1 };
    const doomed = await fleet.start({ job: { ...job, takes: HOUR } });
    await fleet.awaitNoted('start');
    expect(await startedDirectly()).toEqual(['job']);
    await doomed.kill();
    await fleet.start({ job });
    await ends(reader, 'job', ['interrupted', 'succeeded']);
    const [first, second] = fleet.noted('start');
    expect([second.id, await reader.get('job')]).toMatchObject([first.id, { state: 'finished', triggerCount: 1 }]);
  });

  test('jobs that are due together start in the order of their slots, whoever starts them', async () => {
    const { reader, schedulerOn, startedDirectly } = await setUp();
    const [{ scheduler }, { handler, entered }] = [schedulerOn(), gate()];
    const start = Date.now() - SECOND;
    const job = (index) => ({ name: `${index}`, ...oneOff(start + index, index % 2 ? { overlap: 'cancel' } : {}) });
    await reader.createMany([3, 0, 5, 4, 1, 2].map(job));
    await scheduler.define('work', handler).start();
    await reaches(entered, 6);
    expect([entered.map(({ name }) => name).join(''), await startedDirectly()]).toEqual(['012345', ['0', '2', '4']]);
  });

  test('a job that the worker cannot run is left as it was, and the rest of its claim run once', async () => {
    const { reader, schedulerOn } = await setUp();
    const { scheduler, record, runs } = schedulerOn();
    const slot = Date.now() + 300;
    await reader.add('unknown', fail, every('1h', { from: slot })).create('known', oneOff(slot));
    const before = await reader.get('unknown');
    await isPast(reader, slot);
    await scheduler.define('work', record).start();
    await ends(reader, 'known', ['succeeded']);
    expect([runs.length, await reader.get('unknown'), await reader.history('unknown')]).toEqual([1, before, []]);
  });

  test('a wait for concurrency is on record and costs no slot, though the first claim after it is undone', async () => {
    const { reader, schedulerOn } = await setUp();
    const [{ scheduler, record }, { handler, entered, open }] = [schedulerOn(server.url, { concurrency: 4 }), gate()];
    await reader.createMany(['a', 'b', 'c', 'd'].map((name) => ({ name, ...oneOff(), handler: 'block' })));
    await scheduler.define('block', handler).define('work', record).start();
    await reaches(entered, 4);
    const slot = Date.now() + 300;
    await reader.add('unknown', fail, every('1h', { from: slot })).createMany([
      { name: 'plain', ...oneOff(slot) },
      { name: 'strict', ...oneOff(slot, { missed: 'skip', grace: '500ms' }) },
    ]);
    await isPast(reader, slot + 1.1 * SECOND);
    open();
    for (const name of ['plain', 'strict'])
      await eventually(async () =>
        expect(await reader.history(name)).toMatchObject([{ outcome: 'succeeded', late: 'concurrency' }]),
      );
  });

  test('a run that has waited for concurrency and is then started directly says so', async () => {
    const { reader, schedulerOn, startedDirectly } = await setUp();
    const [{ scheduler }, first, second] = [schedulerOn(server.url, { concurrency: 1 }), gate(), gate()];
    const slot = Date.now();
    await reader.create('first', { ...oneOff(slot - 1), handler: 'block' });
    await reader.create('second', oneOff(slot));
    await scheduler.define('block', first.handler).define('work', second.handler).start();
    await isPast(reader, slot + 1.1 * SECOND);
    first.open();
    await reaches(second.entered, 1);
    expect(await startedDirectly()).toEqual(['second']);
    second.open();
    await eventually(async () => expect(await reader.history('second')).toMatchObject([{ late: 'concurrency' }]));
  });

  test("a worker whose claim was undone does not take another's run of that slot for its own", async () => {
    const { reader, schedulerOn } = await setUp();
    const relay = await relayTo(server);
    const [unlucky, relief, { handler, entered, open }] = [schedulerOn(relay.url), schedulerOn(), gate()];
    await reader.create('job', oneOff());
    await Promise.all([relay.cutAt(/COMMIT\0/), unlucky.scheduler.define('work', fail).start()]);
    relay.admit(0);
    relay.mend();
    await relief.scheduler.define('work', handler).start();
    await reaches(entered, 1);
    // It now gives back what it may have claimed.
    relay.admit(Infinity);
    await unlucky.scheduler.stop();
    open();
    await ends(reader, 'job', ['succeeded']);
    expect(entered).toHaveLength(1);
  });

  test.each([
    ['the statement that starts it', /tickwright_claim/],
    ['its commit', /COMMIT\0/],
  ])('a run is made and recorded once when the answer to %s is lost', async (_, request) => {
    const { reader, schedulerOn } = await setUp();
    const relay = await relayTo(server);
    const { scheduler, record, runs, errors } = schedulerOn(relay.url);
    await reader.create('job', oneOff());
    relay.loseAnswerTo(request);
    await scheduler.define('work', record).start();
    await ends(reader, 'job', ['succeeded']);
    expect([runs.map(({ attempt }) => attempt), errors]).toEqual([[1], [withCode('ERR_STORAGE')]]);
  });

  test('a claim that arrives after its lease has ended starts nothing, so no run is recorded as cut off', async () => {
    const { reader, schedulerOn } = await setUp(QUICK_LOCK);
    const relay = await relayTo(server);
    const { scheduler, record, runs } = schedulerOn(relay.url);
    await reader.create('job', oneOff());
    const isCut = relay.cutAt(/tickwright_claim/);
    await Promise.all([scheduler.define('work', record).start(), isCut]);
    await eventually(async () => expect((await reader.workers()).count).toBe(0));
    relay.catchUp();
    await ends(reader, 'job', ['succeeded']);
    expect(runs).toHaveLength(1);
  });
});
