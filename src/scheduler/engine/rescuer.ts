import { rescue } from '../model/complete.js';
import type { Engine } from './engine.js';

/** Acts on what has happened elsewhere to runs in flight: their process died, they were cancelled, or a write was lost. */
export class Rescuer {
  private readonly wanted = new Set<() => Promise<void>>();
  private loop: Promise<void> | null = null;

  constructor(private readonly engine: Engine) {}

  get idle(): Promise<void> | null {
    return this.loop;
  }

  lookForAbandoned(): void {
    if (this.engine.isStarted) this.want(this.rescueAll);
  }

  lookForCancelled(): void {
    this.want(this.heedCancellations);
  }

  lookForLost(isAfterOutage: boolean): void {
    const { reconciler, isStarted } = this.engine;
    reconciler.noteContact(isAfterOutage);
    if (isStarted) this.want(reconciler.reconcile);
  }

  readonly rescueAll = async (): Promise<void> => {
    const { store, edits } = this.engine;
    for (let isMore = true, first: string | undefined; isMore;) {
      const found = await store.abandoned();
      await edits.applyToUnlocked(
        found.map(({ name }) => name),
        (change, index) => rescue(change, found[index]?.worker ?? ''),
      );
      // Jobs that are locked come back, and are left for the store's next sweep.
      isMore = found.length >= store.batchSize && found[0]?.name !== first;
      first = found[0]?.name;
    }
  };

  private readonly heedCancellations = async (): Promise<void> => {
    const { store, worker, dispatcher } = this.engine;
    if (worker.isEmpty && dispatcher.idle === null) return;
    for (const job of await store.read(await store.cancelling())) if (job) worker.refresh(job);
  };

  private want(work: () => Promise<void>): void {
    this.wanted.add(work);
    this.loop ??= this.run();
  }

  private async run(): Promise<void> {
    for (const work of this.wanted) {
      this.wanted.delete(work);
      await this.engine.retry.whileStarted(work);
    }
    this.loop = null;
  }
}
