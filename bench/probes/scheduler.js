import { cron, Scheduler, Task, TimerTriggerPolicy } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { distinctExpressions, heapUsed, input, report } from './support.js';

const nothing = () => {};

async function start(count, add, begin) {
  const expressionAt = distinctExpressions();
  const before = heapUsed();
  const expressions = Array.from({ length: count }, (_, index) => expressionAt(index));
  const began = performance.now();
  for (let index = 0; index < count; index++) add(cron(expressions[index], { timeZone: process.env.TZ }), index);
  await begin();
  const microseconds = ((performance.now() - began) * 1000) / count;
  expressions.length = 0;
  return { microseconds, bytes: (heapUsed() - before) / count };
}

// A tenth of the runs fills every job's history. The heap should not grow after that.
async function aMillionRuns() {
  const clock = new VirtualClock();
  const scheduler = new Scheduler({ clock });
  let runs = 0;
  for (let index = 0; index < 500; index++) scheduler.add(`job-${index}`, () => runs++, new TimerTriggerPolicy('1s'));
  await scheduler.start();
  await clock.advance('200s');
  const before = heapUsed();
  await clock.advance('1800s');
  return { runs, before, after: heapUsed() };
}

cron('@daily', { timeZone: process.env.TZ }).nextAfter(Date.now());
const scheduler = new Scheduler();
if (input.of === 'tasks') report(await start(100_000, (policy) => new Task(nothing, policy).startup(), nothing));
else if (input.of === 'jobs')
  report(
    await start(
      100_000,
      (policy, index) => scheduler.add(`job-${index}`, nothing, policy),
      () => scheduler.start(),
    ),
  );
else report(await aMillionRuns());
