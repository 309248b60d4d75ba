/* eslint-disable @typescript-eslint/require-await -- a store's methods are async, though this one never waits */
import type { Clock } from '../../time/clock.js';
import type { StoredEntry } from '../model/history.js';
import { type Job, newToken } from '../model/job.js';
import type { Write } from '../model/write.js';
import type { Commit, Refusals } from '../store/commit.js';
import type { LimitRecord, LineQuery } from '../store/limit-store.js';
import type {
  FoundEntry,
  HistoryFilter,
  IndexFilter,
  QueueStatus,
  Quota,
  Store,
  StoreHost,
  Tally,
  WakingJob,
  Watchlist,
} from '../store/store.js';
import type { Roster } from '../store/worker-store.js';
import { History } from './history.js';
import { Jobs } from './jobs.js';
import { Limits } from './limits.js';

/** The default store. Its jobs are live objects, which last as long as the scheduler. */
export class MemoryStore implements Store {
  readonly clock: Clock;
  readonly isLocal = true;
  readonly leaseDuration = Infinity;
  readonly rosterInterval = Infinity;
  private readonly jobs = new Jobs();
  private readonly entries = new History();
  private readonly limits = new Limits();
  /** The names of the jobs that keep the process alive. */
  private readonly awaited = new Set<string>();
  private worker: string | null = null;
  private clockMark: string | null = null;

  constructor(private readonly host: StoreHost) {
    this.clock = host.clock;
  }

  get keepsProcessAlive(): boolean {
    return this.awaited.size > 0;
  }

  async open(): Promise<void> {
    // Its jobs outlast a stop, and there is nothing to connect to.
  }

  async close(): Promise<void> {
    // There is nothing to let go of.
  }

  async subscribe(): Promise<void> {
    // Every write is this process's own.
  }

  async peek(queues: readonly Pick<Quota, 'queue'>[], skip: readonly string[]): Promise<QueueStatus[]> {
    const now = this.clock.now();
    const skipped = skip.flatMap((name) => this.jobs.rows.get(name) ?? []);
    return queues.map(({ queue }) => {
      const jobs = this.jobs.wakeQueue(queue).backlog(now);
      const due = jobs.due - skipped.filter(({ isDue, index }) => isDue && index.queue === queue).length;
      return {
        queue,
        jobs: { due, dueSince: due > 0 ? jobs.dueSince : null, nextWake: jobs.nextWake },
        lines: this.limits.wakeQueue(queue).backlog(now),
      };
    });
  }

  async claim(quotas: readonly Quota[], skip: readonly string[], decide: (jobs: Job[]) => Commit): Promise<Refusals> {
    const now = this.clock.now();
    const skipped = new Set(skip);
    const taken = quotas.map(({ queue, count }) => this.jobs.wakeQueue(queue).take(now, count + skip.length));
    const jobs = taken.flatMap((rows, place) =>
      rows
        .map(({ job }) => job)
        .filter(({ name }) => !skipped.has(name))
        .slice(0, quotas[place]?.count),
    );
    try {
      return this.apply(decide(jobs));
    } finally {
      // Those that were not written go back.
      for (const row of taken.flat())
        if (row.wake === null && row.index.wakeAt !== null)
          this.jobs.wakeQueue(row.index.queue).set(row, row.index.wakeAt);
    }
  }

  async lock(names: readonly string[], decide: (jobs: ReadonlyMap<string, Job | null>) => Commit): Promise<Refusals> {
    return this.apply(decide(new Map(names.map((name) => [name, this.jobNamed(name)]))));
  }

  async commit(commit: Commit): Promise<Refusals> {
    return this.apply(commit);
  }

  async read(names: readonly string[]): Promise<(Job | null)[]> {
    return names.map((name) => this.jobNamed(name));
  }

  async names(filter: IndexFilter, after: string, limit: number): Promise<string[]> {
    return this.jobs.names(filter, after, limit);
  }

  async count(filter: IndexFilter): Promise<number> {
    return this.jobs.count(filter);
  }

  async queues(): Promise<string[]> {
    return this.jobs.queues();
  }

