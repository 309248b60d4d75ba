// What the suites that run in real time share.
import { randomUUID } from 'node:crypto';
import { cron, every, TimerTriggerPolicy } from 'tickwright';
import { expect } from 'vitest';
import { eventually } from '../support/processes.js';
import { stateOf } from '../support/schedulers.js';
import { UTC } from '../support/time.js';

export const TICK = 60;
export const often = every(TICK);
export const never = cron('0 0 0 1 1 * 2999', UTC);
export const atOnce = new TimerTriggerPolicy(0, '1h');
export const becomes = (scheduler, name, state) =>
  eventually(async () => expect(await stateOf(scheduler, name)).toBe(state));
export const reaches = (list, length) => eventually(() => expect(list.length).toBeGreaterThanOrEqual(length));

/** Resolves when a job set for this far ahead has run. Jobs are claimed earliest first, so any due before it has had its chance. */
export async function dispatchedFor(scheduler, wait) {
  const name = randomUUID();
  await new Promise((resolve) => scheduler.add(name, resolve, new TimerTriggerPolicy(wait, '1h')));
  await scheduler.remove(name);
}

/** Resolves when the scheduler's clock is past this time. */
export const isPast = (scheduler, time) => eventually(() => expect(+scheduler.now()).toBeGreaterThan(+time));

/** A handler that takes this long, and notes how many calls of it are going as each begins. */
export function counting(takes) {
  const [counts, names] = [[], []];
  let going = 0;
  async function handler(run) {
    counts.push(++going);
    names.push(run.name);
    await new Promise((resolve) => setTimeout(resolve, takes));
    going--;
  }
  return { handler, counts, names };
}

/** A handler that ends only when its signal is aborted. */
export const untilAborted = ({ signal }) => new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));
