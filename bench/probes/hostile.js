// The longest that `parsePolicy`, or a schedule from it, keeps the process busy.
import { describe, parsePolicy } from 'tickwright';
import { hostileTexts, TIMES_ASKED } from './hostile-texts.js';
import { input, report } from './support.js';

const slowest = { milliseconds: 0, text: '' };
let accepted = 0;

function timed(text, work) {
  const began = performance.now();
  try {
    return work();
  } catch {
    return null;
  } finally {
    const milliseconds = performance.now() - began;
    if (milliseconds > slowest.milliseconds) Object.assign(slowest, { milliseconds, text });
  }
}

for (const [text, options] of hostileTexts(input.seed, input.count)) {
  const schedule = timed(text, () => parsePolicy(text, options));
  if (schedule === null) continue;
  accepted++;
  timed(text, () => describe(schedule));
  for (const time of TIMES_ASKED) timed(text, () => schedule.nextAfter(time));
}
if (slowest.milliseconds > 100) console.error(JSON.stringify(slowest.text.slice(0, 600)));
report({ milliseconds: slowest.milliseconds, accepted });
