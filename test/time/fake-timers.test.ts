import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { scratchFolder } from '../support/processes.js';
import { HOUR, START } from '../support/time.js';

// Vitest refuses to fake nextTick in a child process. The package tests cover that under Jest.
const toFake = [
  'setTimeout',
  'clearTimeout',
  'setImmediate',
  'clearImmediate',
  'queueMicrotask',
  'Date',
  'performance',
];

async function load() {
  vi.resetModules();
  return {
    ...(await import('tickwright')),
    ...(await import('tickwright/sqlite')),
    ...(await import('tickwright/testing')),
    ...(await import('../../src/time/clock.js')),
  };
}

describe.each(['before', 'after'])('with fake timers installed %s the import', (when) => {
  let library;
  let realStart;

  beforeEach(async () => {
    realStart = Date.now();
    if (when === 'after') library = await load();
    vi.useFakeTimers({ now: 0, toFake });
    if (when === 'before') library = await load();
  });
  afterEach(() => vi.useRealTimers());

  test('a task and a job follow them', async () => {
    const { every, Scheduler, Task } = library;
    const job = vi.fn();
    const task = new Task(() => {}, every('1h')).startup();
    const scheduler = new Scheduler();
    await scheduler.start();
    scheduler.add('late', job, every('1h'));
    await vi.advanceTimersByTimeAsync(3 * HOUR);
    await scheduler.stop();
    expect([task.triggerCount, job.mock.calls.length]).toEqual([3, 3]);
  });

  test('a virtual clock advances without them', async () => {
    const { every, Task, VirtualClock } = library;
    const clock = new VirtualClock(START);
    const task = new Task(() => clock.sleep('1m'), every('1h'), { clock }).startup();
    await clock.advance('3h');
    expect(task.triggerCount).toBe(3);
  });

  test('a request reaches another scheduler on the same file without them', async () => {
    const { every, Scheduler, sqlite } = library;
    const file = join(scratchFolder(), 'jobs.db');
    const job = vi.fn();
    const [active, other] = [new Scheduler({ backend: sqlite(file) }), new Scheduler({ backend: sqlite(file) })];
    await active.add('report', job, every('1d')).start();
    await other.runNow('report', { wait: true });
    await Promise.all([active.stop(), other.stop()]);
    expect(job).toHaveBeenCalledOnce();
  });

  test('waits in real time end without them', async () => {
    const { realClock, sleep, within } = library;
    const cleared = vi.fn();
    realClock.clearTimeout(realClock.setTimeout(cleared, 0));
    await new Promise((resolve) => realClock.setTimeout(resolve, 1));
    expect(await within(1, new Promise(() => {}))).toBe(false);
    expect(await within(HOUR, sleep(1))).toBe(true);
    expect(cleared).not.toHaveBeenCalled();
    expect(vi.getTimerCount()).toBe(0);
  });

  test('only the system clock shows their time', () => {
    expect(library.systemClock.now()).toBe(0);
    expect(library.realClock.now()).toBeGreaterThanOrEqual(realStart);
  });
});
