const THREE_YEARS = 3 * 365 * 86_400_000;
// Multiples of the golden ratio scatter evenly, with no two neighbours close.
export const times = Array.from(
  { length: 16_384 },
  (_, index) => Date.UTC(2026, 0) + Math.floor(((index * 0.618033988749895) % 1) * THREE_YEARS),
);
export const dates = times.map((time) => new Date(time));

function perSecond(find, milliseconds) {
  const began = performance.now();
  let calls = 0;
  while (performance.now() - began < milliseconds) {
    for (const end = calls + (calls < 4096 ? 4 : 256); calls < end; calls++) {
      if (!find(dates[calls % 16_384], times[calls % 16_384])) throw new Error('No next time');
    }
  }
  return (calls / (performance.now() - began)) * 1000;
}

/** How often a second `find` gives the next time after one of the scattered ones, once it is warm. */
export function callsPerSecond(find) {
  perSecond(find, 200);
  return perSecond(find, 300);
}
