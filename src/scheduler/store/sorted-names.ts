import { indexOfFirstFrom } from '../../time/sorted.js';

const MAX_INSERTIONS = 100;

/** The keys of a map, in order. They are first sorted when they are first read, and changes are merged in after that. */
export class SortedNames {
  private sorted: string[] | null = null;
  /** The keys that `sorted` lacks, and those in it that the map no longer has. */
  private readonly added = new Set<string>();
  private readonly deleted = new Set<string>();

  constructor(private readonly map: ReadonlyMap<string, unknown>) {}

  /** Called after a key has been added or deleted. */
  changed(name: string): void {
    if (this.sorted === null) return;
    const [undone, done] = this.map.has(name) ? [this.deleted, this.added] : [this.added, this.deleted];
    if (!undone.delete(name)) done.add(name);
    if (this.deleted.size <= this.sorted.length / 2) return;
    this.sorted = this.sorted.filter((other) => !this.deleted.has(other));
    this.deleted.clear();
  }

  /** It may also give keys that have been deleted. */
  *withPrefix(prefix: string, after: string): Iterable<string> {
    const sorted = this.upToDate();
    const start = indexOfFirstFrom(sorted, after < prefix ? prefix : `${after}\0`);
    for (let index = start; sorted[index]?.startsWith(prefix); index++) yield sorted[index] ?? '';
  }

  private upToDate(): string[] {
    let sorted = this.sorted ?? [...this.map.keys()].sort();
    // The sort finds the run that is already in order, and merges the rest into it.
    if (this.added.size > MAX_INSERTIONS) sorted = [...sorted, ...this.added].sort();
    else for (const name of this.added) sorted.splice(indexOfFirstFrom(sorted, name), 0, name);
    this.added.clear();
    return (this.sorted = sorted);
  }
}
