import type { Job } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import type { Decide, UpdateOptions } from '../scheduler/store/store.js';
import { monotonic } from '../time/server-clock.js';
import { sqlStateOf } from './address.js';
import type { Context } from './context.js';
import type { Session } from './session.js';
import { lockJobs } from './sql/lock-jobs.js';
import { readJobs } from './sql/read-jobs.js';
import { WriteBatch, type Written } from './write-batch.js';

// A lock timeout, a deadlock and a serialization failure. After each, nothing has been written.
const CONTENTION: readonly unknown[] = ['55P03', '40P01', '40001'];
const SIFT_FOR = 300;
// The whole batch has just waited in vain, so whatever is in its way is not about to end.
const SIFTING_PATIENCE = '2ms';
const MOST_CONTESTED = 10_000;

/**
 * One call of `Store.update`. It first takes no locks, and writes on the condition that each job is as it was last
 * seen. It locks only the jobs for which that fails. The numbers here are indexes into the names.
 */
export class Update {
  /** The jobs that were left as they are, because another transaction holds them. */
  readonly locked: number[] = [];
  private readonly isJoined: boolean;

  constructor(
    private readonly context: Context,
    private readonly session: Session,
    private readonly names: readonly string[],
    private readonly decide: Decide<Job | null>,
    private readonly options: UpdateOptions,
  ) {
    this.isJoined = options.transaction !== undefined;
  }

  async run(): Promise<void> {
    const { expected } = this.options;
    let left = expected ? await this.withoutLocks(expected) : [...this.names.keys()];
    // Only a job that is not stored cannot be locked, so this goes round again only if another has just stored it.
    while (left.length > 0) left = await this.withLocks(left);
  }

  /** Gives the jobs that are still to be done. */
  private async withoutLocks(expected: readonly (Job | null | undefined)[]): Promise<number[]> {
    const { context, session, names } = this;
    const unknown = names.filter((_, index) => expected[index] === undefined);
    const read = (unknown.length > 0 ? await readJobs(session, context.schema, unknown) : []).values();
    const writes: Write[] = [];
    const unsure: number[] = [];
    for (let index = 0; index < names.length; index++) {
      const believed = expected[index];
      const write = this.decide(believed === undefined ? (read.next().value ?? null) : believed, index);
      if (write) writes.push(write);
      else if (believed !== undefined) unsure.push(index);
    }
    if (writes.length === 0) return unsure;
    try {
      const batch = new WriteBatch(context, writes);
      const write = (): Promise<Written> => batch.send(session, this.isJoined);
      return [...unsure, ...this.conflictsIn(await (batch.isOneStatement ? write() : this.atomically(write)))];
    } catch (error) {
      if (!this.isContention(error)) throw error;
      return [...unsure, ...this.indexesOf(writes)];
    }
  }

  private async withLocks(indexes: readonly number[]): Promise<number[]> {
    const writes: Write[] = [];
    const left = await this.tryWithLocks(indexes, writes);
    if (left) return left;
    const inserts = this.indexesOf(writes.filter(({ oldVersion }) => oldVersion === 0));
    if (indexes.length > 1 && inserts.length > 0) return this.sift(indexes, new Set(inserts));
    this.locked.push(...indexes);
    return [];
  }

  /**
   * Another transaction is storing some of these new names. That shows only as a wait, so halving finds which they are.
   * Other writes are waiting for this one, so it soon gives up, and the caller's next try goes on where it left off.
   */
  private async sift(indexes: readonly number[], inserts: ReadonlySet<number>): Promise<number[]> {
    const { contested } = this.context;
    const nameAt = (index: number): string => this.names[index] as string;
    const isUntried = (index: number): boolean => inserts.has(index) && !contested.has(nameAt(index));
    if (!indexes.some(isUntried)) for (const index of inserts) contested.delete(nameAt(index));
    if (contested.size > MOST_CONTESTED) contested.clear();
    this.locked.push(...[...inserts].filter((index) => !isUntried(index)));

    const parts = [indexes.filter((index) => !inserts.has(index)), indexes.filter(isUntried)];
    const [left, deadline] = [[] as number[], monotonic() + SIFT_FOR];
    // However slow the server is, each try learns something.
    let hasFoundOne = false;
    for (let part; (part = parts.shift());) {
      if (part.length === 0) continue;
      if (hasFoundOne && monotonic() > deadline) {
        this.locked.push(...part);
        continue;
      }
      const conflicts = await this.tryWithLocks(part, [], SIFTING_PATIENCE);
      const [first, half] = [part[0] as number, part.length >> 1];
      if (conflicts) left.push(...conflicts);
      else if (!inserts.has(first)) this.locked.push(...part);
      else if (half > 0) parts.unshift(part.slice(0, half), part.slice(half));
      else {
        this.locked.push(first);
        contested.add(nameAt(first));
        hasFoundOne = true;
      }
    }
    return left;
  }

  /** Fills `writes`. Gives the jobs that are still to be done, or null if it met contention and wrote nothing. */
  private async tryWithLocks(indexes: readonly number[], writes: Write[], patience?: string): Promise<number[] | null> {
    const { context, session, isJoined } = this;
    const locked: number[] = [];
    try {
      const written = await this.atomically(async () => {
        const names = indexes.map((index) => this.names[index] as string);
        for (const [place, job] of (await lockJobs(session, context.schema, names, isJoined)).entries()) {
          const index = indexes[place] as number;
          const write = job === 'locked' ? void locked.push(index) : this.decide(job, index);
          if (write) writes.push(write);
        }
        return new WriteBatch(context, writes).send(session, isJoined, patience);
      });
      this.locked.push(...locked);
      return this.conflictsIn(written);
    } catch (error) {
      if (!this.isContention(error)) throw error;
      return null;
    }
  }

  private atomically(work: () => Promise<Written>): Promise<Written> {
    return this.isJoined ? work() : this.context.transaction(this.session, work);
  }

  private isContention(error: unknown): boolean {
    return !this.isJoined && CONTENTION.includes(sqlStateOf(error));
  }

  private conflictsIn({ conflicts, hasGranted }: Written): number[] {
    if (hasGranted) this.context.host.wake();
    return this.indexesOf(conflicts);
  }

  private indexesOf(writes: readonly Write[]): number[] {
    if (writes.length === 0) return [];
    const names = new Set(writes.map(({ job }) => job.name));
    return this.names.flatMap((name, index) => (names.has(name) ? index : []));
  }
}
