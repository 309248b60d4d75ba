import { expect, test } from 'vitest';
import { never, often } from '../scheduler/real-time.js';
import { fail, withCode } from '../support/errors.js';
import { crashTest, expectEverySlotAccountedFor, ONCE } from '../support/fleet.js';
import { LONG_LOCK, onEachServer, QUICK_LOCK, setUpOn } from '../support/on-servers.js';
import { eventually } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { outcomesOf, stateOf } from '../support/schedulers.js';
import { HOUR } from '../support/time.js';

// Long enough for another process to start, and to find the blocked one dead.
const BLOCK = QUICK_LOCK + 2500;
// What is in the writes that open and end a run, however a driver quotes it.
const CLAIM = /state\W+running\W+worker/;
const RESULT = /outcome\W+succeeded/;

onEachServer((server) => {
  test('another worker reruns the slot of one that is killed', async () => {
    const { fleet, reader } = setUpOn(server);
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
    const jobs = { job: { policy: ONCE, takes: BLOCK } };
    await Promise.all([fleet.start(jobs), fleet.start(jobs)]);
    await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['succeeded']));
    expect([fleet.noted('start').length, fleet.noted('abort')]).toEqual([1, []]);
  });

  test.each(['blocked', 'cut off'])(
    'a worker that is %s for longer than its lock is aborted, writes nothing more of the run, and then works again',
    async (mishap) => {
      const { store, fleet, reader } = setUpOn(server);
      const relay = await relayTo(server);
      const job = { policy: ONCE, ...(mishap === 'blocked' ? { blocks: BLOCK, takes: 500 } : { takes: BLOCK }) };
      const unlucky = fleet.spawn(
        { job, own: { policy: { timer: '1h' } } },
        { store: { ...store, connection: relay.url } },
      );
      const isUnlucky = ({ pid }) => pid === unlucky.child.pid;
      await fleet.awaitNoted('start');
      if (mishap === 'cut off') relay.cut();
      await fleet.start({ job: { policy: ONCE } });
      await eventually(async () => expect(await outcomesOf(reader, 'job')).toEqual(['interrupted', 'succeeded']));
      const before = [await reader.get('job'), await reader.history('job')];
      expect(await fleet.awaitNoted('abort')).toMatchObject([{ pid: unlucky.child.pid }]);
      relay.mend();
      await fleet.awaitNoted('end', 2);
      await fleet.awaitNoted('error', 1, (error) => isUnlucky(error) && error.code === 'ERR_RUN_INTERRUPTED');
      await reader.runNow('own');
      await fleet.awaitNoted('end', 1, ({ name }) => name === 'own');
      expect(await unlucky.kill('SIGTERM')).toBe(0);
      expect([await reader.get('job'), await reader.history('job')]).toEqual(before);
    },
  );

  test.each(['blocked by one of its handlers', 'held up by the network'])(
    'the writes under way in a worker that is %s change nothing once its lease has gone',
    async (mishap) => {
      const { store, fleet, reader } = setUpOn(server);
      const relay = await relayTo(server);
      const names = Array.from({ length: 24 }, (_, index) => `job${index}`);
      const job = { policy: { every: '500ms' }, missed: 'all' };
      const jobs = Object.fromEntries(names.map((name) => [name, job]));
      const isBlocked = mishap.startsWith('blocked');
      const unlucky = await fleet.start(
        { ...jobs, job12: { ...job, blocks: isBlocked ? BLOCK : 0, blocksAtRun: 2 } },
        { store: { ...store, connection: relay.url } },
      );
      if (isBlocked) await fleet.awaitNoted('start', 2, ({ name }) => name === 'job12');
      else await relay.cutAt(RESULT);
      const relief = await fleet.start(jobs);
      const isRelief = ({ pid }) => pid === relief.child.pid;
      for (const name of names) await fleet.awaitNoted('end', 4, (end) => isRelief(end) && end.name === name);
      relay.catchUp();
      await fleet.awaitNoted('error', 1, (error) => !isRelief(error) && error.code === 'ERR_RUN_INTERRUPTED');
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

  test('a run that fails after its lease has gone does not pause the job', async () => {
    const { fleet, reader } = setUpOn(server);
    const job = { policy: ONCE, stopOnError: true };
    const unlucky = await fleet.start({ job: { ...job, blocks: BLOCK + 1000, fails: true } });
    await fleet.awaitNoted('start');
    await fleet.start({ job });
    await fleet.awaitNoted('error', 1, ({ pid }) => pid === unlucky.child.pid);
    expect(await unlucky.kill('SIGTERM')).toBe(0);
    expect([await outcomesOf(reader, 'job'), await stateOf(reader, 'job')]).toEqual([
      ['interrupted', 'succeeded'],
      'scheduled',
    ]);
  });

  test('an edit that is held up on its way does not undo those made meanwhile', async () => {
    const { reader, schedulerOn } = setUpOn(server);
    const relay = await relayTo(server);
    const { scheduler: unlucky } = schedulerOn(relay.url);
    await unlucky.add('job', fail, never).flush();
    const isCut = relay.cutAt(/paused\W+true/);
    const pausing = unlucky.pause('job').then(
      () => 'paused',
      (error) => (expect(error).toEqual(withCode('ERR_STORAGE')), expect.any(String)),
    );
    await isCut;
    await reader.update('job', { data: 'new' });
    relay.catchUp();
    const state = await pausing;
    expect(await reader.get('job')).toMatchObject({ state, data: 'new' });
  });

  test.each([
    ['a claim', CLAIM],
    ['a result', RESULT],
  ])('when the answer to %s is lost, its run is made and recorded once', async (_, itsWrite) => {
    const relay = await relayTo(server);
    const { scheduler, record, runs, errors } = setUpOn(server, LONG_LOCK).schedulerOn(relay.url);
    relay.loseAnswerTo(itsWrite);
    await scheduler.add('job', record, often, { maxCount: 2 }).start();
    await eventually(() => expect(errors[0]).toEqual(withCode('ERR_STORAGE')));
    await eventually(async () => expect(await stateOf(scheduler, 'job')).toBe('finished'));
    const outcomes = (await outcomesOf(scheduler, 'job')).filter((outcome) => outcome !== 'missed');
    expect([outcomes, runs.length]).toEqual([['succeeded', 'succeeded'], 2]);
  });

  test('the place that a killed worker had under a limit goes to the others', async () => {
    const { fleet } = setUpOn(server);
    const limit = { key: 'printer' };
    const doomed = await fleet.start({ first: { policy: ONCE, takes: HOUR, limit } });
    await fleet.awaitNoted('start');
    await fleet.start({ first: { policy: ONCE, limit }, second: { policy: ONCE, limit } });
    const killedAt = Date.now();
    await doomed.kill();
    const ends = await fleet.awaitNoted('end', 2);
    expect(ends.map(({ name, time }) => [name, time > killedAt]).sort()).toEqual([
      ['first', true],
      ['second', true],
    ]);
  });

  test('random kills leave every slot run or recorded as missed', { timeout: 3_600_000 }, async () => {
    const { store, reader } = setUpOn(server);
    const limited = { policy: { every: '200ms' }, takes: 30, limit: { key: 'printer' } };
    const history = await crashTest(store, reader, Number(process.env.KILLS ?? 12), 3, { limited, alike: limited });
    expect(history).toContainEqual(expect.objectContaining({ outcome: 'succeeded' }));
  });
});
