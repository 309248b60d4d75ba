import { within } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import type { Store } from '../store/store.js';
import { inBackground } from './background.js';

export interface ConnectionParts {
  readonly store: Pick<Store, 'isLocal' | 'open' | 'close'>;
  /** Stores the jobs that have been added. It gives a promise only if there is something to wait for. */
  storeJobs(): Promise<void> | null;
  /** Resolves when nothing more needs the store. It does not reject. */
  beforeClose(): Promise<void>;
  report(error: unknown): void;
}

/** Opens the store when it is first needed, and closes it at a stop. */
export class Connection {
  private opening: Promise<void> | null = null;
  private isOpen = false;
  private wasClosed = false;
  /** Whether the store is open only for calls of `borrow`. */
  private isBorrowed = false;
  private readonly borrowers = new Set<Promise<unknown>>();

  constructor(private readonly parts: ConnectionParts) {}

  get isOpenOrOpening(): boolean {
    return this.opening !== null;
  }

  /** A store on a server goes by the server's clock, which is not known until the store is open. */
  get knowsTime(): boolean {
    return this.isOpen || this.parts.store.isLocal;
  }

  async open(): Promise<void> {
    this.isBorrowed = false;
    this.opening ??= inBackground(() => this.parts.store.open());
    const { opening } = this;
    try {
      await opening;
      this.isOpen = this.opening === opening;
    } catch (error) {
      if (this.opening === opening) this.opening = null;
      throw error;
    }
  }

  /** Waits until the store is open and has every job added so far. It gives a promise only if there is something to wait for. */
  flush(): Promise<void> | null {
    this.isBorrowed = false;
    return this.isOpen ? this.parts.storeJobs() : this.open().then(() => this.parts.storeJobs() ?? undefined);
  }

  /** For a probe that may come after `stop`. Unless another call has used the store meanwhile, it is closed again. */
  async borrow<Result>(work: () => Promise<Result>): Promise<Result> {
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
    if (this.opening === null) return;
    await this.flush()?.catch((error: unknown) => this.isOpen && this.parts.report(error));
    // A probe that is under way would otherwise report the store as unreachable.
    if (this.borrowers.size > 0) await within(SECOND, Promise.allSettled(this.borrowers));
    await this.parts.beforeClose();
    await this.closeNow();
  }

  private closeNow(): Promise<void> {
    this.opening = null;
    this.isOpen = false;
    this.isBorrowed = false;
    this.wasClosed = true;
    return this.parts.store.close();
  }
}
