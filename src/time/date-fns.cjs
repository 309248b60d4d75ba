// Opening date-fns takes some milliseconds, and many programs never need it, so it is loaded on first use.
// Only `require` can do that synchronously, and only in CommonJS do bundlers follow it.
// package.json sends most bundlers straight to date-fns, so that they take only the function that is used.
let milliseconds;
let addMonths;

exports.milliseconds = (duration) => (milliseconds ??= require('date-fns/milliseconds').milliseconds)(duration);
exports.addMonths = (date, amount) => (addMonths ??= require('date-fns/addMonths').addMonths)(date, amount);
