import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { eventually, launch, ROOT, scratchFolder } from './processes.js';

export const ONCE = { timer: { firstDelay: 0, interval: '1h' } };

/** Real processes on one store, and what they have noted. */
export function fleetOn(store) {
  const log = join(scratchFolder({ log: '' }), 'log');
  const noted = (event) =>
    readFileSync(log, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((line) => event === undefined || line.event === event);
  const awaitNoted = (event, count = 1, filter = () => true) =>
    eventually(() => {
      const lines = noted(event).filter(filter);
      expect(lines.length, `"${event}" lines`).toBeGreaterThanOrEqual(count);
      return lines;
    }, 60_000);
  const spawn = (jobs, settings) =>
    launch([join(ROOT, 'test/support/worker.mjs'), JSON.stringify({ store, log, jobs, ...settings })]);
  async function start(jobs, settings) {
    const worker = spawn(jobs, settings);
    await awaitNoted('ready', 1, ({ pid }) => pid === worker.child.pid);
    return worker;
  }
  return { noted, awaitNoted, spawn, start };
}

/** Where a run began while another of the same job was going, in a process that lived to end it. */
export function overlapsIn(lines) {
  const lastStart = new Map();
  return lines.filter((line) => {
    if (line.event === 'start') lastStart.set(line.name, line);
    return (
      line.event === 'end' && (lastStart.get(line.name).id !== line.id || lastStart.get(line.name).pid !== line.pid)
    );
  });
}

/** Every slot from a job's first to its last was run or recorded as missed, and run twice only after an interruption. */
export function expectEverySlotAccountedFor(history, starts, interval) {
  const slots = history
    .flatMap(({ scheduledTime, until }) => [+scheduledTime, +(until ?? scheduledTime)])
    .sort((a, b) => a - b);
  const faults = [];
  for (let slot = slots[0]; slot <= slots.at(-1); slot += interval) {
    const outcomes = history
      .filter(({ scheduledTime, until }) => scheduledTime <= slot && slot <= (until ?? scheduledTime))
      .map(({ outcome }) => outcome)
      .reverse();
    const story = `${outcomes.join()}: ${starts.filter((start) => start.slot === slot).length}`;
    if (!/^(succeeded: 1|missed: 0|interrupted,succeeded: [12]|interrupted,interrupted: [012])$/.test(story))
      faults.push([slot, story]);
  }
  expect([faults, starts.filter(({ slot, early }) => early || slot < slots[0] || slot > slots.at(-1))]).toEqual([
    [],
    [],
  ]);
}

/** Kills one of three processes at random moments, most often the one at work, and replaces it. Gives all history. */
export async function crashTest(store, reader, kills, seed) {
  const jobs = {
    quick: { policy: { every: '40ms' }, missed: 'all' },
    slow: { policy: { every: '100ms' }, takes: 80 },
    tooSlow: { policy: { every: '50ms' }, takes: 120, missed: 'skip', grace: '30ms' },
  };
  const fleet = fleetOn(store);
  const workers = await Promise.all([fleet.start(jobs), fleet.start(jobs), fleet.start(jobs)]);
  for (const [pause, choice] of fc.sample(fc.noBias(fc.tuple(fc.nat(600), fc.nat(8))), { seed, numRuns: kills })) {
    await sleep(pause);
    const atWork = workers.findIndex(({ child }) => child.pid === fleet.noted('start').at(-1)?.pid);
    const victim = choice < 3 || atWork < 0 ? choice % 3 : atWork;
    expect(await workers[victim].kill(), workers[victim].stderr).toBe('SIGKILL');
    workers[victim] = fleet.spawn(jobs);
  }
  const lastKill = Date.now();
  for (const name of Object.keys(jobs))
    await fleet.awaitNoted('start', 2, (start) => start.name === name && start.slot > lastKill);
  for (const { child } of workers) await fleet.awaitNoted('ready', 1, ({ pid }) => pid === child.pid);
  expect(await Promise.all(workers.map((worker) => worker.kill('SIGTERM')))).toEqual([0, 0, 0]);

  const all = [];
  for (const [name, { policy }] of Object.entries(jobs)) {
    const history = await reader.history(name);
    expectEverySlotAccountedFor(
      history,
      fleet.noted('start').filter((start) => start.name === name),
      parseInt(policy.every),
    );
    all.push(...history);
  }
  expect(overlapsIn(fleet.noted())).toEqual([]);
  return all;
}
