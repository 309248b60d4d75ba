import type { Update } from '../backend.js';
import { applyEdit, type Batch, type EditResult, resultOf } from '../records/edits.js';
import type { StoredEntry } from '../records/history.js';
import type { Progress, Stored } from '../records/progress.js';
import type { Spec } from '../records/spec.js';
import { LocalBackend } from './local-backend.js';
import { pageOfNames } from './name-index.js';
import type { Store } from './store.js';

interface Row {
  spec: Spec;
  progress: Progress | null;
  /** Oldest first. */
  history: StoredEntry[] | null;
}

class MemoryStore implements Store {
  private readonly rows = new Map<string, Row>();
  private sortedNames: string[] | null = null;

  constructor(private readonly historyLimit: number) {}

  read(name: string): Stored | null {
    return this.rows.get(name) ?? null;
  }

  specOf(name: string): Spec | null {
    return this.rows.get(name)?.spec ?? null;
  }

  scan(prefix: string, after: string, limit: number): Stored[] {
    this.sortedNames ??= [...this.rows.keys()].sort();
    return pageOfNames(this.sortedNames, prefix, after, limit).flatMap((name) => this.rows.get(name) ?? []);
  }

  history(name: string, limit: number): StoredEntry[] {
    return this.rows.get(name)?.history?.slice(-limit).reverse() ?? [];
  }

  edit(batch: Batch, touched: (name: string) => void): EditResult[] {
    return batch.edits.map((edit) => {
      const row = this.rows.get(edit.name);
      const spec = applyEdit(row ?? null, edit, batch, true);
      if (typeof spec === 'string') return spec;
      if (spec === null) this.rows.delete(edit.name);
      else if (row) row.spec = spec;
      else this.rows.set(edit.name, { spec, progress: null, history: null });
      if (spec === null || !row) this.sortedNames = null;
      touched(edit.name);
      return resultOf(spec);
    });
  }

  save({ spec, progress, entries }: Update): undefined {
    const row = this.rowOf(spec);
    if (row) row.progress = progress;
    for (const [owner, entry] of entries) {
      const ownerRow = this.rowOf(owner);
      if (ownerRow && (ownerRow.history ??= []).push(entry) > this.historyLimit) ownerRow.history.shift();
    }
    return undefined;
  }

  markUnhandled(): void {
    // No other process could be told.
  }

  *wakes(): Iterable<[string, null]> {
    for (const name of this.rows.keys()) yield [name, null];
  }

  /** Nothing if the job has been removed since, or removed and added anew. */
  private rowOf({ name, id }: Spec): Row | undefined {
    const row = this.rows.get(name);
    return row?.spec.id === id ? row : undefined;
  }
}

/** The default backend. Jobs last as long as the scheduler object. */
export class MemoryBackend extends LocalBackend {
  readonly isDurable = false;
  private memory: MemoryStore | null = null;

  protected get store(): Store {
    return (this.memory ??= new MemoryStore(this.host.historyLimit));
  }

  open(): void {
    // It holds no handle.
  }

  close(): void {
    // It holds no handle.
  }
}
