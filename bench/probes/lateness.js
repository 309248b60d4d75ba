import { setTimeout as sleep } from 'node:timers/promises';
import { quantile } from '../harness.js';
import { input, loadLibrary, report } from './support.js';

const { count, seconds } = input;
const library = await loadLibrary(input.library);
const runsByJobAndSecond = new Uint8Array(count * seconds);
const lateness = new Float64Array(count * seconds * 2);
let samples = 0;
let opens = Infinity;

for (let job = 0; job < count; job++) {
  library.start('* * * * * *', () => {
    const time = Date.now() - opens;
    // A run just before a whole second is taken as an early one for that second, and not as a very late one.
    const second = Math.floor((time + 5) / 1000);
    if (second < 0 || second >= seconds) return;
    runsByJobAndSecond[job * seconds + second]++;
    lateness[samples++] = time - second * 1000;
  });
}
const WARM_UP = 2000;
opens = Math.ceil(Date.now() / 1000) * 1000 + WARM_UP;
await sleep(opens + seconds * 1000 - Date.now());

const taken = lateness.subarray(0, samples);
report({
  p50: quantile(taken, 0.5),
  p99: quantile(taken, 0.99),
  missed: runsByJobAndSecond.filter((runs) => runs === 0).length,
  doubled: runsByJobAndSecond.filter((runs) => runs > 1).length,
});
