export interface HeapEntry<Value> {
  readonly time: number;
  /** Breaks ties, so entries with one time come out in the order they went in. */
  readonly order: number;
  readonly value: Value;
  /** Its place in the heap, or -1 once it has left. */
  index: number;
}

function precedes(a: HeapEntry<unknown>, b: HeapEntry<unknown>): boolean {
  return a.time < b.time || (a.time === b.time && a.order < b.order);
}

/** A binary heap, earliest first, from which any entry can be removed. */
export class Heap<Value> {
  private readonly entries: HeapEntry<Value>[] = [];
  private added = 0;

  get size(): number {
    return this.entries.length;
  }

  get first(): HeapEntry<Value> | undefined {
    return this.entries[0];
  }

  add(time: number, value: Value): HeapEntry<Value> {
    const entry = { time, order: this.added++, value, index: this.entries.length };
    this.entries.push(entry);
    this.settle(entry);
    return entry;
  }

  remove(entry: HeapEntry<Value>): void {
    if (entry.index < 0 || this.entries[entry.index] !== entry) return;
    const last = this.entries.pop();
    if (last !== undefined && last !== entry) {
      last.index = entry.index;
      this.entries[last.index] = last;
      this.settle(last);
    }
    entry.index = -1;
  }

  /** Up to `limit` values whose time is no later than `time`, from near the front, in no exact order. */
  upTo(time: number, limit: number): Value[] {
    const values: Value[] = [];
    // The loop also visits the places that it adds.
    const places = [0];
    for (const place of places) {
      const entry = this.entries[place];
      if (entry === undefined || entry.time > time) continue;
      if (values.push(entry.value) === limit) break;
      places.push(place * 2 + 1, place * 2 + 2);
    }
    return values;
  }

  private settle(entry: HeapEntry<Value>): void {
    for (let other = this.outOfOrderWith(entry); other; other = this.outOfOrderWith(entry)) {
      const { index } = entry;
      entry.index = other.index;
      other.index = index;
      this.entries[entry.index] = entry;
      this.entries[index] = other;
    }
  }

  private outOfOrderWith(entry: HeapEntry<Value>): HeapEntry<Value> | undefined {
    const parent = entry.index > 0 ? this.entries[(entry.index - 1) >> 1] : undefined;
    if (parent && precedes(entry, parent)) return parent;
    const left = this.entries[entry.index * 2 + 1];
    const right = this.entries[entry.index * 2 + 2];
    const child = left && right && precedes(right, left) ? right : left;
    return child && precedes(child, entry) ? child : undefined;
  }
}
