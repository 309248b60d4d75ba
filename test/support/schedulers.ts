import { once } from 'node:events';
import { Scheduler } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { onTestFinished } from 'vitest';
import { START } from './time.js';

/** A scheduler that is stopped when the test ends, with its errors and runs recorded. */
export function watchedScheduler(options = {}) {
  const scheduler = new Scheduler({ logger: { warn() {}, error: console.error }, ...options });
  const seen = { errors: [], runs: [], missed: [] };
  scheduler.on('error', (error) => seen.errors.push(error));
  scheduler.on('missed', (missed) => seen.missed.push(missed));
  onTestFinished(() => scheduler.stop({ timeout: 0 }));
  return { scheduler, record: (run) => void seen.runs.push(run), ...seen };
}

export function virtualScheduler(options = {}) {
  const clock = options.clock ?? new VirtualClock(START);
  return { clock, ...watchedScheduler({ clock, ...options }) };
}

/** A handler that waits until it is let go. */
export function gate() {
  const entered = [];
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { entered, open, handler: (run) => (entered.push(run), opened) };
}

/** Oldest first. */
export const outcomesOf = async (scheduler, name) =>
  (await scheduler.history(name)).map(({ outcome }) => outcome).reverse();
export const stateOf = async (scheduler, name) => (await scheduler.get(name))?.state;

/** Runs a handler as a job, once, and gives its history entry. */
export async function runOnce(handler, options) {
  const { scheduler } = watchedScheduler();
  const ended = new Promise((resolve) => scheduler.on('afterRun', (_, entry) => resolve(entry)));
  await scheduler.add('job', handler, null, { runOnStart: true, ...options }).start();
  return ended;
}

/** Starts the scheduler, and gives a run of the job "slow" that lasts until it is aborted. */
export function startRunUntilAborted(scheduler) {
  return new Promise((resolve, reject) => {
    function waitForAbort(run) {
      resolve(run);
      return once(run.signal, 'abort');
    }
    const starting = scheduler.add('slow', waitForAbort, null).start();
    starting.then(() => scheduler.runNow('slow')).catch(reject);
  });
}
