/** The index of the first of these ascending values that is `least` or more, or their count if there is none. */
export function indexOfFirstFrom<Value extends number | string>(sorted: readonly Value[], least: Value): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as Value) >= least) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** In order, less repeats. */
export function sortedSet(values: Iterable<number>): number[] {
  return [...new Set(values)].sort((a, b) => a - b);
}
