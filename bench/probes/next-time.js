import { callsPerSecond, dates, times } from './scattered-times.js';
import { input, loadLibrary, report } from './support.js';

const library = await loadLibrary(input.library);
const began = performance.now();
library.finder(input.expressions[0])(dates[0], times[0]);
const result = { cold: performance.now() - began };
for (const expression of input.expressions) result[expression] = callsPerSecond(library.finder(expression));
report(result);
