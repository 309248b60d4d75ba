import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { quantile } from '../harness.js';
import { input, report } from './support.js';

const [COUNT, SECONDS, WARM_UP] = [10_000, 10, 2000];
const { cron, Scheduler } = await import(input.folder ? `${pathToFileURL(input.folder)}/dist/index.js` : 'tickwright');
const scheduler = new Scheduler();
const lateness = new Float64Array(COUNT * SECONDS);
let samples = 0;
let opens = Infinity;

function handler({ scheduledTime }) {
  const slot = scheduledTime.getTime();
  if (slot >= opens && samples < lateness.length) lateness[samples++] = Date.now() - slot;
}

for (let job = 0; job < COUNT; job++) scheduler.add(`job-${job}`, handler, cron('* * * * * *'));
await scheduler.start();
opens = Math.ceil(Date.now() / 1000) * 1000 + WARM_UP;
await sleep(opens + SECONDS * 1000 - Date.now());
if (samples !== lateness.length) throw new Error(`There were ${samples} runs`);
report({ p50: quantile(lateness, 0.5), p99: quantile(lateness, 0.99) });
