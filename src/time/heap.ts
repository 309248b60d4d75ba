export interface HeapEntry<Value> {
  readonly time: number;
  /** Breaks ties, so entries with one time come out in the order they went in. */
  readonly order: number;
  readonly value: Value;
  /** Its place in the heap, or -1 if it has left or is behind another in a chain. */
  index: number;
  previous: HeapEntry<Value> | null;
  next: HeapEntry<Value> | null;
}

function precedes(a: HeapEntry<unknown>, b: HeapEntry<unknown>): boolean {
  return a.time < b.time || (a.time === b.time && a.order < b.order);
}

/**
 * A binary heap, earliest first, from which any entry can be removed. Entries that are added in a row with one time, as
 * jobs on one schedule are, form a chain. A chain takes one place, so its entries come and go with no sorting.
 */
export class Heap<Value> {
  size = 0;
  private readonly entries: HeapEntry<Value>[] = [];
  private added = 0;
  private latest: HeapEntry<Value> | null = null;

  get first(): HeapEntry<Value> | undefined {
    return this.entries[0];
  }

  add(time: number, value: Value): HeapEntry<Value> {
    const previous = this.latest?.time === time ? this.latest : null;
    const entry: HeapEntry<Value> = { time, order: this.added++, value, index: -1, previous, next: null };
    if (previous) previous.next = entry;
    else this.settle(entry, this.entries.length);
    this.size++;
    return (this.latest = entry);
  }

  remove(entry: HeapEntry<Value>): void {
    const { index, previous, next } = entry;
    if (previous === null && this.entries[index] !== entry) return;
    if (next) next.previous = previous;
    if (previous) previous.next = next;
    else if (next) this.put(next, index);
    else {
      const last = this.entries.pop() as HeapEntry<Value>;
      if (last !== entry) this.settle(last, index);
    }
    if (entry === this.latest) this.latest = previous;
    entry.index = -1;
    entry.previous = entry.next = null;
    this.size--;
  }

  /** Up to `limit` values whose time is no later than `time`, from near the front, in no exact order. */
  upTo(time: number, limit: number): Value[] {
    const values: Value[] = [];
    // The loop also visits the places that it adds.
    const places = [0];
    for (const place of places) {
      const head = this.entries[place];
      if (head === undefined || head.time > time) continue;
      for (let entry: HeapEntry<Value> | null = head; entry; entry = entry.next)
        if (values.push(entry.value) === limit) return values;
      places.push(place * 2 + 1, place * 2 + 2);
    }
    return values;
  }

  /** Moves the entry up or down from a vacant place, until it is in order. */
  private settle(entry: HeapEntry<Value>, from: number): void {
    let vacant = from;
    for (let other = this.outOfOrderWith(entry, vacant); other; other = this.outOfOrderWith(entry, vacant)) {
      const { index } = other;
      this.put(other, vacant);
      vacant = index;
    }
    this.put(entry, vacant);
  }

  private put(entry: HeapEntry<Value>, index: number): void {
    this.entries[(entry.index = index)] = entry;
  }

  private outOfOrderWith(entry: HeapEntry<Value>, index: number): HeapEntry<Value> | undefined {
    const parent = index > 0 ? this.entries[(index - 1) >> 1] : undefined;
    if (parent && precedes(entry, parent)) return parent;
    const left = this.entries[index * 2 + 1];
    const right = this.entries[index * 2 + 2];
    const child = left && right && precedes(right, left) ? right : left;
    return child && precedes(child, entry) ? child : undefined;
  }
}
