import { setTimeout as sleep } from 'node:timers/promises';
import { cron, Scheduler, TimerTriggerPolicy } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { distinctExpressions, input, report } from './support.js';

const scheduler = new Scheduler({ backend: sqlite(input.path) });
const expressionAt = distinctExpressions();

if (input.count) {
  const began = performance.now();
  for (let index = 0; index < input.count; index++) scheduler.add(`job-${index}`, () => {}, cron(expressionAt(index)));
  await scheduler.start();
  const milliseconds = performance.now() - began;
  await scheduler.stop();
  report({ milliseconds });
} else {
  let runs = 0;
  scheduler.on('afterRun', () => runs++);
  for (let index = 0; index < 200; index++) scheduler.add(`job-${index}`, () => {}, new TimerTriggerPolicy(1));
  await scheduler.start();
  await sleep(2000);
  const [before, began] = [runs, performance.now()];
  await sleep(8000);
  report({ perSecond: ((runs - before) * 1000) / (performance.now() - began) });
}
