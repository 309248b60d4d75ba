import { input, report } from './support.js';

const began = performance.now();
const library = await import(input.library);
const milliseconds = performance.now() - began;
const expression = '*/5 9-17 * * 1-5';
if (library.cron) library.cron(expression, { timeZone: 'UTC' });
else library.CronExpressionParser.parse(expression, { tz: 'UTC' });
report({ milliseconds, withExpression: performance.now() - began });
