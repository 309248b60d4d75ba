import { runsAllowed } from '../../runs/overlap.js';
import { monotonic } from '../../time/server-clock.js';
import { MINUTE } from '../../time/units.js';
import { rescueLost, tokensHeldBy } from '../model/complete.js';
import { exists, type Job, runningWith } from '../model/job.js';
import type { Registration } from '../registry.js';
import type { Engine } from './engine.js';
import type { Execution } from './execution.js';

// A job that has been stored for longer and is now missing was more likely removed on purpose.
const MAY_BE_LOST_FOR = MINUTE;

/** A server that crashes or fails over can lose writes that it had confirmed. This mends what that does to a worker. */
export class Reconciler {
  private outages = 0;
  private outagesDealtWith = 0;
  private declared: { readonly time: number; readonly registrations: readonly Registration[] }[] = [];

  constructor(private readonly engine: Engine) {}

  noteDeclared(registrations: readonly Registration[]): void {
    const { isLocal, worker } = this.engine.store;
    if (!isLocal && worker !== null) this.declared.push({ time: monotonic(), registrations });
  }

  /** The server has just answered. */
  noteContact(isAfterOutage: boolean): void {
    if (isAfterOutage) this.outages++;
    if (this.outages > this.outagesDealtWith) return;
    this.declared = this.declared.filter(({ time }) => monotonic() - time < MAY_BE_LOST_FOR);
  }

  readonly reconcile = async (): Promise<void> => {
    const { outages } = this;
    const isAfterOutage = outages > this.outagesDealtWith;
    if (isAfterOutage) await this.declareMissing();
    while (await this.compareRuns(isAfterOutage));
    this.outagesDealtWith = outages;
  };

  private async declareMissing(): Promise<void> {
    const recent = this.declared.flatMap(({ registrations }) => registrations);
    const jobs = await this.read(recent.map(({ name }) => name));
    for (const registration of recent)
      if (registration.isCurrent && !exists(jobs.get(registration.name))) this.engine.declarer.declare(registration);
  }

  /**
   * Compares what this worker has in hand with what the store says it holds. It says whether there may be more to do.
   *
   * @param readsAll - If not, a job is not read if both agree on its name and it can have only one run.
   */
  private async compareRuns(readsAll: boolean): Promise<boolean> {
    const { store, worker } = this.engine;
    const id = store.worker;
    if (id === null) return false;
    const inHand = worker.executions.all().filter((execution) => execution.worker === id);
    const limit = inHand.length + store.batchSize;
    const held = new Set(await store.held(limit, id));
    const isAgreed = ({ name, job }: Execution): boolean =>
      !readsAll && held.has(name) && runsAllowed(job.spec.rules.overlap) === 1;
    const agreed = new Set(inHand.filter(isAgreed).map(({ name }) => name));
    const doubted = inHand.filter(({ name }) => !agreed.has(name));
    const jobs = await this.read([...held, ...doubted.map(({ name }) => name)].filter((name) => !agreed.has(name)));

    for (const execution of doubted) this.abortIfStartLost(execution, jobs.get(execution.name));
    return (await this.rescueLostResults([...jobs.values()], id)) > 0 && held.size === limit;
  }

  /** The store has lost its start, and so will have it made again. */
  private abortIfStartLost(execution: Execution, job: Job | undefined): void {
    if (execution.isOver || (job && runningWith(job, execution.token))) return;
    const error = this.engine.worker.interrupt(
      execution,
      'the store has no record of its start, so it may be run again',
    );
    if (!execution.isGroup) execution.report(error);
  }

  /** The store has lost their results, and no other worker would touch them while this one lives. Gives how many. */
  private async rescueLostResults(jobs: readonly Job[], id: string): Promise<number> {
    const { worker, dispatcher, results, openQuestions } = this.engine;
    const isLetGo = ({ name, token }: { name: string; token: number }): boolean =>
      worker.executions.get(token) === undefined && !openQuestions.has(token) && !dispatcher.hasReserved(name);
    // What was read may show a claim whose answer is still on its way.
    await dispatcher.claimsEnded();
    const letGo = jobs
      .flatMap((job) => tokensHeldBy(job, id).map((token) => ({ name: job.name, token })))
      .filter(isLetGo);
    const names = letGo.map(({ name }) => name);
    // Once this empty write is through, a member that was started and then given back has its release in line.
    await results.applyToUnlocked(names, () => undefined);
    let rescued = 0;
    await results.applyToUnlocked(names, (change, index) => {
      const found = letGo[index];
      if (found && isLetGo(found)) rescueLost(change, found.token);
      if (change.isDirty) rescued++;
    });
    return rescued;
  }

  private async read(names: readonly string[]): Promise<Map<string, Job>> {
    const { store } = this.engine;
    const [distinct, jobs] = [[...new Set(names)], new Map<string, Job>()];
    for (let from = 0; from < distinct.length; from += store.batchSize)
      for (const job of await store.read(distinct.slice(from, from + store.batchSize)))
        if (job) jobs.set(job.name, job);
    return jobs;
  }
}
