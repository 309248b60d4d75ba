/** One page of sorted names: those with the prefix that come after `after`. */
export function pageOfNames(sorted: readonly string[], prefix: string, after: string, limit: number): string[] {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    const name = sorted[middle] ?? '';
    if (name > after && name >= prefix) high = middle;
    else low = middle + 1;
  }
  return sorted.slice(low, low + limit).filter((name) => name.startsWith(prefix));
}
