import { every, Scheduler } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';
import { input, report } from './support.js';

const MIDDLEWARE = { plain: (run, next) => next(), async: async (run, next) => void (await next()) };
const [JOBS, WARM_UP, SECONDS] = [1000, 50, 200];

const clock = new VirtualClock(0);
const scheduler = new Scheduler({ clock, historyLimit: 10 });
let runs = 0;
const handler = input.isAsync ? async () => void runs++ : () => void runs++;
if (input.middleware) scheduler.use(MIDDLEWARE[input.middleware]);
for (let index = 0; index < JOBS; index++) scheduler.add(`job-${index}`, handler, every('1s'));
await scheduler.start();
await clock.advance(WARM_UP * 1000);
const began = performance.now();
await clock.advance(SECONDS * 1000);
if (runs !== JOBS * (WARM_UP + SECONDS)) throw new Error(`There were ${runs} runs`);
report({ microseconds: ((performance.now() - began) * 1000) / (JOBS * SECONDS) });
