import { InvalidArgumentError, StorageError, StoreLostError } from '../errors/errors.js';
import type { Backend, Host } from '../scheduler/backend.js';
import { boundTwice } from '../scheduler/local/local-backend.js';
import type { Batch, EditResult } from '../scheduler/records/edits.js';
import type { StoredEntry } from '../scheduler/records/history.js';
import type { Stored } from '../scheduler/records/progress.js';
import { systemClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import type { Address } from './address.js';
import { Control } from './control.js';
import { Link, type LockTimings } from './link.js';
import { Records } from './records.js';
import { TurnWorker } from './turn-worker.js';

const CHECK_STORE_EVERY = SECOND;

interface Parts {
  readonly link: Link;
  readonly records: Records;
  readonly control: Control;
  turns: TurnWorker | null;
  timer: unknown;
}

export class BullMqBackend implements Backend {
  readonly isDurable = true;
  private host!: Host;
  private parts: Parts | null = null;
  /** It outlasts a stop, since the server may lose its data before the next start. */
  private identity: string | null = null;

  constructor(
    private readonly address: Address,
    private readonly name: string,
    private readonly timings: LockTimings,
  ) {}

  bind(host: Host): void {
    if (this.host as Host | undefined) throw boundTwice();
    if (host.clock !== systemClock)
      throw new InvalidArgumentError(
        'BullMQ wakes jobs by the system clock, so it cannot follow another. Leave clock out.',
      );
    this.host = host;
  }

  async open(): Promise<void> {
    const link = await Link.open(this.address, this.name, (error) => this.host.reportStorage(error));
    let control: Control | undefined;
    try {
      const records = new Records(link);
      // Nothing is served from a store in a newer format.
      await link.call(() => records.identity());
      control = new Control(link, records, this.timings);
      await link.run(control.worker);
      const parts: Parts = { link, records, control, turns: null, timer: null };
      await link.call(() => this.setUpStore(parts));
      this.parts = parts;
      this.checkStoreLater(parts);
    } catch (error) {
      await link.close(control ? [control.worker] : []);
      throw error;
    }
  }

  edit(batch: Batch): Promise<EditResult[]> {
    return this.call(({ control }) => control.edit(batch));
  }

  read(name: string): Promise<Stored | null> {
    return this.call(({ records }) => records.read(name));
  }

  scan(prefix: string, after: string, limit: number): Promise<Stored[]> {
    return this.call(({ records }) => records.scan(prefix, after, limit));
  }

  history(name: string, limit: number): Promise<StoredEntry[]> {
    return this.call(({ records }) => records.history(name, limit));
  }

  handlersChanged(): void {
    const names = this.parts?.turns?.handedBack;
    // This only hastens them: they come round again in any case.
    for (const name of names?.keys() ?? []) this.call(({ control }) => control.nudge(name)).catch(() => undefined);
    names?.clear();
  }

  start(): Promise<void> {
    return this.call(async (parts) => {
      parts.turns = new TurnWorker(parts.link, parts.records, this.host, this.timings);
      await parts.link.run(parts.turns.worker);
    });
  }

  halt(): void {
    this.parts?.turns?.halt();
  }

  async close(): Promise<void> {
    const { parts } = this;
    if (parts === null) return;
    this.parts = null;
    systemClock.clearTimeout(parts.timer);
    await parts.link.close(parts.turns ? [parts.turns.worker, parts.control.worker] : [parts.control.worker]);
  }

  private async call<Result>(act: (parts: Parts) => Promise<Result>): Promise<Result> {
    const { parts } = this;
    if (parts === null)
      throw new StorageError(`${this.address.label} was closed by stop() while this call was under way.`);
    return parts.link.call(() => act(parts));
  }

  private async setUpStore(parts: Parts): Promise<void> {
    await parts.control.prepare();
    await parts.records.mark();
    const known = this.identity;
    this.identity = await parts.records.identity();
    if (known !== null && known !== this.identity) this.reportLoss();
  }

  private checkStoreLater(parts: Parts): void {
    parts.timer = systemClock.setTimeout(() => {
      void parts.link
        .call(() => this.checkStore(parts))
        .catch((error: unknown) => this.parts === parts && this.host.reportStorage(error))
        .then(() => this.parts === parts && this.checkStoreLater(parts));
    }, CHECK_STORE_EVERY);
  }

  private async checkStore(parts: Parts): Promise<void> {
    if ((await parts.records.identity()) !== this.identity) await this.setUpStore(parts);
    await parts.turns?.rotateIfBehind();
  }

  private reportLoss(): void {
    const message =
      `${this.address.label} has lost its data. The jobs in this process's code are being registered again, and count from now. ` +
      'Lost: jobs made with create, pauses, edits, counts and history. Turn on persistence, and set maxmemory-policy to noeviction.';
    this.host.report(new StoreLostError(message), null);
    this.host.redeclare();
  }
}
