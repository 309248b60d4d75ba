import { Heap, type HeapEntry } from '../../time/heap.js';
import type { Backlog } from '../store/store.js';

/** What can be in a `WakeQueue`. Only that sets these. */
export interface Waking<Item> {
  wake: HeapEntry<Item> | null;
  isDue: boolean;
}

/** Items by their wake times. Those whose time has come are kept apart, so that they can be counted. */
export class WakeQueue<Item extends Waking<Item>> {
  private readonly waiting = new Heap<Item>();
  private readonly due = new Heap<Item>();

  /** Null takes the item out. */
  set(item: Item, time: number | null): void {
    if (item.wake) (item.isDue ? this.due : this.waiting).remove(item.wake);
    item.wake = time === null ? null : this.waiting.add(time, item);
    item.isDue = false;
  }

  backlog(now: number): Backlog {
    this.noteDue(now);
    return { due: this.due.size, dueSince: this.due.first?.time ?? null, nextWake: this.waiting.first?.time ?? null };
  }

  /** Takes out the earliest items that are due. */
  take(now: number, count: number): Item[] {
    this.noteDue(now);
    const taken: Item[] = [];
    while (this.due.first && taken.length < count) {
      const item = this.due.first.value;
      this.set(item, null);
      taken.push(item);
    }
    return taken;
  }

  /** Some items from near the front, in no exact order. */
  front(until: number, count: number): Item[] {
    return [...this.due.upTo(until, count), ...this.waiting.upTo(until, count)];
  }

  private noteDue(now: number): void {
    while (this.waiting.first && this.waiting.first.time <= now) {
      const { time, value } = this.waiting.first;
      this.waiting.remove(this.waiting.first);
      value.wake = this.due.add(time, value);
      value.isDue = true;
    }
  }
}
