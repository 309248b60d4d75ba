const CHUNK_SIZE = 512;

/** The index of the first item that is not `isBefore`, or the length if all are. */
function boundary<Item>(items: readonly Item[], isBefore: (item: Item) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle] as Item)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

/** Distinct items, in order. They are kept in short chunks, so that adding or deleting one moves few others. */
export class SortedList<Item> {
  /** None is empty. */
  private readonly chunks: Item[][] = [];

  constructor(
    private readonly compare: (a: Item, b: Item) => number,
    items: Iterable<Item> = [],
  ) {
    const sorted = [...items].sort(compare);
    for (let start = 0; start < sorted.length; start += CHUNK_SIZE)
      this.chunks.push(sorted.slice(start, start + CHUNK_SIZE));
  }

  get isEmpty(): boolean {
    return this.chunks.length === 0;
  }

  add(item: Item): void {
    if (this.isEmpty) {
      this.chunks.push([item]);
      return;
    }
    const { place, chunk, index } = this.find((other) => this.compare(other, item) < 0);
    chunk.splice(index, 0, item);
    if (chunk.length > 2 * CHUNK_SIZE) this.chunks.splice(place + 1, 0, chunk.splice(CHUNK_SIZE));
  }

  /** The item must be in the list. */
  delete(item: Item): void {
    const { place, chunk, index } = this.find((other) => this.compare(other, item) < 0);
    chunk.splice(index, 1);
    if (chunk.length === 0) this.chunks.splice(place, 1);
  }

  /** The items from the first that is not `isBefore`. The list must not change while they are read. */
  *from(isBefore: (item: Item) => boolean): Generator<Item, undefined> {
    let { place, index } = this.find(isBefore);
    for (; place < this.chunks.length; place++, index = 0) {
      const chunk = this.chunks[place] as Item[];
      while (index < chunk.length) yield chunk[index++] as Item;
    }
  }

  private find(isBefore: (item: Item) => boolean): { place: number; chunk: Item[]; index: number } {
    const first = boundary(this.chunks, (chunk) => isBefore(chunk.at(-1) as Item));
    const place = Math.max(Math.min(first, this.chunks.length - 1), 0);
    const chunk = this.chunks[place] ?? [];
    return { place, chunk, index: boundary(chunk, isBefore) };
  }
}
