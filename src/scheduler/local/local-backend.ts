import { InvalidArgumentError } from '../../errors/errors.js';
import { nextTick } from '../../time/clock.js';
import type { Backend, Host, Wake } from '../backend.js';
import type { Batch, EditResult } from '../records/edits.js';
import type { StoredEntry } from '../records/history.js';
import type { Stored } from '../records/progress.js';
import type { Store } from './store.js';
import { Waker, type WakerSettings } from './waker.js';

export function boundTwice(): InvalidArgumentError {
  return new InvalidArgumentError('This backend already belongs to a scheduler. Make one for each.');
}

/** A backend that wakes jobs with timers in this process. A subclass supplies the store, and says when to be active. */
export abstract class LocalBackend implements Backend {
  abstract readonly isDurable: boolean;
  protected host!: Host;
  private readonly wakers = new Map<string, Waker>();
  private readonly unhandled = new Set<string>();
  /** Present while this process gives turns. */
  private settings: { held: WakerSettings; unref: WakerSettings } | null = null;

  protected abstract get store(): Store;

  abstract open(): void | Promise<void>;

  abstract close(): void | Promise<void>;

  protected get isActive(): boolean {
    return this.settings !== null;
  }

  bind(host: Host): void {
    if (this.host as Host | undefined) throw boundTwice();
    this.host = host;
  }

  async edit(batch: Batch): Promise<EditResult[]> {
    const touched: string[] = [];
    const results = await this.store.edit(batch, (name) => touched.push(name));
    for (const name of touched) this.nudge(name);
    await this.planned();
    return results;
  }

  read(name: string): Stored | null {
    return this.store.read(name);
  }

  scan(prefix: string, after: string, limit: number): Stored[] {
    return this.store.scan(prefix, after, limit);
  }

  history(name: string, limit: number): StoredEntry[] {
    return this.store.history(name, limit);
  }

  handlersChanged(): void {
    for (const name of [...this.unhandled]) this.nudge(name);
  }

  async start(): Promise<void> {
    this.activate();
    await this.planned();
  }

  halt(): void {
    for (const waker of this.wakers.values()) waker.halt();
    this.wakers.clear();
    this.unhandled.clear();
    this.settings = null;
  }

  /** Resolves once every promise that can settle without waiting has, so the turns just given have been planned. */
  protected async planned(): Promise<void> {
    await Promise.resolve();
    await new Promise<void>((resolve) => nextTick(resolve));
  }

  protected activate(): void {
    const { host, store } = this;
    const wakes = store.wakes();
    const held = { host, store, clock: host.clock, unref: false, retire: this.retire.bind(this) };
    this.settings = { held, unref: { ...held, unref: true } };
    for (const [name, wakeAt] of wakes) {
      if (wakeAt === null) this.nudge(name);
      else this.wakerFor(name)?.arm(wakeAt);
    }
  }

  protected nudge(name: string): void {
    this.unhandled.delete(name);
    this.wakerFor(name)?.nudge();
  }

  private wakerFor(name: string): Waker | undefined {
    let waker = this.wakers.get(name);
    if (waker === undefined && this.settings !== null) {
      waker = new Waker(name, this.host.isUnref(name) ? this.settings.unref : this.settings.held);
      this.wakers.set(name, waker);
    }
    return waker;
  }

  private retire({ name }: Waker, wake: Wake): void {
    this.wakers.delete(name);
    if (wake !== 'unhandled') return;
    this.unhandled.add(name);
    this.store.markUnhandled(name);
  }
}
