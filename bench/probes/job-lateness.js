import { setTimeout as sleep } from 'node:timers/promises';
import { cron, Scheduler } from 'tickwright';
import { quantile } from '../harness.js';
import { report } from './support.js';

const [COUNT, SECONDS, WARM_UP] = [10_000, 10, 2000];
const scheduler = new Scheduler();
const [slots, delays] = [new Float64Array(COUNT * 2 * SECONDS), new Float64Array(COUNT * 2 * SECONDS)];
let samples = 0;

// It does the same while warming up, or the first second that counts would pay for compiling it again.
function handler({ scheduledTime }) {
  const slot = scheduledTime.getTime();
  slots[samples] = slot;
  delays[samples++] = Date.now() - slot;
}

for (let job = 0; job < COUNT; job++) scheduler.add(`job-${job}`, handler, cron('* * * * * *'));
await scheduler.start();
const opens = Math.ceil(Date.now() / 1000) * 1000 + WARM_UP;
const closes = opens + SECONDS * 1000;
await sleep(closes - Date.now());
const lateness = delays.filter((_, index) => slots[index] >= opens && slots[index] < closes);
if (lateness.length !== COUNT * SECONDS) throw new Error(`There were ${lateness.length} runs`);
report({ p50: quantile(lateness, 0.5), p99: quantile(lateness, 0.99) });
