import { sizeOfData } from '../../errors/json.js';
import { soon } from '../../time/clock.js';
import { monotonic } from '../../time/server-clock.js';
import { MINUTE } from '../../time/units.js';
import { Change, type Process } from '../model/change.js';
import { type Declaration, declare, remove } from '../model/declare.js';
import { noteStart } from '../model/edits.js';
import { exists } from '../model/job.js';
import type { Registration, Registry } from '../registry.js';
import { eachJob } from '../store/read-all.js';
import type { Store } from '../store/store.js';
import type { Committer } from './committer.js';

// A job that has been stored for longer and is now missing was more likely removed on purpose.
const MAY_BE_LOST_FOR = MINUTE;

export interface DeclarerParts {
  readonly store: Pick<Store, 'clock' | 'isLocal' | 'read' | 'roster'>;
  readonly registry: Pick<Registry, 'jobs'>;
  readonly edits: Pick<Committer, 'applyAll' | 'applyToUnlocked'>;
  readonly process: Process;
  readonly isDurable: boolean;
  worker(): string | null;
  /** Has `flush` called soon, if the store is open. */
  flushSoon(): void;
  stored(): void;
}

/** Stores the jobs that this process's code has added. */
export class Declarer {
  private undeclared = new Set<Registration>();
  private withdrawn = new Set<string>();
  private storing: Promise<void> | null = null;
  private recent: { readonly time: number; readonly registrations: readonly Registration[] }[] = [];

  constructor(private readonly parts: DeclarerParts) {}

  private get hasUnstored(): boolean {
    return this.undeclared.size + this.withdrawn.size > 0;
  }

  /** Before `start`, a declaration waits for the first call that needs the store, so that a timer counts from then. */
  declare(registration: Registration): void {
    this.storeSoon();
    this.undeclared.add(registration);
  }

  /** Removes a job, before any that is declared under its name after this. */
  withdraw(name: string): void {
    this.storeSoon();
    this.withdrawn.add(name);
  }

  /** Waits until every job added so far is stored. It gives a promise only if there is something to wait for. */
  flush(): Promise<void> | null {
    return this.hasUnstored ? this.storeInTurn() : this.storing;
  }

  /** After a server has lost writes: declares again each job that was lately added and is not there. */
  declareLost(): Promise<void> {
    return this.declareMissing(this.recent.flatMap(({ registrations }) => registrations));
  }

  /** Declares again each of these that the store lacks. */
  async declareMissing(registrations: readonly Registration[]): Promise<void> {
    const missing = new Map(registrations.map((each) => [each.name, each]));
    for await (const job of eachJob(this.parts.store, [...missing.keys()])) if (exists(job)) missing.delete(job.name);
    for (const registration of missing.values()) {
      if (!this.isCurrent(registration)) continue;
      this.declare(registration);
      // A member runs only if its group lists it.
      const { group } = registration.definition;
      const ownGroup = group === null ? undefined : this.parts.registry.jobs.get(group);
      if (ownGroup) this.declare(ownGroup);
    }
  }

  /** The store is known to have what was declared up to a while ago. */
  forgetOld(): void {
    this.recent = this.recent.filter(({ time }) => monotonic() - time < MAY_BE_LOST_FOR);
  }

  /** Stores this process's own declarations in place of those that were made by a worker which has left. */
  readonly reclaim = async (): Promise<void> => {
    const { store, registry, process, edits } = this.parts;
    const differing: { registration: Registration; declaredBy: string }[] = [];
    for await (const job of eachJob(store, [...registry.jobs.keys()])) {
      const { declaredBy } = job.spec;
      const registration = registry.jobs.get(job.name);
      if (declaredBy === null || declaredBy === this.parts.worker() || registration === undefined) continue;
      const trial = new Change(job.name, job, store.clock.now(), process);
      declare(trial, this.declarationOf(registration, trial.now));
      if (trial.isDirty) differing.push({ registration, declaredBy });
    }
    if (differing.length === 0) return;
    // The roster is read last, so that it lists any worker whose declaration has been seen.
    const alive = new Set((await store.roster()).alive);
    const left = differing.filter(({ declaredBy }) => !alive.has(declaredBy));
    const names = left.map(({ registration }) => registration.name);
    await edits.applyToUnlocked(names, (change, index) => {
      const { registration, declaredBy } = left[index] as (typeof left)[number];
      if (change.job.spec.declaredBy === declaredBy && this.isCurrent(registration))
        declare(change, this.declarationOf(registration, change.now));
    });
  };

  private isCurrent(registration: Registration): boolean {
    return this.parts.registry.jobs.get(registration.name) === registration;
  }

  private declarationOf({ definition, isNewPolicy }: Registration, since: number): Declaration {
    return { definition, since, isNewPolicy, isDurable: this.parts.isDurable, declaredBy: this.parts.worker() };
  }

  private storeSoon(): void {
    if (!this.hasUnstored) soon(() => this.parts.flushSoon());
  }

  private async storeInTurn(): Promise<void> {
    while (this.storing) await this.storing.catch(() => undefined);
    if (!this.hasUnstored) return;
    this.storing = this.store().finally(() => {
      this.storing = null;
    });
    await this.storing;
  }

  private async store(): Promise<void> {
    const { store, edits, isDurable } = this.parts;
    const { withdrawn, undeclared } = this;
    this.withdrawn = new Set();
    this.undeclared = new Set();
    const current = [...undeclared].filter((registration) => this.isCurrent(registration));
    const names = current.map(({ name }) => name);
    const sizes = isDurable ? current.map(({ definition }) => sizeOfData(definition.data)) : undefined;
    const since = store.clock.now();
    const declareEach = (change: Change, index: number): void => {
      const registration = current[index] as Registration;
      const isNew = !exists(change.job) || !registration.isReplacement;
      declare(change, this.declarationOf(registration, since));
      if (isNew && change.process.isWorker) noteStart(change, isDurable);
    };
    try {
      await Promise.all([edits.applyAll([...withdrawn], remove), edits.applyAll(names, declareEach, { sizes })]);
    } catch (error) {
      this.withdrawn = new Set([...withdrawn, ...this.withdrawn]);
      this.undeclared = new Set([...undeclared, ...this.undeclared]);
      throw error;
    }
    for (const registration of current) {
      registration.isNewPolicy = false;
      registration.isReplacement = true;
    }
    // A worker forgets them as it checks the store. A process that is not started makes no such checks.
    if (this.parts.worker() === null) this.forgetOld();
    if (!store.isLocal) this.recent.push({ time: monotonic(), registrations: current });
    this.parts.stored();
  }
}
