import { runsAllowed } from '../../runs/overlap.js';
import { rescue, rescueLost, tokensHeldBy } from '../model/complete.js';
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

  lookForLost(): void {
    if (this.engine.isStarted) this.want(this.rescueOwn);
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

  /** A server may lose a result that it has confirmed. No other worker would touch that run while this one lives. */
  private readonly rescueOwn = async (): Promise<void> => {
    const { store, worker, dispatcher, results, openQuestions } = this.engine;
    const id = store.worker;
    if (id === null) return;
    const held = await store.held(worker.executions.size + store.batchSize, id);
    const alone = worker.executions.all().filter(({ job }) => runsAllowed(job.spec.rules.overlap) === 1);
    const accountedFor = new Set(alone.map(({ name }) => name));
    const jobs = await store.read(held.filter((name) => !accountedFor.has(name)));
    // What was read may show a claim whose answer is still on its way.
    await dispatcher.claimsEnded();
    const isInHand = (name: string, token: number): boolean =>
      worker.executions.get(token) !== undefined || openQuestions.has(token) || dispatcher.hasReserved(name);
    for (const job of jobs.filter((job) => job !== null)) {
      const { name } = job;
      for (const token of tokensHeldBy(job, id).filter((token) => !isInHand(name, token)))
        results.send(name, (change) => isInHand(name, token) || rescueLost(change, token));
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
