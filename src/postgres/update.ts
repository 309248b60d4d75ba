import type { Job } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import type { Decide, UpdateOptions } from '../scheduler/store/store.js';
import { sqlStateOf } from './address.js';
import type { Context } from './context.js';
import type { Session } from './session.js';
import { lockJobs } from './sql/lock-jobs.js';
import { readJobs } from './sql/read-jobs.js';
import { WriteBatch, type Written } from './write-batch.js';

// A lock timeout, a deadlock and a serialization failure. After each, nothing has been written.
const CONTENTION: readonly unknown[] = ['55P03', '40P01', '40001'];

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
    const { context, session, isJoined } = this;
    const locked: number[] = [];
    const writes: Write[] = [];
    try {
      const written = await this.atomically(async () => {
        const names = indexes.map((index) => this.names[index] as string);
        for (const [place, job] of (await lockJobs(session, context.schema, names, isJoined)).entries()) {
          const index = indexes[place] as number;
          const write = job === 'locked' ? void locked.push(index) : this.decide(job, index);
          if (write) writes.push(write);
        }
        return new WriteBatch(context, writes).send(session, isJoined);
      });
      this.locked.push(...locked);
      return this.conflictsIn(written);
    } catch (error) {
      if (!this.isContention(error)) throw error;
    }
    // Another transaction is storing one of these names. That shows only as a wait, so halving finds which it is.
    if (indexes.length === 1 || !writes.some(({ oldVersion }) => oldVersion === 0)) {
      this.locked.push(...indexes);
      return [];
    }
    const half = indexes.length >> 1;
    return [...(await this.withLocks(indexes.slice(0, half))), ...(await this.withLocks(indexes.slice(half)))];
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
