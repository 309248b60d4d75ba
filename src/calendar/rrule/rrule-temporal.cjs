// Few programs have an RRULE, so rrule-temporal is loaded on first use, in the same way as date-fns.
let Rule;

exports.readRule = (rruleString) => new (Rule ??= require('rrule-temporal').RRuleTemporal)({ rruleString });
