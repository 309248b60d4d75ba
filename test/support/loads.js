/** Entries for `createMany`, named after their handler unless `options` gives another. */
export const oneOffs = (name, count, options) =>
  Array.from({ length: count }, (_, index) => ({ name: `${name}:${index}`, handler: name, ...options }));

/** The most of these times that lie in any one stretch of this length. */
export function mostInAnyStretch(times, length) {
  const sorted = times.toSorted((a, b) => a - b);
  let first = 0;
  return sorted.reduce((most, time, index) => {
    while (time - sorted[first] >= length) first++;
    return Math.max(most, index - first + 1);
  }, 0);
}
