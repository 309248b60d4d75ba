// A process for tests to start, block and kill. It notes each start and end of a run in a file that outlives it.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { daily, policyFromJSON, Scheduler } from 'tickwright';
import { backendFor } from './backends.mjs';

// `jobs` are added and `handlers` are defined, each by name. `skew` moves the clock, and `randomScale` shortens random waits.
const { store, log, jobs, handlers = {}, skew = 0, randomScale = 1, options = {} } = JSON.parse(process.argv[2]);
const realNow = Date.now;
Date.now = () => realNow() + skew;
const { random } = Math;
Math.random = () => random() * randomScale;
const block = (duration) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, duration);

const note = (event, details) =>
  appendFileSync(log, `${JSON.stringify({ event, pid: process.pid, time: realNow(), ...details })}\n`);
const backend = await backendFor(store);
const scheduler = new Scheduler({ backend, historyLimit: 100_000, ...options });
scheduler.on('error', (error, _, name) => note('error', { name, code: error.code, message: error.message }));

/** Takes out the settings that say how the handler behaves, and gives it with the rest. */
function handlerFrom({
  takes = 0,
  heedsSignal = false,
  blocks = 0,
  blocksAtRun = 1,
  thenBlocks = 0,
  fails = false,
  ...rest
}) {
  let runs = 0;
  const handler = async ({ name, id, scheduledTime, signal, data }) => {
    note('start', { name, id, slot: +scheduledTime, early: realNow() < scheduledTime });
    signal.onabort = () => note('abort', { name, id });
    // So that it blocks with the run under way, and not while it is being started.
    await Promise.resolve();
    if (++runs === blocksAtRun) block(blocks);
    if (fails) throw new Error('It failed.');
    if (takes > 0) await sleep(takes, undefined, heedsSignal ? { signal } : {});
    if (data?.killsProcess) process.kill(process.pid, 'SIGKILL');
    block(thenBlocks);
    note('end', { name, id });
  };
  return [handler, rest];
}

for (const [name, settings] of Object.entries(handlers)) scheduler.define(name, ...handlerFrom(settings));
for (const [name, { policy, ...settings }] of Object.entries(jobs)) {
  const [handler, jobOptions] = handlerFrom(settings);
  // Text is a time of day, in the host's zone.
  scheduler.add(name, handler, typeof policy === 'string' ? daily(policy) : policyFromJSON(policy), jobOptions);
}
process.on('SIGTERM', () => (note('stopping'), scheduler.stop()));
await scheduler.start();
note('ready');
