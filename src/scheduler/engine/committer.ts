import { realClock } from '../../time/clock.js';
import { groupBy } from '../../time/maps.js';
import type { Change, Process } from '../model/change.js';
import type { Job } from '../model/job.js';
import type { Write } from '../model/write.js';
import { type Commit, commitOf, earliestWakeIn, NONE_REFUSED, type Refusals } from '../store/commit.js';
import { BATCH_BYTES, BATCH_SIZE, type Store, type Transaction } from '../store/store.js';
import { inBackground } from './background.js';
import { type Failure, JobEdit, type WriteRequest } from './job-edit.js';
import { lockedError, LockWaits, pauseForLock } from './lock-waits.js';
import type { Pacer } from './pacer.js';

export interface CommitterParts {
  readonly store: Pick<Store, 'clock' | 'commit' | 'lock'>;
  readonly process: Process;
  /** For the changes that are made in a transaction of the application's. */
  readonly processInTransaction: Process;
  readonly pacer: Pacer;
  /** Does the work, and does it again after a failure if this committer's work must land. */
  attempt(work: () => Promise<void>): Promise<void>;
  /** It does not reject, and gives a promise only if there is something to wait for. */
  beforeBatch(): Promise<void> | null;
  /** Is told of each change that is on record, before the requests are settled. */
  committed(change: Change): void;
  /** Is told when the commit that has just been made makes something due. */
  wake(time: number): void;
  isGivingUp(): boolean;
  report(error: unknown): void;
}

export interface WriteOptions {
  /** Null says that the jobs are most likely not stored. */
  readonly expected?: null;
  /** For each job, about how many bytes of data it writes. */
  readonly sizes?: readonly number[];
  readonly transaction?: Transaction | undefined;
}

/** Splits requests into batches, each of which one commit can take. */
export function batchesOf<Item extends { readonly size?: number }>(items: readonly Item[]): Item[][] {
  const batches: Item[][] = [];
  let batch: Item[] = [];
  let bytes = 0;
  for (const item of items) {
    if (batch.length === 0) batches.push(batch);
    batch.push(item);
    bytes += item.size ?? 0;
    if (batch.length < BATCH_SIZE && bytes < BATCH_BYTES) continue;
    batch = [];
    bytes = 0;
  }
  return batches;
}

/** Changes jobs by name, in the order asked. Requests that arrive together share a commit. */
export class Committer {
  private waiting: WriteRequest[] = [];
  private draining: Promise<void> | null = null;
  private readonly lockWaits: LockWaits;

  constructor(private readonly parts: CommitterParts) {
    this.lockWaits = new LockWaits({
      write: (edits) => this.writeOnce(edits),
      attempt: (work) => parts.attempt(work),
      isGivingUp: () => parts.isGivingUp(),
    });
  }

  get idle(): Promise<void> | null {
    return (this.draining ?? this.lockWaits.idle)?.then(() => this.idle ?? undefined) ?? null;
  }

  submit(request: WriteRequest): void {
    this.waiting.push(request);
    this.draining ??= inBackground(() => this.drain());
  }

  /** For a change that nobody waits for. */
  send(name: string, step: (change: Change) => void): void {
    this.submit({ name, step, settle: (failure) => failure && this.parts.report(failure.error) });
  }

  async apply<Result>(name: string, step: (change: Change) => Result, options?: WriteOptions): Promise<Result> {
    let result: Result | undefined;
    const keepResult = (change: Change): void => {
      result = step(change);
    };
    await this.applyAll([name], keepResult, options);
    return result as Result;
  }

  /** It waits for them all, and then rejects with the first failure. */
  async applyAll(
    names: readonly string[],
    step: (change: Change, index: number) => void,
    { expected, sizes, transaction }: WriteOptions = {},
  ): Promise<void> {
    if (names.length === 0) return;
    const failures: Failure[] = [];
    await new Promise<void>((resolve) => {
      let left = names.length;
      const settle = (failure: Failure | null): void => {
        if (failure) failures.push(failure);
        if (--left === 0) resolve();
      };
      const requests = names.map((name, index) => ({
        name,
        expected,
        size: sizes?.[index],
        step: (change: Change) => step(change, index),
        settle,
      }));
      if (transaction) void this.writeNow(requests, transaction);
      else for (const request of requests) this.submit(request);
    });
    if (failures[0]) throw failures[0].error;
  }

  /** As `applyAll`, but a job that another transaction has locked is left to be changed later. */
  async applyToUnlocked(names: readonly string[], step: (change: Change, index: number) => void): Promise<void> {
    const apply = (name: string, index: number): Promise<void> =>
      new Promise((resolve, reject) => {
        let onFailure: (error: unknown) => void = reject;
        this.submit({
          name,
          step: (change) => step(change, index),
          heldUp: () => {
            onFailure = (error) => this.parts.report(error);
            resolve();
          },
          settle: (failure) => (failure ? onFailure(failure.error) : resolve()),
        });
      });
    await Promise.all(names.map(apply));
  }

