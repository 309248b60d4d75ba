import { sleep } from '../../time/clock.js';
import type { Seat } from '../backend.js';
import type { StoredEntry } from '../records/history.js';
import type { Progress, Standing } from '../records/progress.js';
import { NOTHING, type Spec } from '../records/spec.js';
import type { Workshop } from './workshop.js';

const RETRY_AFTER = 250;

/** What a turn has done and not yet saved. Events wait for the save, so that none tells of what is not on record. */
export class Ledger {
  private entries: [Spec, StoredEntry][] | null = null;
  private announcements: (() => unknown)[] | null = null;
  /** Whether a handler has run, so that giving up and taking the turn again would run it twice. */
  mustLand = false;

  constructor(
    readonly workshop: Workshop,
    readonly seat: Seat,
    public spec: Spec,
    readonly progress: Progress,
  ) {}

  record(owner: Spec, standing: Standing, entry: StoredEntry): void {
    standing.recorded++;
    (this.entries ??= []).push([owner, entry]);
  }

  afterSave(announce: () => unknown): void {
    (this.announcements ??= []).push(announce);
  }

  save(wakeAt: number | null): Promise<void> | undefined {
    const update = { spec: this.spec, progress: this.progress, entries: this.entries ?? NOTHING, wakeAt };
    const saving = this.seat.save(update);
    if (saving) return this.insist(() => this.seat.save(update), saving).then(() => this.saved());
    this.saved();
    return undefined;
  }

  /** Does something with storage. Once a handler has run, it keeps trying until that works or a stop gives up. */
  async insist<Result>(act: () => Result | Promise<Result>, underWay?: Promise<Result>): Promise<Result> {
    for (let given = underWay; ; given = undefined) {
      try {
        return await (given ?? act());
      } catch (error) {
        if (!this.mustLand || this.seat.isLost || this.workshop.hasGivenUpOnStorage) throw error;
        this.workshop.reportStorage(error);
        await sleep(RETRY_AFTER);
      }
    }
  }

  private saved(): void {
    const { announcements } = this;
    this.entries = this.announcements = null;
    if (announcements) for (const announce of announcements) announce();
  }
}
