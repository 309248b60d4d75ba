import { compareText, SortedList } from './sorted-list.js';

/** Some names. They are first sorted when they are first read in order, which most sets never are. */
export class NameSet {
  private readonly names = new Set<string>();
  private sorted: SortedList<string> | null = null;

  get size(): number {
    return this.names.size;
  }

  add(name: string): void {
    this.names.add(name);
    this.sorted?.add(name);
  }

  delete(name: string): void {
    this.names.delete(name);
    this.sorted?.delete(name);
  }

  inAnyOrder(): Iterable<string> {
    return this.names;
  }

  *withPrefix(prefix: string, after: string): Iterable<string> {
    this.sorted ??= new SortedList(compareText, this.names);
    for (const name of this.sorted.from((other) => other <= after || other < prefix)) {
      if (!name.startsWith(prefix)) return;
      yield name;
    }
  }
}

/** The names of jobs, by some value that each has at most one of. Null is no value. */
export class NameIndex {
  private readonly sets = new Map<string, NameSet>();

  get isEmpty(): boolean {
    return this.sets.size === 0;
  }

  values(): string[] {
    return [...this.sets.keys()];
  }

  get(value: string): NameSet {
    return this.sets.get(value) ?? new NameSet();
  }

  move(name: string, from: string | null, to: string | null): void {
    if (from === to) return;
    if (from !== null) {
      const set = this.get(from);
      set.delete(name);
      if (set.size === 0) this.sets.delete(from);
    }
    if (to !== null) {
      const set = this.get(to);
      set.add(name);
      if (set.size === 1) this.sets.set(to, set);
    }
  }
}
