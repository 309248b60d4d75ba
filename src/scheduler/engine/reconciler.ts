import { runsAllowed } from '../../runs/overlap.js';
import { groupBy } from '../../time/maps.js';
import { rescueLost, tokensHeldBy } from '../model/complete.js';
import { runningWith } from '../model/job.js';
import { eachJob } from '../store/read-all.js';
import { BATCH_SIZE, type Store } from '../store/store.js';
import type { Committer } from './committer.js';
import type { Execution } from './execution.js';
import type { Runner } from './runner.js';

export interface ReconcilerParts {
  readonly store: Pick<Store, 'read' | 'watched'>;
  readonly runner: Pick<Runner, 'executions' | 'interrupt'>;
  readonly results: Pick<Committer, 'applyToUnlocked'>;
  /** The tokens of the questions that policies here have not yet answered. */
  readonly openQuestions: ReadonlySet<number>;
  worker(): string | null;
  /** Resolves when the runs of the claim that is under way are in hand. */
  claimEnded(): Promise<void>;
  /** Stores again the jobs that this process has lately added, and that the store lacks. */
  declareLost(): Promise<void>;
}

interface Held {
  readonly name: string;
  readonly token: number;
}

/** A server that crashes or fails over can lose writes that it had confirmed. This mends what that does to a worker. */
export class Reconciler {
  private outages = 0;
  private outagesDealtWith = 0;

  constructor(private readonly parts: ReconcilerParts) {}

  get hasOutageToDealWith(): boolean {
    return this.outages > this.outagesDealtWith;
  }

  noteOutage(): void {
    this.outages++;
  }

  readonly reconcile = async (): Promise<void> => {
    const { outages, hasOutageToDealWith } = this;
    if (hasOutageToDealWith) await this.parts.declareLost();
    let isMore = true;
    while (isMore) isMore = await this.compareRuns(hasOutageToDealWith);
    this.outagesDealtWith = outages;
  };

  /**
   * Compares what this worker has in hand with what the store says it holds. It says whether there may be more to do.
   *
   * @param readsAll - If not, a job is not read if both agree on its name and it can have only one run.
   */
  private async compareRuns(readsAll: boolean): Promise<boolean> {
    const { store, runner } = this.parts;
    const worker = this.parts.worker();
    if (worker === null) return false;
    const inHand = [...runner.executions.values()].filter(({ run }) => run.worker === worker);
    const limit = inHand.length + BATCH_SIZE;
    const heldNames = new Set(await store.watched({ kind: 'heldBy', worker }, limit));
    const isAgreed = ({ name, job }: Execution): boolean =>
      !readsAll && heldNames.has(name) && runsAllowed(job.spec.rules.overlap) === 1;
    const agreed = new Set(inHand.filter(isAgreed).map(({ name }) => name));
    const doubted = groupBy(
      inHand.filter(({ name }) => !agreed.has(name)),
      ({ name }) => name,
    );

    const unrecorded = new Set([...doubted.values()].flat());
    const held: Held[] = [];
    const names = [...new Set([...heldNames, ...doubted.keys()])].filter((name) => !agreed.has(name));
    for await (const job of eachJob(store, names)) {
      for (const execution of doubted.get(job.name) ?? [])
        if (runningWith(job, execution.run.token)) unrecorded.delete(execution);
      for (const token of tokensHeldBy(job, worker)) held.push({ name: job.name, token });
    }
    for (const execution of unrecorded) this.abort(execution);
    return (await this.rescueLostResults(held)) > 0 && heldNames.size === limit;
  }

  /** The store has lost its start, and so will have it made again. */
  private abort(execution: Execution): void {
    if (execution.isOver) return;
    const error = this.parts.runner.interrupt(
      execution,
      'the store has no record of its start, so it may be run again',
    );
    if (execution.hasBegun && !execution.isGroup) execution.report(error);
  }

  /** The store has lost their results, and no other worker would touch them while this one lives. Gives how many. */
  private async rescueLostResults(held: readonly Held[]): Promise<number> {
    const { runner, results, openQuestions } = this.parts;
    const isLetGo = ({ token }: Held): boolean => !runner.executions.has(token) && !openQuestions.has(token);
    // What was read may show a claim whose answer is still on its way.
    await this.parts.claimEnded();
    const letGo = held.filter(isLetGo);
    const names = letGo.map(({ name }) => name);
    // It may also show the start of a member. Once this empty write is through, that start has been answered.
    await results.applyToUnlocked(names, () => undefined);
    let rescued = 0;
    await results.applyToUnlocked(names, (change, index) => {
      const found = letGo[index];
      if (found && isLetGo(found)) rescueLost(change, found.token);
      if (change.isDirty) rescued++;
    });
    return rescued;
  }
}
