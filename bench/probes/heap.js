import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { cron, Task } from 'tickwright';
import { distinctExpressions, heapUsed, input, report } from './support.js';

const expressionAt = distinctExpressions();
const tasks = new Array(input.count).fill(null);
let runs = 0;
const callback = () => runs++;

async function runEachOnce(count) {
  runs = 0;
  for (let index = 0; index < count; index++)
    tasks[index] = new Task(callback, cron(expressionAt(index), { timeZone: process.env.TZ })).startup();
  // The slots are half a year away, so the clock is moved on to them, and the tasks wake within a minute.
  const now = Date.now;
  Date.now = () => now() + 230 * 86_400_000;
  while (runs < count) await sleep(500);
}

const before = heapUsed();
await new AsyncLocalStorage().run({}, () => runEachOnce(input.count));
report({ bytes: (heapUsed() - before) / input.count });
