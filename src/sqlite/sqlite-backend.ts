import { NoHandlerError, StorageError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { LocalBackend } from '../scheduler/local/local-backend.js';
import type { Batch, EditResult } from '../scheduler/records/edits.js';
import { realClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { Connection } from './connection.js';
import { loadDriver } from './driver.js';
import { Leadership } from './leadership.js';
import { EDITED, SqliteStore, UNHANDLED } from './sqlite-store.js';

const POLL_INTERVAL = 200;
const OPEN_PATIENCE = 10 * SECOND;

interface Parts {
  readonly connection: Connection;
  readonly store: SqliteStore;
  readonly leadership: Leadership;
}

/** One process on the file is active, and runs every job. The others stand by, and all of them watch for changes. */
export class SqliteBackend extends LocalBackend {
  readonly isDurable = true;
  private parts: Parts | null = null;
  private isStarted = false;
  private pollTimer: unknown = null;
  private seenVersion = '';
  /** Jobs made here by `create` that the active process has not yet taken up. */
  private created = new Set<string>();
  private reported = new Set<string>();

  constructor(private readonly path: string) {
    super();
  }

  protected get store(): SqliteStore {
    if (this.parts === null) throw new StorageError(`${this.path} was closed by stop() while this call was under way.`);
    return this.parts.store;
  }

  async open(): Promise<void> {
    const driver = await loadDriver();
    const connection = new Connection(driver, this.path);
    await connection.patiently(OPEN_PATIENCE, () => undefined);
    // A job from code may simply have left the code. One from `create` is expected to find its handler.
    const store = new SqliteStore(
      connection,
      this.host,
      (name, handler) => handler !== null && this.reportUnhandled(name, handler),
    );
    this.parts = { connection, store, leadership: new Leadership(driver, this.path) };
    this.seenVersion = '';
    this.pollLater();
  }

  override async edit(batch: Batch): Promise<EditResult[]> {
    const results = await super.edit(batch);
    if (this.isActive) return results;
    for (const { name, change } of batch.edits)
      if (change.type === 'declare' && change.definition.handler !== null) this.created.add(name);
    this.seenVersion = '';
    return results;
  }

  override async start(): Promise<void> {
    this.isStarted = true;
    this.poll();
    await this.planned();
  }

  override halt(): void {
    this.isStarted = false;
    super.halt();
  }

  async close(): Promise<void> {
    const { parts } = this;
    realClock.clearTimeout(this.pollTimer);
    await parts?.store.settled();
    this.parts = null;
    parts?.connection.close();
    parts?.leadership.release();
  }

  private pollLater(): void {
    realClock.clearTimeout(this.pollTimer);
    this.pollTimer = realClock.setTimeout(() => this.poll(), POLL_INTERVAL);
    if (!this.isStarted) (this.pollTimer as NodeJS.Timeout).unref();
  }

  private poll(): void {
    this.pollLater();
    try {
      const version = this.store.outsideVersion;
      if (this.isStarted && !this.isActive && this.parts?.leadership.tryToTake()) this.activate();
      else if (version !== this.seenVersion) this.attendToFlags();
      this.seenVersion = version;
    } catch (error) {
      this.host.reportStorage(error);
    }
  }

  private attendToFlags(): void {
    const flagged = this.store.flagged();
    if (this.isActive) {
      for (const { name, attention } of flagged) if (attention === EDITED) this.nudge(name);
      return;
    }
    const unhandled = flagged.filter(
      ({ name, handler, attention }) =>
        attention === UNHANDLED && (this.created.has(name) || this.host.hasHandler(name, handler)),
    );
    for (const { name, handler } of unhandled) if (!this.reported.has(name)) this.reportUnhandled(name, handler);
    this.reported = new Set(unhandled.map(({ name }) => name));
    this.created = new Set(flagged.map(({ name }) => name).filter((name) => this.created.has(name)));
  }

  private reportUnhandled(name: string, handler: string | null): void {
    const lack = handler === null ? 'no code for it' : `no handler ${show(handler)}, or lacks its policy`;
    const message = `Job ${show(name)} is not running: the active process on ${this.path} has ${lack}. It will run when one that has takes over.`;
    this.host.report(new NoHandlerError(message), name);
  }
}
