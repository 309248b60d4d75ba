import { StorageError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { realClock, sleep } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import { Change, type Process } from '../model/change.js';
import type { Job } from '../model/job.js';
import { toWrite } from '../model/summary.js';
import type { UpdateOptions } from '../store/store.js';
import type { Engine } from './engine.js';

/** Something to be done to one job. */
export interface WriteRequest {
  readonly name: string;
  /** How the job is believed to be stored, which may save the store a read. The step must then always write. */
  readonly expected?: Job | null | undefined;
  /** It may be called again after a conflict. If it throws, it must not have changed anything. */
  step(change: Change): void;
  /** Whether the job shows that this has been written, by a try that seemed to fail. */
  hasLanded?(job: Job | null): boolean;
  /** Called if it must wait for another transaction's lock. */
  heldUp?(): void;
  /** Called once the transaction has been committed, or has failed for good. */
  settle(failure: { error: unknown } | null): void;
}

export interface WriteOptions {
  readonly expected?: null;
  readonly transaction?: unknown;
}

/** The requests of one batch that are for the same job. */
interface Item {
  readonly name: string;
  readonly requests: WriteRequest[];
  change: Change | null;
  refusals: Map<WriteRequest, unknown> | null;
  /** Whether a try has failed, and so may have been written though its answer was lost. */
  isInDoubt: boolean;
}

const WAIT_FOR_LOCK = 10 * SECOND;
const LONGEST_PAUSE = 250;

const lockedError = (name: string): StorageError =>
  new StorageError(`The job ${show(name)} is locked by a transaction that has not ended.`);

const itemOf = (name: string, requests: WriteRequest[]): Item => ({
  name,
  requests,
  change: null,
  refusals: null,
  isInDoubt: false,
});

function hasLanded({ change, requests }: Item, job: Job | null): boolean {
  return change?.isDirty === true && (change.showsIn(job) || requests.some((request) => request.hasLanded?.(job)));
}

/** Changes jobs by name, in the order asked. Requests that arrive together share a transaction. */
export class Writer {
  private waiting: WriteRequest[] = [];
  private draining: Promise<void> | null = null;
  /** The jobs that are waiting for another transaction's lock, each with the requests that have come for it since. */
  private readonly heldUp = new Map<string, WriteRequest[]>();
  private lockWaits: Promise<unknown> | null = null;

  constructor(
    private readonly engine: Engine,
    private readonly process: Process,
    private readonly attempt: (write: () => Promise<void>) => Promise<void>,
  ) {}

  get idle(): Promise<void> | null {
    return (this.draining ?? this.lockWaits)?.then(() => this.idle ?? undefined) ?? null;
  }

  submit(request: WriteRequest): void {
    this.waiting.push(request);
    this.draining ??= this.drain();
  }

  /** For a change that nobody waits for. */
  send(name: string, step: (change: Change) => void): void {
    this.submit({ name, step, settle: (failure) => failure && this.engine.reporter.storageFault(failure.error) });
  }

  async apply<Result>(name: string, step: (change: Change) => Result, options?: WriteOptions): Promise<Result> {
    let result: Result | undefined;
    await this.applyAll([name], (change) => void (result = step(change)), options);
    return result as Result;
  }

  /** It waits for them all, and then rejects with the first failure. */
  applyAll(
    names: readonly string[],
    step: (change: Change, index: number) => void,
    options: WriteOptions = {},
  ): Promise<void> {
    const { expected, transaction } = options;
    return new Promise((resolve, reject) => {
      let left = names.length;
      let first: { error: Error } | null = null;
      const settle = (failure: { error: unknown } | null): void => {
        first ??= failure as typeof first;
        if (--left > 0) return;
        if (first) reject(first.error);
        else resolve();
      };
      const requests = names.map((name, index) => ({
        name,
        expected,
        settle,
        step: (change: Change) => step(change, index),
      }));
      if (left === 0) resolve();
      else if (transaction !== undefined) void this.write(requests, transaction);
      else for (const request of requests) this.submit(request);
    });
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
            onFailure = (error) => this.engine.reporter.storageFault(error);
            resolve();
          },
          settle: (failure) => (failure ? onFailure(failure.error) : resolve()),
        });
      });
    await Promise.all(names.map(apply));
  }

  /** Goes ahead of what is waiting. It does not reject: each request hears of its own failure. */
  async write(requests: readonly WriteRequest[], transaction?: unknown): Promise<void> {
    const { batchSize, takesTwoBatches } = this.engine.store;
    if (requests.length <= batchSize) return requests.length > 0 ? this.writeBatch(requests, transaction) : undefined;
    let next = 0;
    const writeRest = async (): Promise<void> => {
      while (next < requests.length) {
        await this.writeBatch(requests.slice(next, (next += batchSize)), transaction);
        if (next < requests.length) await this.engine.pacer.pause();
      }
    };
    // Two requests for one job must not overtake each other.
    const isInAnyOrder = (): boolean => new Set(requests.map(({ name }) => name)).size === requests.length;
    await Promise.all([writeRest(), takesTwoBatches && transaction === undefined && isInAnyOrder() && writeRest()]);
  }

  private async drain(): Promise<void> {
    const { pacer, clockWatch, reporter } = this.engine;
    do {
      await pacer.gather();
      await clockWatch.check()?.catch((error: unknown) => reporter.storageFault(error));
      const requests = this.waiting;
      this.waiting = [];
      await this.write(requests);
    } while (this.waiting.length > 0);
    this.draining = null;
  }

  private async writeBatch(requests: readonly WriteRequest[], transaction: unknown): Promise<void> {
    const byName = new Map<string, Item>();
    const mayBeHeldUp = this.heldUp.size > 0 && transaction === undefined;
    for (const request of requests) {
      const earlier = (mayBeHeldUp ? this.heldUp.get(request.name) : null) ?? byName.get(request.name)?.requests;
      if (earlier) earlier.push(request);
      else byName.set(request.name, itemOf(request.name, [request]));
      if (mayBeHeldUp && this.heldUp.has(request.name)) request.heldUp?.();
    }
    const items = [...byName.values()];
    let expected: (Job | null | undefined)[] | undefined = items.map(({ requests }) =>
      requests.length === 1 ? requests[0]?.expected : undefined,
    );
    const locked = new Set<Item>();
    try {
      await this.attempt(async () => {
        // A try that fails has altered the expected jobs, so the next one reads them.
        const options = { expected, transaction };
        expected = undefined;
        await this.update(items, options, locked);
        // With no further await, so that listeners hear of this write before they hear of a claim that it has led to.
        if (locked.size > 0) this.holdUp([...locked]);
        this.committed(locked.size > 0 ? items.filter((item) => !locked.has(item)) : items);
      });
    } catch (error) {
      for (const { requests } of items) for (const request of requests) request.settle({ error });
    }
  }

  private holdUp(items: readonly Item[]): void {
    const waits = Promise.all([this.lockWaits, this.waitForLocks(items)]);
    this.lockWaits = waits;
    void waits.then(() => this.lockWaits === waits && (this.lockWaits = null));
  }

  /** One transaction. It fills `locked` with the items that the store could not get at. */
  private async update(items: readonly Item[], options: UpdateOptions, locked: Set<Item>): Promise<void> {
    let now: number | undefined;
    locked.clear();
    try {
      await this.engine.store.update(
        items.map(({ name }) => name),
        (job, index) => this.decide(items[index] as Item, job, (now ??= this.engine.now())),
        { ...options, onLocked: (index) => locked.add(items[index] as Item) },
      );
    } catch (error) {
      for (const item of items) item.isInDoubt = true;
      throw error;
    }
  }

  /** Tries these again beside the main loop, since the application's transaction may hold a job for long. */
  private async waitForLocks(items: readonly Item[]): Promise<void> {
    const { heldUp } = this;
    const locked = new Set<Item>();
    for (const { name, requests } of items) {
      heldUp.set(name, []);
      for (const request of requests) request.heldUp?.();
    }
    let gaveUp: StorageError | undefined;
    const tryForAWhile = async (): Promise<void> => {
      for (let since = realClock.now(); items[0] !== undefined;) {
        const waited = realClock.now() - since;
        if (waited > WAIT_FOR_LOCK || this.engine.worker.isAbandoning) throw (gaveUp = lockedError(items[0].name));
        await sleep(Math.min(waited + 2, LONGEST_PAUSE));
        await this.update(items, {}, locked);
        const done = items.filter((item) => !locked.has(item));
        if (done.length > 0) since = realClock.now();
        const following = done.map(({ name }) => itemOf(name, heldUp.get(name)?.splice(0) ?? []));
        for (const { name, requests } of following) if (requests.length === 0) heldUp.delete(name);
        items = [...locked, ...following.filter(({ requests }) => requests.length > 0)];
        this.committed(done);
      }
    };
    await this.attempt(tryForAWhile).catch((error: unknown) => {
      for (const { name, requests } of items) {
        const all = [...requests, ...(heldUp.get(name) ?? [])];
        heldUp.delete(name);
        for (const request of all) request.settle({ error: error === gaveUp ? lockedError(name) : error });
      }
    });
  }

  private decide(item: Item, job: Job | null, now: number): ReturnType<typeof toWrite> {
    if (item.isInDoubt && hasLanded(item, job)) return null;
    const change = (item.change = new Change(item.name, job, now, this.process));
    item.refusals = null;
    for (const request of item.requests) {
      try {
        request.step(change);
      } catch (error) {
        (item.refusals ??= new Map()).set(request, error);
      }
    }
    return toWrite(change);
  }

  private committed(items: readonly Item[]): void {
    const { engine } = this;
    let wakeAt = Infinity;
    for (const { change, requests, refusals } of items) {
      if (change) {
        wakeAt = Math.min(wakeAt, change.wakeAt ?? Infinity);
        engine.committed(change);
        engine.worker.refresh(change.job);
        engine.dispatcher.edited(change.job.name);
      }
      for (const request of requests) request.settle(refusals?.has(request) ? { error: refusals.get(request) } : null);
    }
    // In memory a look costs nothing, and lets the timer go when no job is left waiting.
    if (!engine.isDurable) engine.dispatcher.wake();
    else if (wakeAt < Infinity) engine.dispatcher.wake(wakeAt);
  }
}
