import { soon, within } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import { declare, remove } from '../model/declare.js';
import { noteStart } from '../model/edits.js';
import { exists } from '../model/job.js';
import type { Registration } from '../registry.js';
import type { Engine } from './engine.js';

/** Opens the store when it is first needed, and stores the jobs that this process's code has added. */
export class Declarer {
  private undeclared = new Set<Registration>();
  private withdrawn = new Set<string>();
  private opening: Promise<void> | null = null;
  private isOpen = false;
  private wasClosed = false;
  /** Whether the store is open only for calls of `borrowStore`, and those that are going. */
  private isBorrowed = false;
  private readonly borrowers = new Set<Promise<unknown>>();
  private storing: Promise<void> | null = null;

  constructor(private readonly engine: Engine) {}

  get isOpenOrOpening(): boolean {
    return this.opening !== null;
  }

  /** A store on a server goes by the server's clock, which is not known until the store is open. */
  get knowsTime(): boolean {
    return this.isOpen || this.engine.store.isLocal;
  }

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

  async open(): Promise<void> {
    this.isBorrowed = false;
    const opening = (this.opening ??= this.engine.store.open());
    try {
      await opening;
      this.isOpen = this.opening === opening;
    } catch (error) {
      if (this.opening === opening) this.opening = null;
      throw error;
    }
  }

  /** Waits until every job added so far is stored. It gives a promise only if there is something to wait for. */
  flush(): Promise<void> | null {
    this.isBorrowed = false;
    return this.isOpen && !this.hasUnstored ? this.storing : this.openAndStore();
  }

  /** For a probe that may come after `stop`. Unless another call has used the store meanwhile, it is closed again. */
  async borrowStore<Result>(work: () => Promise<Result>): Promise<Result> {
    const isBorrowed = this.isBorrowed || (this.wasClosed && this.opening === null);
    const flushing = this.flush();
    this.isBorrowed = isBorrowed;
    const working = Promise.resolve(flushing).then(work);
    this.borrowers.add(working);
    try {
      return await working;
    } finally {
      this.borrowers.delete(working);
      if (this.borrowers.size === 0 && this.isBorrowed) await this.closeNow();
    }
  }

  async close(): Promise<void> {
    const { engine } = this;
    if (this.opening === null) return;
    await this.flush()?.catch((error: unknown) => this.isOpen && engine.reporter.storageFault(error));
    // A probe that is under way would otherwise report the store as unreachable.
    if (this.borrowers.size > 0) await within(SECOND, Promise.allSettled(this.borrowers));
    await engine.edits.idle;
    await this.closeNow();
  }

  private closeNow(): Promise<void> {
    this.opening = null;
    this.isOpen = this.isBorrowed = false;
    this.wasClosed = true;
    return this.engine.store.close();
  }

  private async openAndStore(): Promise<void> {
    await this.open();
    while (this.storing) await this.storing.catch(() => undefined);
    if (this.hasUnstored) await (this.storing = this.store().finally(() => (this.storing = null)));
  }

  private storeSoon(): void {
    if (this.hasUnstored || this.opening === null) return;
    const isWanted = (): boolean => this.opening !== null;
    soon(() => void (isWanted() && this.engine.retry.during(isWanted, () => this.flush() ?? Promise.resolve())));
  }

  private async store(): Promise<void> {
    const { edits, isDurable, dispatcher, reconciler } = this.engine;
    const [withdrawn, undeclared] = [this.withdrawn, this.undeclared];
    [this.withdrawn, this.undeclared] = [new Set(), new Set()];
    const current = [...undeclared].filter(({ isCurrent }) => isCurrent);
    const since = this.engine.now();
    try {
      await Promise.all([
        edits.applyAll([...withdrawn], remove),
        edits.applyAll(
          current.map(({ name }) => name),
          (change, index) => {
            const { definition, isNewPolicy, isReplacement } = current[index] as Registration;
            const isNew = !exists(change.job) || !isReplacement;
            declare(change, { definition, since, isNewPolicy, isDurable });
            if (isNew && this.engine.store.worker !== null) noteStart(change, isDurable);
          },
        ),
      ]);
    } catch (error) {
      this.withdrawn = new Set([...withdrawn, ...this.withdrawn]);
      this.undeclared = new Set([...undeclared, ...this.undeclared]);
      throw error;
    }
    for (const registration of current) Object.assign(registration, { isNewPolicy: false, isReplacement: true });
    reconciler.noteDeclared(current);
    dispatcher.codeChanged();
  }
}
