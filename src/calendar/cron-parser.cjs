// cron-parser takes longer to open than all the rest, and a program with only timers never needs it.
// It is loaded on first use, in the same way as date-fns.
let parser;

exports.parse = (expression, options) =>
  (parser ??= require('cron-parser').CronExpressionParser).parse(expression, options);
