const MAX_INSERTIONS = 100;

/** The keys of a map, in order. A few changes are made in place. After many, it sorts again when it is next read. */
export class SortedNames {
  private sorted: string[] | null = null;
  private changesSinceRead = 0;

  constructor(private readonly map: ReadonlyMap<string, unknown>) {}

  /** Called after a key has been added or deleted. */
  changed(name: string): void {
    if (++this.changesSinceRead > MAX_INSERTIONS) this.sorted = null;
    const index = this.sorted && firstFrom(this.sorted, name);
    if (index === null) return;
    if (this.map.has(name)) this.sorted?.splice(index, 0, name);
    else this.sorted?.splice(index, 1);
  }

  *withPrefix(prefix: string, after: string): Iterable<string> {
    const sorted = (this.sorted ??= [...this.map.keys()].sort());
    this.changesSinceRead = 0;
    for (
      let index = firstFrom(sorted, after < prefix ? prefix : `${after}\0`);
      sorted[index]?.startsWith(prefix);
      index++
    )
      yield sorted[index] ?? '';
  }
}

function firstFrom(sorted: readonly string[], name: string): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? '') >= name) high = middle;
    else low = middle + 1;
  }
  return low;
}
