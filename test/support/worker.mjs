// A process for tests to start, block and kill. It notes each start and end of a run in a file that outlives it.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { policyFromJSON, Scheduler } from 'tickwright';
import { backendFor } from './backends.mjs';

const { store, log, jobs, skew = 0, options = {} } = JSON.parse(process.argv[2]);
const realNow = Date.now;
Date.now = () => realNow() + skew;

const note = (event, details) =>
  appendFileSync(log, `${JSON.stringify({ event, pid: process.pid, time: realNow(), ...details })}\n`);
const backend = await backendFor(store);
const scheduler = new Scheduler({ backend, historyLimit: 100_000, ...options });
scheduler.on('error', (error, _, name) => note('error', { name, code: error.code, message: error.message }));

for (const [name, { policy, takes = 0, blocks = 0, blocksAtRun = 1, fails = false, ...jobOptions }] of Object.entries(
  jobs,
)) {
  let runs = 0;
  const handler = async ({ id, scheduledTime, signal }) => {
    note('start', { name, id, slot: +scheduledTime, early: Date.now() < scheduledTime });
    signal.onabort = () => note('abort', { name, id });
    // So that it blocks with the run under way, and not while it is being started.
    await Promise.resolve();
    if (++runs === blocksAtRun) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blocks);
    if (fails) throw new Error('It failed.');
    if (takes > 0) await sleep(takes);
    note('end', { name, id });
  };
  scheduler.add(name, handler, policyFromJSON(policy), jobOptions);
}
process.on('SIGTERM', () => scheduler.stop());
await scheduler.start();
note('ready');
