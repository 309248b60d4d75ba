import type { Clock } from '../../time/clock.js';
import { Heap, type HeapEntry } from '../../time/heap.js';
import type { StoredEntry } from '../model/history.js';
import { type Job, newToken } from '../model/job.js';
import { workersOf, type Write } from '../model/summary.js';
import { SortedNames } from './sorted-names.js';
import {
  type ClaimResult,
  type Decide,
  type LiveWorker,
  LOOK_AT_MOST,
  type NameFilter,
  queueOf,
  type Selector,
  type Store,
  type StoreHost,
  type WakingJob,
} from './store.js';

interface Row {
  readonly job: Job;
  state: Write['state'];
  isFailing: boolean;
  wake: HeapEntry<Row> | null;
  stale: HeapEntry<Row> | null;
  keepsAlive: boolean;
  /** Its index in `unusual`, or -1. */
  place: number;
  /** Oldest first. */
  history: StoredEntry[] | null;
}

interface Limit {
  readonly holders: Set<Job>;
  /** The jobs that are waiting for a permit, and where each stands. */
  readonly line: Heap<Row>;
  readonly places: Map<Row, HeapEntry<Row>>;
}

/** The default store. Its jobs are live objects, which last as long as the scheduler. */
export class MemoryStore implements Store {
  readonly clock: Clock;
  readonly isLocal = true;
  readonly joinsTransactions = false;
  // Small, so that what a batch allocates is garbage before the collector has to move it.
  readonly batchSize = 250;
  worker: string | null = null;
  private readonly rows = new Map<string, Row>();
  private readonly sortedNames = new SortedNames(this.rows);
  private readonly wakes = new Heap<Row>();
  private readonly staleTimes = new Heap<Row>();
  /** The jobs that are failing, held by a worker, or in any state but `scheduled` and `finished`. Most are not. */
  private readonly unusual: Row[] = [];
  private readonly runningOnStart = new Set<Row>();
  private readonly limits = new Map<string, Limit>();
  /** Due jobs that the last selector left out. */
  private skipped = { selector: null as Selector | null, rows: new Set<Row>() };
  private keepingAlive = 0;
  private clockMark: string | null = null;

  constructor(private readonly host: StoreHost) {
    this.clock = host.clock;
  }

  open(): Promise<void> {
    return Promise.resolve();
  }

  join(): Promise<void> {
    this.worker = String(newToken());
    return Promise.resolve();
  }

  close(): Promise<void> {
    this.worker = null;
    return Promise.resolve();
  }

  claim(selector: Selector, limit: number, decide: Decide<Job>): Promise<ClaimResult> {
    const now = this.clock.now();
    if (selector !== this.skipped.selector) {
      for (const row of [...this.skipped.rows]) this.setWake(row, now);
      this.skipped.selector = selector;
    }
    const due: Row[] = [];
    for (let wake = this.wakes.first; wake && wake.time <= now && due.length < limit; wake = this.wakes.first) {
      const row = wake.value;
      this.setWake(row, null);
      if (selector.queues.includes(queueOf(row.job)) && !selector.skip.has(row.job.name)) due.push(row);
      else this.skipped.rows.add(row);
    }
    const writes = due.map((row, index) => this.write(row, decide(row.job, index)) ?? void this.skipped.rows.add(row));
    this.grantPermits(writes);
    return Promise.resolve({ nextWake: this.wakes.first?.time ?? null, unref: this.keepingAlive === 0 });
  }

  update(names: readonly string[], decide: Decide<Job | null>): Promise<void> {
    const writes = names.map((name, index) => {
      const row = this.rows.get(name);
      return this.write(row, decide(row?.job ?? null, index));
    });
    this.grantPermits(writes);
    return Promise.resolve();
  }

  read(names: readonly string[]): Promise<(Job | null)[]> {
    return Promise.resolve(names.map((name) => this.rows.get(name)?.job ?? null));
  }

  names({ prefix = '', state, failing, runOnStart }: NameFilter, after: string, limit: number): Promise<string[]> {
    const matches = (row: Row | undefined): boolean => {
      if (row === undefined || row.state === 'removed' || (runOnStart && !row.job.spec.rules.runOnStart)) return false;
      return row.state === 'member' || ((state ?? row.state) === row.state && (!failing || row.isFailing));
    };
    const page: string[] = [];
    // Jobs that are seldom there must not cost a walk through them all, or a sort.
    const isUnusual = failing ?? (state !== undefined && state !== 'scheduled' && state !== 'finished');
    const found = (runOnStart ?? isUnusual) && [...(runOnStart ? this.runningOnStart : this.unusual)].filter(matches);
    if (found && found.length <= 10 * limit) {
      const names = found.map(({ job }) => job.name).filter((name) => name > after && name.startsWith(prefix));
      return Promise.resolve(names.sort().slice(0, limit));
    }
    for (const name of this.sortedNames.withPrefix(prefix, after))
      if (matches(this.rows.get(name)) && page.push(name) === limit) break;
    return Promise.resolve(page);
  }

  history(name: string, limit: number): Promise<StoredEntry[]> {
    return Promise.resolve(this.rows.get(name)?.history?.slice(-limit).reverse() ?? []);
  }

  hasLease(): boolean {
    return true;
  }

  hasLiveWorker(): Promise<boolean> {
    return Promise.resolve(this.worker !== null);
  }

  /** A stop leaves the questions and reservations of its worker behind. */
  abandoned(): Promise<{ name: string; worker: string }[]> {
    const found = [];
    for (const { job } of this.unusual)
      for (const worker of workersOf(job)) if (worker !== this.worker) found.push({ name: job.name, worker });
    return Promise.resolve(found);
  }

