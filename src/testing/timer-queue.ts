export interface QueuedTimer {
  readonly at: number;
  /** Breaks ties, so timers due together fire in the order they were set. */
  readonly order: number;
  readonly callback: () => unknown;
  /** Its place in the heap, or -1 once it has left. */
  index: number;
}

function precedes(a: QueuedTimer, b: QueuedTimer): boolean {
  return a.at < b.at || (a.at === b.at && a.order < b.order);
}

/** A binary heap of timers, earliest first. */
export class TimerQueue {
  private readonly heap: QueuedTimer[] = [];
  private added = 0;

  get size(): number {
    return this.heap.length;
  }

  get first(): QueuedTimer | undefined {
    return this.heap[0];
  }

  add(at: number, callback: () => unknown): QueuedTimer {
    const timer = { at, order: this.added++, callback, index: this.heap.length };
    this.heap.push(timer);
    this.settle(timer);
    return timer;
  }

  remove(timer: QueuedTimer): void {
    if (this.heap[timer.index] !== timer) return;
    const last = this.heap.pop();
    if (last !== undefined && last !== timer) {
      last.index = timer.index;
      this.heap[last.index] = last;
      this.settle(last);
    }
    timer.index = -1;
  }

  private settle(timer: QueuedTimer): void {
    for (let other = this.outOfOrderWith(timer); other; other = this.outOfOrderWith(timer)) {
      [timer.index, other.index] = [other.index, timer.index];
      this.heap[timer.index] = timer;
      this.heap[other.index] = other;
    }
  }

  private outOfOrderWith(timer: QueuedTimer): QueuedTimer | undefined {
    const parent = timer.index > 0 ? this.heap[(timer.index - 1) >> 1] : undefined;
    if (parent && precedes(timer, parent)) return parent;
    const left = this.heap[timer.index * 2 + 1];
    const right = this.heap[timer.index * 2 + 2];
    const child = left && right && precedes(right, left) ? right : left;
    return child && precedes(child, timer) ? child : undefined;
  }
}
