import { input, report } from './support.js';

const began = performance.now();
await import(input.library);
report({ milliseconds: performance.now() - began });
