import { entryOf } from '../../time/maps.js';
import type { Outcome, StoredEntry } from '../model/history.js';
import { mergeTally } from '../model/tallies.js';
import type { HistoryRow, Write } from '../model/write.js';
import type { FoundEntry, HistoryFilter, HistoryKey, Tally } from '../store/store.js';
import { compareText, SortedList } from './sorted-list.js';

/** Each is oldest first. */
interface Series {
  readonly successes: HistoryRow[];
  readonly others: HistoryRow[];
}

function newestFirst(a: HistoryKey, b: HistoryKey): number {
  return b.time - a.time || compareText(b.name, a.name) || b.number - a.number;
}

function toFound(name: string, { time, number, queue, entry }: HistoryRow): FoundEntry {
  return { name, time, number, queue, entry };
}

/** The history of the memory store's jobs, and the tallies of their runs. */
export class History {
  private readonly byJob = new Map<string, Series>();
  /** It is made when the entries of all jobs are first asked for, so that runs do not pay for it in vain. */
  private byQueueAndOutcome: Map<string, Map<Outcome, SortedList<FoundEntry>>> | null = null;
  private readonly talliesById = new Map<string, Tally>();

  write({ job: { name }, isDeletion, clearsHistory, history }: Write): void {
    if (isDeletion || clearsHistory) this.clear(name);
    if (isDeletion) return;
    for (const row of history) {
      const series = entryOf(this.byJob, name, () => ({ successes: [], others: [] }));
      const rows = row.isSuccess ? series.successes : series.others;
      rows.push(row);
      this.listFor(row)?.add(toFound(name, row));
      while ((rows[0] as HistoryRow).ordinal <= row.dropsUpTo) this.unlist(name, rows.shift() as HistoryRow);
    }
  }

  ofJob(name: string, limit: number): StoredEntry[] {
    const { successes = [], others = [] } = this.byJob.get(name) ?? {};
    return [...successes.slice(-limit), ...others.slice(-limit)]
      .sort((a, b) => b.number - a.number)
      .slice(0, limit)
      .map(({ entry }) => entry);
  }

  find({ queue, outcomes, from, before }: HistoryFilter, limit: number): FoundEntry[] {
    const found: FoundEntry[] = [];
    for (const [listedQueue, byOutcome] of this.byQueueAndOutcome ?? this.listAll()) {
      if ((queue ?? listedQueue) !== listedQueue) continue;
      for (const outcome of outcomes) {
        const end = found.length + limit;
        for (const each of byOutcome.get(outcome)?.from((other) => newestFirst(other, before) <= 0) ?? [])
          if (each.time < from || found.push(each) === end) break;
      }
    }
    return found.sort(newestFirst).slice(0, limit);
  }

  addTallies(tallies: readonly Tally[], dropBefore: number): void {
    for (const tally of tallies) mergeTally(this.talliesById, tally);
    // They were added in order of time, near enough.
    for (const [id, { step }] of this.talliesById) {
      if (step >= dropBefore) break;
      this.talliesById.delete(id);
    }
  }

  tallies(from: number, until: number): Tally[] {
    return [...this.talliesById.values()].filter(({ step }) => from <= step && step < until);
  }

  private clear(name: string): void {
    const { successes = [], others = [] } = this.byJob.get(name) ?? {};
    for (const row of [...successes, ...others]) this.unlist(name, row);
    this.byJob.delete(name);
  }

  private unlist(name: string, row: HistoryRow): void {
    this.listFor(row)?.delete(toFound(name, row));
  }

  private listFor({ queue, entry }: HistoryRow): SortedList<FoundEntry> | undefined {
    if (this.byQueueAndOutcome === null) return undefined;
    const byOutcome = entryOf(this.byQueueAndOutcome, queue, () => new Map<Outcome, SortedList<FoundEntry>>());
    return entryOf(byOutcome, entry.outcome, () => new SortedList<FoundEntry>(newestFirst));
  }

  private listAll(): Map<string, Map<Outcome, SortedList<FoundEntry>>> {
    const found = new Map<string, Map<Outcome, FoundEntry[]>>();
    const add = (name: string, row: HistoryRow): void => {
      const byOutcome = entryOf(found, row.queue, () => new Map<Outcome, FoundEntry[]>());
      entryOf(byOutcome, row.entry.outcome, () => []).push(toFound(name, row));
    };
    for (const [name, { successes, others }] of this.byJob) {
      for (const row of successes) add(name, row);
      for (const row of others) add(name, row);
    }
    // They are nearly oldest first, and one sort of that is far quicker than adding each in its place.
    const sorted = (byOutcome: Map<Outcome, FoundEntry[]>): Map<Outcome, SortedList<FoundEntry>> =>
      new Map(Array.from(byOutcome, ([outcome, entries]) => [outcome, new SortedList(newestFirst, entries.reverse())]));
    this.byQueueAndOutcome = new Map(Array.from(found, ([queue, byOutcome]) => [queue, sorted(byOutcome)]));
    return this.byQueueAndOutcome;
  }
}
