import { distinctExpressions, heapUsed, input, loadLibrary, report } from './support.js';

const library = await loadLibrary(input.library);
const expressionAt = distinctExpressions();
const callback = () => {};
const jobs = new Array(input.count).fill(null);
library.stop(library.start(expressionAt(0), callback));

const before = heapUsed();
const expressions = Array.from({ length: input.count }, (_, index) => expressionAt(index));
const heapLimit = before + 3e9;
const began = performance.now();
let started = 0;
while (started < input.count) {
  jobs[started] = library.start(expressions[started], callback);
  if (++started % 4096 === 0 && (performance.now() - began > input.limit || process.memoryUsage.rss() > heapLimit))
    break;
}
const microseconds = ((performance.now() - began) * 1000) / started;
// Expression text counts against a library that keeps it.
expressions.length = 0;
const bytes = (heapUsed() - before) / started;

for (let index = 0; index < started; index++) library.stop(jobs[index]);
jobs.fill(null);
await new Promise(setImmediate);
report({ started, microseconds, bytes, leftOver: (heapUsed() - before) / 1000 });