  async watched(list: Watchlist, limit: number): Promise<string[]> {
    return this.jobs.watched(list, this.clock.now(), limit);
  }

  async earliest(until: number, limit: number): Promise<WakingJob[]> {
    return this.jobs.earliest(until, limit);
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    return this.entries.ofJob(name, limit);
  }

  async findEntries(filter: HistoryFilter, limit: number): Promise<FoundEntry[]> {
    return this.entries.find(filter, limit);
  }

  async addTallies(tallies: readonly Tally[], dropBefore: number): Promise<void> {
    this.entries.addTallies(tallies, dropBefore);
  }

  async tallies(from: number, until: number): Promise<Tally[]> {
    return this.entries.tallies(from, until);
  }

  async claimLines(quotas: readonly Pick<Quota, 'queue' | 'count'>[], until: number): Promise<LimitRecord[]> {
    return this.limits.claim(quotas, this.clock.now(), until);
  }

  async readLimits(keys: readonly string[]): Promise<LimitRecord[]> {
    return keys.map((key) => this.limits.read(key));
  }

  async readLines(queries: readonly LineQuery[], skip: readonly string[]): Promise<Job[][]> {
    const skipped = new Set(skip);
    return queries.map((query) => this.limits.front(query, skipped).map((name) => this.jobNamed(name) as Job));
  }

  async join(): Promise<string> {
    this.worker = String(newToken());
    return this.worker;
  }

  async renew(worker: string): Promise<boolean> {
    return worker === this.worker;
  }

  async leave(): Promise<void> {
    this.worker = null;
  }

  async removeLapsed(): Promise<void> {
    // Its one lease never runs out.
  }

  async roster(): Promise<Roster> {
    return { alive: this.worker === null ? [] : [this.worker], hasLapsed: false, departures: 0 };
  }

  /** A stop leaves behind the questions that its worker had put to policies. */
  async departedHolders(): Promise<string[]> {
    return this.jobs.holders.filter((worker) => worker !== this.worker);
  }

  async advertise(): Promise<void> {
    // There is no other process to tell.
  }

  async codeOf(workers: readonly string[]): Promise<null[]> {
    return workers.map(() => null);
  }

  async updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    this.clockMark = decide(this.clockMark);
  }

  private jobNamed(name: string): Job | null {
    return this.jobs.rows.get(name)?.job ?? null;
  }

  private apply({ limits, jobs, isAllOrNone, pauses, lines, wakes }: Commit): Refusals {
    const refusedLimits = new Set(limits.filter((limit) => !this.limits.write(limit)).map(({ key }) => key));
    const isRefused = ({ job, oldVersion, needsLimit }: Write): boolean =>
      (this.jobNamed(job.name)?.version ?? 0) !== oldVersion || (needsLimit !== null && refusedLimits.has(needsLimit));
    const refused = new Set(jobs.filter(isRefused));
    if (!isAllOrNone || refused.size === 0) for (const write of jobs) if (!refused.has(write)) this.writeJob(write);
    for (const pause of pauses) this.limits.pause(pause);
    for (const line of lines) this.limits.writeLine(line);
    for (const wake of wakes) this.limits.wake(wake, Math.floor(this.clock.now()));
    return { conflicts: [...refused].map(({ job }) => job.name), locked: [] };
  }

  private writeJob(write: Write): void {
    const { job, index, isDeletion } = write;
    const old = this.jobs.rows.get(job.name)?.index;
    if (old) this.limits.indexJob(job.name, old, -1);
    if (!isDeletion) this.limits.indexJob(job.name, index, 1);
    this.jobs.write(write);
    this.entries.write(write);
    // A job that is finished or paused wakes only to be deleted or marked, which is no reason to stay up.
    const hasWorkAhead = index.state === 'scheduled' || job.progress.runs.length > 0;
    const isWaiting = (index.wakeAt ?? index.queuedAt) !== null;
    if (hasWorkAhead && isWaiting && !this.host.isUnref(job.name)) this.awaited.add(job.name);
    else this.awaited.delete(job.name);
  }
}
