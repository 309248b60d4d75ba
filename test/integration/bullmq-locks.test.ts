import { bullmq } from 'tickwright/bullmq';
import { expect, test } from 'vitest';
import { never, often } from '../scheduler/conformance.js';
import { onEachServer, QUICK_LOCKS, setUpOn } from '../support/bullmq.js';
import { fail, withCode } from '../support/errors.js';
import { crashTest, expectEverySlotAccountedFor, ONCE } from '../support/fleet.js';
import { eventually } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { outcomesOf, stateOf, watchedScheduler } from '../support/schedulers.js';
import { HOUR } from '../support/time.js';

onEachServer((server) => {
  test.each([
    ['quick locks', QUICK_LOCKS],
    ['the default locks', {}],
  ])('another worker reruns the slot of one that is killed, with %s', async (_, timings) => {
    const { fleet, reader } = setUpOn(server, timings);
    const doomed = await fleet.start({ job: { policy: ONCE, takes: HOUR } });
    await fleet.awaitNoted('start');
    await fleet.start({ job: { policy: ONCE } });
    await doomed.kill();
    const [first, second] = await fleet.awaitNoted('start', 2);
    await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['interrupted', 'succeeded']));
    expect(second.id).toBe(first.id);
  });

  test('a run that outlasts its lock duration keeps its lock', async () => {
    const { fleet, reader } = setUpOn(server);
    const jobs = { job: { policy: ONCE, takes: 5000 } };
    await Promise.all([fleet.start(jobs), fleet.start(jobs)]);
    await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['succeeded']));
    expect([fleet.noted('start').length, fleet.noted('abort')]).toEqual([1, []]);
  });

  test.each(['blocked', 'cut off'])(
    'a worker that is %s for longer than its lock is aborted, and writes nothing more',
    async (mishap) => {
      const { store, fleet, reader } = setUpOn(server);
      const relay = await relayTo(server);
      const job = { policy: ONCE, takes: 7000, blocks: mishap === 'blocked' ? 6000 : 0 };
      const unlucky = fleet.spawn({ job }, { store: { ...store, connection: relay.url } });
      await fleet.awaitNoted('start');
      if (mishap === 'cut off') relay.cut();
      await fleet.start({ job: { policy: ONCE } });
      await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['interrupted', 'succeeded']));
      const before = [await reader.get('job'), await reader.history('job')];
      expect(await fleet.awaitNoted('abort')).toMatchObject([{ pid: unlucky.child.pid }]);
      relay.mend();
      await fleet.awaitNoted('end', 2);
      expect(await unlucky.kill('SIGTERM')).toBe(0);
      expect([await reader.get('job'), await reader.history('job')]).toEqual(before);
      expect(fleet.noted('error').filter(({ pid }) => pid === unlucky.child.pid)).toContainEqual(
        expect.objectContaining({ code: 'ERR_RUN_INTERRUPTED' }),
      );
    },
  );

  test.each(['blocked by one of its handlers', 'held up by the network'])(
    'the writes under way in a worker that is %s change nothing once its locks have gone',
    async (mishap) => {
      const { store, fleet, reader } = setUpOn(server);
      const relay = await relayTo(server);
      const names = Array.from({ length: 24 }, (_, index) => `job${index}`);
      const job = { policy: { every: '500ms' }, missed: 'all' };
      const jobs = Object.fromEntries(names.map((name) => [name, job]));
      const isBlocked = mishap.startsWith('blocked');
      const unlucky = await fleet.start(
        { ...jobs, job12: { ...job, blocks: isBlocked ? 6000 : 0, blocksAtRun: 3 } },
        { store: { ...store, connection: relay.url } },
      );
      if (isBlocked) await fleet.awaitNoted('start', 3, ({ name }) => name === 'job12');
      else await relay.cutAt(/succeeded/);
      const relief = await fleet.start(jobs);
      const isRelief = ({ pid }) => pid === relief.child.pid;
      for (const name of names) await fleet.awaitNoted('end', 6, (end) => isRelief(end) && end.name === name);
      relay.catchUp();
      await fleet.awaitNoted('error', 1, ({ code }) => code === 'ERR_RUN_INTERRUPTED');
      expect(await unlucky.kill('SIGTERM')).toBe(0);
      const goneAt = Date.now();
      for (const name of names) await fleet.awaitNoted('end', 1, (end) => end.time > goneAt && end.name === name);
      expect(await relief.kill('SIGTERM')).toBe(0);
      for (const name of names)
        expectEverySlotAccountedFor(
          await reader.history(name),
          fleet.noted('start').filter((start) => start.name === name),
          500,
        );
    },
  );

  test('a run that fails after its lock has gone does not pause the job', async () => {
    const { fleet, reader } = setUpOn(server);
    const job = { policy: ONCE, stopOnError: true };
    const unlucky = await fleet.start({ job: { ...job, blocks: 6000, fails: true } });
    await fleet.awaitNoted('start');
    await fleet.start({ job });
    await fleet.awaitNoted('error', 1, ({ pid }) => pid === unlucky.child.pid);
    expect(await unlucky.kill('SIGTERM')).toBe(0);
    expect([await outcomesOf(reader, 'job'), await stateOf(reader, 'job')]).toEqual([
      ['interrupted', 'succeeded'],
      'scheduled',
    ]);
  });

  test.each([
    ['pause', /paused\\":true,.*"edits"/, (other) => other.resume('job'), 'scheduled'],
    [
      'remove',
      /LREM', KEYS\[2\] \.\. 'wait|DELETE FROM job WHERE queue = \$4/,
      (other) => other.add('job', fail, never).flush(),
      'scheduled',
    ],
    ['create', /\.records.*empty/s, (other) => other.remove('job'), undefined],
  ])('a late %s does not undo the edit that followed it', async (call, itsWrite, undo, state) => {
    const { store } = setUpOn(server);
    const relay = await relayTo(server);
    const { scheduler: unlucky } = watchedScheduler({ backend: bullmq({ ...store, connection: relay.url }) });
    await (call === 'create' ? unlucky.define('remind', fail).list() : unlucky.add('job', fail, never).flush());
    const isCut = relay.cutAt(itsWrite);
    const calling =
      call === 'create' ? unlucky.create('job', { handler: 'remind', policy: never }) : unlucky[call]('job');
    await isCut;
    const { scheduler: other } = watchedScheduler({ backend: bullmq(store) });
    await eventually(async () => expect((await other.get('job'))?.state).not.toBe(state));
    await undo(other);
    relay.catchUp();
    await calling;
    await unlucky.stop();
    expect((await other.get('job'))?.state).toBe(state);
  });

  test.each([
    ['opens', /isRerun/],
    ['ends', /succeeded/],
  ])('a save that %s a run is sent again if its answer is lost, and lands once', async (_, itsWrite) => {
    const relay = await relayTo(server);
    const { scheduler, record, errors } = watchedScheduler({
      backend: bullmq({ ...setUpOn(server, {}).store, connection: relay.url }),
    });
    relay.loseAnswerTo(itsWrite);
    await scheduler.add('job', record, often, { maxCount: 2 }).start();
    await eventually(async () => expect(await stateOf(scheduler, 'job')).toBe('finished'), 30_000);
    expect([
      await outcomesOf(scheduler, 'job').then((all) => all.filter((outcome) => outcome !== 'missed')),
      errors[0],
    ]).toEqual([['succeeded', 'succeeded'], withCode('ERR_STORAGE')]);
  });

  test('random kills leave every slot run or recorded as missed', { timeout: 300_000 }, async () => {
    const { store, reader } = setUpOn(server);
    expect(await crashTest(store, reader, 15, 3)).toContainEqual(expect.objectContaining({ outcome: 'succeeded' }));
  });
});