  /**
   * Stores one batch of new jobs, all of them or none. It goes ahead of what is waiting.
   *
   * @returns A name that is taken, if that is why none was stored.
   */
  async insertAll(
    names: readonly string[],
    step: (change: Change, index: number) => void,
    transaction?: Transaction,
  ): Promise<string | undefined> {
    const { store } = this.parts;
    const process = this.processFor(transaction);
    const now = store.clock.now();
    const edits = names.map(
      (name, index) => new JobEdit(name, [{ name, step: (change) => step(change, index), settle: () => undefined }]),
    );
    const writes = edits.flatMap((edit) => edit.decide(null, now, process) ?? []);
    const commit = commitOf(writes, { isAllOrNone: true });
    for (const since = realClock.now(); ;) {
      const refusals = await store.commit(commit, transaction);
      const [locked] = refusals.locked;
      if (refusals.conflicts.length > 0) return refusals.conflicts[0];
      if (locked === undefined) break;
      if (!(await pauseForLock(since))) throw lockedError(locked);
    }
    this.settleAll(edits, commit);
    return undefined;
  }

  /** Goes ahead of what is waiting. It does not reject: each request hears of its own failure. */
  async writeNow(requests: readonly WriteRequest[], transaction?: Transaction): Promise<void> {
    for (const batch of batchesOf(requests)) {
      const free = transaction ? batch : batch.filter((request) => !this.lockWaits.keeps(request));
      const edits = [...groupBy(free, ({ name }) => name)].map(([name, own]) => new JobEdit(name, own));
      try {
        await this.parts.attempt(() => this.writeOnce(edits, transaction));
        const locked = edits.filter(({ isSettled }) => !isSettled);
        if (locked.length > 0) this.lockWaits.add(locked);
      } catch (error) {
        for (const edit of edits) if (!edit.isSettled) edit.settle({ error });
      }
      await this.parts.pacer.pause();
    }
  }

  private async drain(): Promise<void> {
    do {
      await this.parts.pacer.gather();
      await this.parts.beforeBatch();
      const requests = this.waiting;
      this.waiting = [];
      await this.writeNow(requests);
    } while (this.waiting.length > 0);
    this.draining = null;
  }

  /** Settles each edit, unless another transaction has its job locked. */
  private async writeOnce(edits: readonly JobEdit[], transaction?: Transaction): Promise<void> {
    const locked = new Set<string>();
    const unsettled = (): JobEdit[] => edits.filter(({ name, isSettled }) => !isSettled && !locked.has(name));
    try {
      let left = unsettled();
      let refusals = await this.writeUnread(left, transaction);
      for (;;) {
        // The application's transaction waits for its own locks.
        if (!transaction) for (const name of refusals.locked) locked.add(name);
        left = unsettled();
        if (left.length === 0) return;
        refusals = await this.writeUnderLock(left, transaction);
      }
    } catch (error) {
      for (const edit of unsettled()) edit.doubt();
      throw error;
    }
  }

  /** A result or a new job is written with no read, on the condition that the job is as it is expected to be. */
  private async writeUnread(edits: readonly JobEdit[], transaction?: Transaction): Promise<Refusals> {
    const { store } = this.parts;
    const process = this.processFor(transaction);
    const now = store.clock.now();
    const decided: JobEdit[] = [];
    const writes: Write[] = [];
    for (const edit of edits) {
      const write = edit.decideUnread(now, process);
      if (write === null) continue;
      decided.push(edit);
      writes.push(write);
    }
    if (writes.length === 0) return NONE_REFUSED;
    const commit = commitOf(writes);
    const refusals = await store.commit(commit, transaction);
    this.settleAll(without(decided, refusals), commit);
    return refusals;
  }

  private async writeUnderLock(edits: readonly JobEdit[], transaction?: Transaction): Promise<Refusals> {
    const { store } = this.parts;
    const process = this.processFor(transaction);
    let decided: JobEdit[] = [];
    let commit = commitOf([]);
    const decide = (jobs: ReadonlyMap<string, Job | null>): Commit => {
      const now = store.clock.now();
      decided = edits.filter(({ name }) => jobs.has(name));
      commit = commitOf(decided.flatMap((edit) => edit.decide(jobs.get(edit.name) ?? null, now, process) ?? []));
      return commit;
    };
    const names = edits.map(({ name }) => name);
    const refusals = await store.lock(names, decide, transaction);
    this.settleAll(without(decided, refusals), commit);
    return refusals;
  }

  private processFor(transaction: Transaction | undefined): Process {
    return transaction ? this.parts.processInTransaction : this.parts.process;
  }

  /** With no await after the commit, so that listeners hear of it before they hear of a claim that it has led to. */
  private settleAll(edits: readonly JobEdit[], commit: Commit): void {
    for (const edit of edits) {
      if (edit.change?.process.announces) this.parts.committed(edit.change);
      edit.settle(null);
    }
    // A try whose answer was lost is not in this commit, and may have made anything due.
    this.parts.wake(edits.some(({ isInDoubt }) => isInDoubt) ? 0 : earliestWakeIn(commit));
  }
}

function without(edits: readonly JobEdit[], { conflicts, locked }: Refusals): readonly JobEdit[] {
  if (conflicts.length + locked.length === 0) return edits;
  const refused = new Set([...conflicts, ...locked]);
  return edits.filter(({ name }) => !refused.has(name));
}
