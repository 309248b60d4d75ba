import pino from 'pino';
import { every, Scheduler } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { START } from '../support/time.js';

function setUp(level = 'warn') {
  const [clock, lines] = [new VirtualClock(START), []];
  const logger = pino({ level }, { write: (line) => lines.push(JSON.parse(line)) });
  const scheduler = new Scheduler({ clock, logger });
  onTestFinished(() => scheduler.stop({ timeout: 0 }));
  return { scheduler, clock, lines };
}

test('all that the scheduler prints goes to the logger, with the job and run as fields', async () => {
  const printed = [vi.spyOn(console, 'error'), vi.spyOn(console, 'warn')];
  const { scheduler, clock, lines } = setUp('debug');
  scheduler.on('start', () => fail(new Error('in a listener')));
  await scheduler.add('job', () => fail(), every('1h'), { retry: { attempts: 2 } }).start();
  await clock.advance('61m');
  await scheduler.stop();
  const run = { job: 'job', runId: 'job@2027-01-01T01:00:00.000Z' };
  expect(lines).toMatchObject([
    { level: 30, msg: 'the scheduler has started' },
    { level: 50, msg: 'a listener failed', err: { message: 'in a listener' } },
    { level: 30, ...run, attempt: 1, delay: 1000 },
    { level: 20, ...run, outcome: 'failed' },
    { level: 50, ...run, msg: 'job "job" failed', err: { message: 'boom' } },
    { level: 30, msg: 'the scheduler has stopped' },
  ]);
  expect(printed.flatMap(({ mock }) => mock.calls)).toEqual([]);
});

test('a job whose runs outlast its next slot is warned of once for each stretch', async () => {
  const { scheduler, clock, lines } = setUp();
  const lengths = ['90m', '90m', '1m', '30d'];
  await scheduler
    .add('job', () => clock.sleep(lengths.shift()), every('1h'))
    .add('allowed', () => clock.sleep('90m'), every('1h'), { overlap: { allow: 2 } })
    .start();
  await clock.advance('2d');
  expect(lines).toMatchObject([
    { level: 40, kind: 'overrunning', job: 'job', runId: 'job@2027-01-01T01:00:00.000Z' },
    { level: 40, kind: 'overrunning', job: 'job', runId: 'job@2027-01-01T06:00:00.000Z' },
  ]);
});

test('a run that was kept waiting until just before its next slot is warned of only at the slot after that', async () => {
  const { scheduler, clock, lines } = setUp();
  const limit = { key: 'shared', concurrency: 1 };
  await scheduler
    .add('first', () => clock.sleep('118m'), null, { limit, runOnStart: true })
    .add('short', () => clock.sleep('5m'), every('1h'), { limit, maxCount: 2 })
    .add('second', () => clock.sleep('118m'), null, { limit: { key: 'other' }, runOnStart: true })
    .add('hung', () => clock.sleep('3h'), every('1h'), { limit: { key: 'other' }, maxCount: 2 })
    .start();
  await clock.advance('210m');
  expect(lines.filter(({ kind }) => kind === 'overrunning')).toMatchObject([
    { job: 'hung', msg: expect.stringContaining('still going at the slot of 2027-01-01T03:00') },
  ]);
});

test('a job that falls further and further behind is warned of once', async () => {
  const { scheduler, clock, lines } = setUp();
  await scheduler.add('slow', () => clock.sleep('65m'), every('1h'), { missed: 'all' }).start();
  await clock.advance('48h');
  expect(lines.filter(({ kind }) => kind === 'overrunning')).toHaveLength(1);
});

test('a run is warned of if it blocks, or if its retries outlast the slot, but not if it has no slot left', async () => {
  const { scheduler, clock, lines } = setUp();
  const flaky = ({ attempt }) => attempt === 1 && clock.sleep('90m').then(() => fail());
  await scheduler
    .add('retried', flaky, every('1h'), { retry: { attempts: 2 } })
    .add('last', () => clock.sleep('90m'), every('1h'), { maxCount: 1 })
    .start();
  await clock.advance('1d');
  await scheduler.remove('retried');
  scheduler.add('blocking', () => clock.jump(90 * 60_000), every('1h'));
  await clock.advance('5h');
  expect(lines.filter(({ kind }) => kind).map(({ job }) => job)).toEqual(['retried', 'blocking']);
});

test('a clock that is set back is warned of once for each stretch', async () => {
  const { scheduler, clock, lines } = setUp();
  await scheduler.add('job', () => {}, every('1m')).start();
  for (const wait of ['2m', '1h', '2m']) {
    clock.jump(-600_000);
    await clock.advance(wait);
  }
  expect(lines).toMatchObject(Array(2).fill({ kind: 'clockSetBack', msg: 'the clock was set back by 10m' }));
});

test('by default warnings go to the console, as they do when a logger throws', async () => {
  const [warn] = ['warn', 'error'].map((level) => vi.spyOn(console, level).mockImplementation(() => {}));
  for (const logger of [undefined, { warn: () => fail(), error: () => fail(), info: async () => fail() }]) {
    const clock = new VirtualClock(START);
    const scheduler = new Scheduler({ clock, logger }).add('100%s', () => clock.sleep('90m'), every('1h'));
    await scheduler.start();
    await clock.advance('150m');
    await scheduler.stop();
  }
  expect(warn.mock.calls).toEqual(Array(2).fill(['tickwright: %s', expect.stringMatching(/^job "100%s": The run/)]));
  expect(() => new Scheduler({ logger: console.log })).toThrow(withCode('ERR_INVALID_ARGUMENT', /warn and error/));
});
