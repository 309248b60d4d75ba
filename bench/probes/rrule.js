import { callsPerSecond } from './scattered-times.js';
import { input, report } from './support.js';

async function reader() {
  if (input.library === 'tickwright') {
    const { rrule } = await import('tickwright');
    return (text) => {
      const schedule = rrule(text);
      return (date) => schedule.calcNextTime(0, date);
    };
  }
  const { RRuleTemporal } = await import('rrule-temporal');
  return (rruleString) => {
    const rule = new RRuleTemporal({ rruleString });
    return (date) => rule.next(date);
  };
}

const read = await reader();
const began = performance.now();
if (input.refused) {
  try {
    read(input.refused);
  } catch {
    report({ milliseconds: performance.now() - began });
  }
} else {
  report(Object.fromEntries(input.rules.map((text) => [text, callsPerSecond(read(text))])));
}
