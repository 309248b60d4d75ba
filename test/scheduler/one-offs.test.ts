import { at } from 'tickwright';
import { expect, test } from 'vitest';
import { withCode } from '../support/errors.js';
import { outcomesOf, stateOf, virtualScheduler } from '../support/schedulers.js';
import { START } from '../support/time.js';

const after = (seconds) => +new Date(START) + seconds * 1000;
const oneOff = (seconds) => ({ handler: 'act', policy: at(after(seconds)), replace: true });

async function started(options) {
  const watched = virtualScheduler(options);
  await watched.scheduler.define('act', watched.record).start();
  return watched;
}

test('one that is replaced with a time just past runs at that time, unless it already has', async () => {
  const { scheduler, clock, runs, errors } = await started();
  await scheduler.create('job', oneOff(60));
  await clock.advance('70s');
  for (const seconds of [50, 500, 50]) {
    await scheduler.create('job', oneOff(seconds));
    await clock.advance('1s');
  }
  expect(runs.map(({ scheduledTime }) => +scheduledTime)).toEqual([after(60), after(50)]);
  expect([await stateOf(scheduler, 'job'), errors]).toEqual(['finished', []]);
});

test('one that has run long ago may be replaced with itself, and with no other past time', async () => {
  const { scheduler, clock, runs } = await started();
  await scheduler.create('job', oneOff(60));
  await clock.advance('1h');
  await scheduler.create('job', oneOff(60));
  await scheduler.createMany([{ name: 'job', ...oneOff(60) }]);
  const exhausted = withCode('ERR_POLICY_EXHAUSTED');
  await expect(scheduler.create('job', oneOff(61))).rejects.toEqual(exhausted);
  const jobs = [7200, 60].map((seconds) => ({ name: `new:${seconds}`, ...oneOff(seconds) }));
  await expect(scheduler.createMany(jobs)).rejects.toEqual(exhausted);
  expect([runs.length, (await scheduler.list()).jobs.length]).toEqual([1, 1]);
});

test('one that is created with a time just past is not said to have waited for anything', async () => {
  const { scheduler, clock } = await started();
  await scheduler.create('job', oneOff(-30));
  await clock.advance('1s');
  const [entry] = await scheduler.history('job');
  expect([entry.outcome, entry.late]).toEqual(['succeeded', undefined]);
});

test('cancel ends one that is waiting for concurrency', async () => {
  const { scheduler, clock, runs } = await started({ concurrency: 1 });
  scheduler.add('slow', () => clock.sleep('30m'), at(after(1)));
  await scheduler.create('job', oneOff(60));
  await clock.advance('10m');
  await scheduler.cancel('job');
  await clock.advance('1h');
  expect([runs, await outcomesOf(scheduler, 'job')]).toEqual([[], ['cancelled']]);
  expect((await scheduler.explain('job', after(60))).reason).toBe('cancelled');
});

test('a handler that awaits stop is not interrupted by the timeout that it gave', async () => {
  const { scheduler, clock } = await started();
  let result;
  scheduler.add('slow', () => clock.sleep('1h'), at(after(1)));
  scheduler.add('job', async () => (result = await scheduler.stop({ timeout: '5s' })), at(after(2)));
  await clock.advance('1m');
  expect([result, await outcomesOf(scheduler, 'job')]).toEqual([{ interrupted: ['slow'] }, ['succeeded']]);
});

test('list stays in order through any mix of creating and removing', async () => {
  const { scheduler, record } = virtualScheduler();
  scheduler.define('work', record);
  const names = new Set();
  for (const [step, count] of [300, 1, 150, 7, 299, 300, 40, 300, 300].entries()) {
    const batch = Array.from({ length: count }, (_, index) => `job-${(index * 7 + step) % 300}`);
    const fresh = batch.filter((name) => !names.has(name));
    await Promise.all(batch.filter((name) => names.delete(name)).map((name) => scheduler.remove(name)));
    await scheduler.createMany(fresh.map((name) => (names.add(name), { name, handler: 'work', policy: null })));
    expect((await scheduler.list()).jobs.map(({ name }) => name)).toEqual([...names].sort());
  }
});
