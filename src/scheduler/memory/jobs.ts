import { Heap, type HeapEntry } from '../../time/heap.js';
import { entryOf } from '../../time/maps.js';
import type { Job } from '../model/job.js';
import type { JobIndex, Write } from '../model/write.js';
import { ACTIVE_STATES, type IndexFilter, LOOK_AT_MOST, type WakingJob, type Watchlist } from '../store/store.js';
import { NameIndex, type NameSet } from './name-index.js';
import { WakeQueue, type Waking } from './wake-queue.js';

export interface Row extends Waking<Row> {
  job: Job;
  index: JobIndex;
  stale: HeapEntry<Row> | null;
}

const FLAGS = ['isFailing', 'runsOnStart', 'isCancelling'] as const;

function matches({ states, queues, tenant, isFailing, runsOnStart }: IndexFilter, index: JobIndex): boolean {
  return (
    (states?.includes(index.state) ?? index.state !== 'removed') &&
    (queues?.includes(index.queue) ?? true) &&
    (tenant ?? index.tenant) === index.tenant &&
    (!isFailing || index.isFailing) &&
    (!runsOnStart || index.runsOnStart)
  );
}

/** The jobs of the memory store, and their indexes. */
export class Jobs {
  readonly rows = new Map<string, Row>();
  private readonly wakeQueues = new Map<string, WakeQueue<Row>>();
  private readonly byQueueAndState = new Map<string, NameIndex>();
  private readonly byTenant = new NameIndex();
  private readonly byFlag = new NameIndex();
  private readonly byWorker = new NameIndex();
  private readonly staleTimes = new Heap<Row>();

  get holders(): string[] {
    return this.byWorker.values();
  }

  wakeQueue(queue: string): WakeQueue<Row> {
    return entryOf(this.wakeQueues, queue, () => new WakeQueue());
  }

  write({ job, index, isDeletion }: Write): void {
    const found = this.rows.get(job.name);
    const row = found ?? { job, index, wake: null, isDue: false, stale: null };
    this.reindex(row, found?.index ?? null, isDeletion ? null : index);
    row.job = job;
    row.index = index;
    if (isDeletion) this.rows.delete(job.name);
    else if (found === undefined) this.rows.set(job.name, row);
  }

  names(filter: IndexFilter, after: string, limit: number): string[] {
    const names: string[] = [];
    for (const set of this.setsFor(filter)) {
      const end = names.length + limit;
      for (const name of set.withPrefix(filter.prefix ?? '', after))
        if (this.isMatch(filter, name) && names.push(name) === end) break;
    }
    return names.sort().slice(0, limit);
  }

  count(filter: IndexFilter): number {
    const { prefix, tenant, isFailing, runsOnStart } = filter;
    const isWholeSets = !prefix && tenant === undefined && !isFailing && !runsOnStart;
    let count = 0;
    for (const set of this.setsFor(filter)) {
      if (isWholeSets) count += set.size;
      else for (const name of set.withPrefix(prefix ?? '', '')) if (this.isMatch(filter, name)) count++;
    }
    return count;
  }

  queues(): string[] {
    return [...this.byQueueAndState].filter(([, byState]) => !byState.isEmpty).map(([queue]) => queue);
  }

  watched(list: Watchlist, now: number, limit: number): string[] {
    if (list.kind === 'stale') return this.staleTimes.upTo(now, limit).map(({ job }) => job.name);
    const set = list.kind === 'heldBy' ? this.byWorker.get(list.worker) : this.byFlag.get('isCancelling');
    return [...set.inAnyOrder()].slice(0, limit);
  }

  earliest(until: number, limit: number): WakingJob[] {
    return [...this.wakeQueues].flatMap(([queue, wakes]) =>
      wakes
        .front(until, LOOK_AT_MOST)
        .filter(({ index }) => ACTIVE_STATES.includes(index.state))
        .map(({ job, index }) => ({ name: job.name, queue, wakeAt: index.wakeAt ?? 0 }))
        .sort((a, b) => a.wakeAt - b.wakeAt)
        .slice(0, limit),
    );
  }

  private isMatch(filter: IndexFilter, name: string): boolean {
    return matches(filter, (this.rows.get(name) as Row).index);
  }

  /** Sets that hold every match between them, and share no name. */
  private setsFor({ states, queues, tenant, isFailing, runsOnStart }: IndexFilter): NameSet[] {
    if (tenant !== undefined) return [this.byTenant.get(tenant)];
    if (isFailing) return [this.byFlag.get('isFailing')];
    if (runsOnStart) return [this.byFlag.get('runsOnStart')];
    return (queues ?? this.queues()).flatMap((queue) => {
      const byState = this.byQueueAndState.get(queue) ?? new NameIndex();
      return (states ?? byState.values().filter((state) => state !== 'removed')).map((state) => byState.get(state));
    });
  }

  private reindex(row: Row, from: JobIndex | null, to: JobIndex | null): void {
    const { name } = row.job;
    const isSameQueue = from?.queue === to?.queue;
    if (from && !isSameQueue) {
      this.wakeQueue(from.queue).set(row, null);
      this.statesOf(from.queue).move(name, from.state, null);
    }
    if (to) {
      this.wakeQueue(to.queue).set(row, to.wakeAt);
      this.statesOf(to.queue).move(name, from && isSameQueue ? from.state : null, to.state);
    }
    this.byTenant.move(name, from?.tenant || null, to?.tenant || null);
    for (const flag of FLAGS) this.byFlag.move(name, from?.[flag] ? flag : null, to?.[flag] ? flag : null);
    for (const worker of from?.workers ?? []) this.byWorker.move(name, worker, null);
    for (const worker of to?.workers ?? []) this.byWorker.move(name, null, worker);
    if (row.stale) this.staleTimes.remove(row.stale);
    row.stale = typeof to?.staleAt === 'number' ? this.staleTimes.add(to.staleAt, row) : null;
  }

  private statesOf(queue: string): NameIndex {
    return entryOf(this.byQueueAndState, queue, () => new NameIndex());
  }
}
