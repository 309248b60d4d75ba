import { setTimeout as sleep } from 'node:timers/promises';
import { distinctExpressions, input, loadLibrary, report } from './support.js';

const library = await loadLibrary(input.library);
const expressionAt = distinctExpressions();
for (let index = 0; index < input.count; index++) library.start(expressionAt(index), () => {});

const before = process.cpuUsage();
await sleep(input.seconds * 1000 + 500);
const { user, system } = process.cpuUsage(before);
report({ percent: (user + system) / 1e4 / input.seconds });