  cancelling(): Promise<string[]> {
    // Every write is this process's own, so it has heard of them all.
    return Promise.resolve([]);
  }

  advertise(): Promise<void> {
    // There is no other process to tell.
    return Promise.resolve();
  }

  liveWorkers(): Promise<LiveWorker[]> {
    return Promise.resolve(this.worker === null ? [] : [{ id: this.worker, code: null }]);
  }

  /** All queues share one heap, so the limit is for them all. */
  earliest(until: number, limit: number): Promise<WakingJob[]> {
    const now = this.clock.now();
    const rows = [...this.skipped.rows, ...this.wakes.upTo(until, LOOK_AT_MOST)];
    const found = rows
      .filter(({ state }) => state === 'scheduled' || state === 'running')
      .map(({ job, wake }) => ({
        name: job.name,
        queue: queueOf(job),
        wakeAt: wake?.time ?? Math.min(job.progress.position.next ?? now, now),
      }));
    return Promise.resolve(found.sort((a, b) => a.wakeAt - b.wakeAt).slice(0, limit));
  }

  held(limit: number): Promise<string[]> {
    const names: string[] = [];
    for (const { job } of this.unusual) if (workersOf(job).length > 0 && names.push(job.name) === limit) break;
    return Promise.resolve(names);
  }

  stale(limit: number): Promise<string[]> {
    return Promise.resolve(this.staleTimes.upTo(this.clock.now(), limit).map(({ job }) => job.name));
  }

  updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    this.clockMark = decide(this.clockMark);
    return Promise.resolve();
  }

  private write(found: Row | undefined, write: Write | null): Write | null {
    if (write === null) return null;
    const { job } = write;
    const row = found ?? {
      job,
      state: write.state,
      isFailing: false,
      wake: null,
      stale: null,
      keepsAlive: false,
      place: -1,
      history: null,
    };
    row.state = write.state;
    row.isFailing = write.isFailing;
    const isUsual = (write.state === 'scheduled' || write.state === 'finished') && !write.isFailing;
    this.setUnusual(row, (!isUsual || write.workers.length > 0) && !write.isDeletion);
    if (job.spec.rules.runOnStart) this.runningOnStart.add(row);
    else if (write.isNewSpec) this.runningOnStart.delete(row);
    if (row.stale) this.staleTimes.remove(row.stale);
    row.stale = write.staleAt === null ? null : this.staleTimes.add(write.staleAt, row);
    this.setWake(row, write.wakeAt);
    for (const key of write.limitKeys) this.joinLimit(row, key);
    if (write.clearsHistory) row.history = null;
    for (const entry of write.entries)
      if ((row.history ??= []).push(entry) > this.host.historyLimit) row.history.shift();
    if (write.isDeletion) this.rows.delete(job.name);
    else if (found === undefined) this.rows.set(job.name, row);
    if (write.isDeletion || found === undefined) this.sortedNames.changed(job.name);
    return write;
  }

  /** Each run joins the list and leaves it, which in a `Set` would add a tenth to the run's cost. */
  private setUnusual(row: Row, isUnusual: boolean): void {
    if (isUnusual === row.place >= 0) return;
    if (isUnusual) {
      row.place = this.unusual.push(row) - 1;
      return;
    }
    const last = this.unusual.pop() as Row;
    if (last !== row) this.unusual[(last.place = row.place)] = last;
    row.place = -1;
  }

  private setWake(row: Row, time: number | null): void {
    if (row.wake?.time !== time) {
      if (row.wake) this.wakes.remove(row.wake);
      row.wake = time === null ? null : this.wakes.add(time, row);
    }
    if (this.skipped.rows.size > 0) this.skipped.rows.delete(row);
    // A job that is finished or paused wakes only to be deleted or marked, which is no reason to stay up.
    const keepsAlive =
      time !== null &&
      (row.state === 'scheduled' || row.job.progress.runs.length > 0) &&
      !this.host.isUnref(row.job.name);
    this.keepingAlive += Number(keepsAlive) - Number(row.keepsAlive);
    row.keepsAlive = keepsAlive;
  }

  private joinLimit(row: Row, key: string): void {
    const { job } = row;
    const limit = this.limits.get(key) ?? {
      holders: new Set<Job>(),
      line: new Heap<Row>(),
      places: new Map<Row, HeapEntry<Row>>(),
    };
    this.limits.set(key, limit);
    const hasKey = job.spec.rules.limit?.key === key;
    if (hasKey && job.permits > 0) limit.holders.add(job);
    else limit.holders.delete(job);
    const [place, queuedAt] = [limit.places.get(row), hasKey ? job.queuedAt : null];
    if ((place?.time ?? null) === queuedAt) return;
    if (place) limit.line.remove(place);
    if (queuedAt === null) limit.places.delete(row);
    else limit.places.set(row, limit.line.add(queuedAt, row));
  }

  private grantPermits(writes: readonly (Write | null | undefined)[]): void {
    for (const write of writes) for (const key of write?.limitKeys ?? []) this.grant(key);
  }

  private grant(key: string): void {
    const limit = this.limits.get(key);
    if (limit === undefined) return;
    let held = 0;
    for (const { permits } of limit.holders) held += permits;
    for (
      let first = limit.line.first;
      first && held++ < (first.value.job.spec.rules.limit?.concurrency ?? 0);
      first = limit.line.first
    ) {
      const { job } = first.value;
      job.permits++;
      job.queuedAt = null;
      this.joinLimit(first.value, key);
      this.setWake(first.value, Math.floor(this.clock.now()));
      this.host.wake();
    }
    if (limit.holders.size + limit.line.size === 0) this.limits.delete(key);
  }
}
