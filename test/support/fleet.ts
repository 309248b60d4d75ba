import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { expectEverySlotAccountedFor, overlapsIn } from './audit.js';
import { eventually, launch, ROOT, scratchFolder } from './processes.js';

export { expectEverySlotAccountedFor, overlapsIn };

export const ONCE = { timer: { firstDelay: 0, interval: '1h' } };

/** Gives a function that gives all the lines of a growing file, and reads only what is new. */
function follow(path) {
  const lines = [];
  let offset = 0;
  return () => {
    const file = openSync(path);
    const added = Buffer.alloc(fstatSync(file).size - offset);
    readSync(file, added, 0, added.length, offset);
    closeSync(file);
    const whole = added.subarray(0, added.lastIndexOf('\n') + 1);
    offset += whole.length;
    for (const line of whole.toString().split('\n').slice(0, -1)) lines.push(JSON.parse(line));
    return lines;
  };
}

/** Real processes on one store, and what they have noted. The settings are those of worker.mjs, and `env`. */
export function fleetOn(store) {
  const log = join(scratchFolder({ log: '' }), 'log');
  const lines = follow(log);
  const noted = (event) => lines().filter((line) => event === undefined || line.event === event);
  const awaitNoted = (event, count = 1, filter = () => true) =>
    eventually(() => {
      const found = noted(event).filter(filter);
      expect(found.length, `"${event}" lines`).toBeGreaterThanOrEqual(count);
      return found;
    }, 60_000);
  const spawn = (jobs, { env, ...settings } = {}) =>
    launch([join(ROOT, 'test/support/worker.mjs'), JSON.stringify({ store, log, jobs, ...settings })], {
      env: { ...process.env, ...env },
    });
  async function start(jobs, settings) {
    const spawnedAt = Date.now();
    const worker = spawn(jobs, settings);
    await awaitNoted('ready', 1, ({ pid, time }) => pid === worker.child.pid && time >= spawnedAt);
    return worker;
  }
  return { noted, awaitNoted, spawn, start };
}

/**
 * Kills one of three processes at random moments, most often the one at work, and replaces it. Gives all history.
 *
 * @param moreJobs - Each has an `every` in milliseconds. Those with a `limit` allow one run at a time.
 */
export async function crashTest(store, reader, kills, seed, moreJobs = {}) {
  const jobs = {
    quick: { policy: { every: '40ms' }, missed: 'all' },
    slow: { policy: { every: '100ms' }, takes: 80 },
    tooSlow: { policy: { every: '50ms' }, takes: 120, missed: 'skip', grace: '30ms' },
    ...moreJobs,
  };
  const fleet = fleetOn(store);
  // A run that is cut off again and again would wait for minutes, and no kill could fall on it meanwhile.
  const settings = { randomScale: 0.005 };
  const workers = await Promise.all([0, 1, 2].map(() => fleet.start(jobs, settings)));
  const period = { from: Date.now(), until: Date.now() };
  for (const [pause, choice] of fc.sample(fc.noBias(fc.tuple(fc.nat(600), fc.nat(8))), { seed, numRuns: kills })) {
    // On a slow machine, the kills would otherwise fall on processes that have not got as far as the store.
    await Promise.all([sleep(pause), fleet.awaitNoted('start', 1, ({ time }) => time > period.until)]);
    const { pid } = fleet.noted('start').at(-1);
    const atWork = workers.findIndex(({ child }) => child.pid === pid);
    const victim = choice < 3 || atWork < 0 ? choice % 3 : atWork;
    expect(await workers[victim].kill(), workers[victim].stderr).toBe('SIGKILL');
    period.until = Date.now();
    workers[victim] = Object.assign(fleet.spawn(jobs, settings), { spawnedAt: period.until });
  }
  for (const name of Object.keys(jobs))
    await fleet.awaitNoted('start', 2, (start) => start.name === name && start.slot > period.until);
  for (const { child, spawnedAt = 0 } of workers)
    await fleet.awaitNoted('ready', 1, ({ pid, time }) => pid === child.pid && time >= spawnedAt);
  expect(await Promise.all(workers.map((worker) => worker.kill('SIGTERM')))).toEqual([0, 0, 0]);

  const all = [];
  for (const [name, { policy }] of Object.entries(jobs)) {
    const history = await reader.history(name);
    const starts = fleet.noted('start').filter((start) => start.name === name);
    expectEverySlotAccountedFor(history, starts, parseInt(policy.every), period);
    all.push(history);
  }
  expect(overlapsIn(fleet.noted(), ({ name }) => jobs[name].limit?.key ?? name)).toEqual([]);
  return all.flat();
}
