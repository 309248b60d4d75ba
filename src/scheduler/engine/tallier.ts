import { realClock } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import type { Change } from '../model/change.js';
import { timeOfEntry } from '../model/history.js';
import { queueOf } from '../model/job.js';
import { KEEP_TALLIES_FOR, mergeTally, startOfStep, TALLY_STEP } from '../model/tallies.js';
import type { Store, Tally } from '../store/store.js';
import { inBackground } from './background.js';

const WRITE_AFTER = 2 * SECOND;

/** Counts runs for `stats`. It writes every few seconds, since every worker's commits would otherwise meet on one row. */
export class Tallier {
  private readonly unwritten = new Map<string, Tally>();
  private timer: unknown = null;
  private writing: Promise<void> = Promise.resolve();

  constructor(private readonly store: Pick<Store, 'clock' | 'addTallies' | 'tallies'>) {}

  note({ job, entries }: Change): void {
    for (const entry of entries) {
      const { outcome, startTime, endTime, count = 1 } = entry;
      // A group's members are counted, so its own run would count them twice.
      if (job.spec.declared.kind === 'group' && outcome !== 'missed') continue;
      // When a run was cut off is not known.
      const isTimed = startTime !== null && endTime !== null && outcome !== 'interrupted';
      const duration = isTimed ? Math.max(Math.round(endTime - startTime), 0) : 0;
      this.add({ step: startOfStep(timeOfEntry(entry), TALLY_STEP), queue: queueOf(job), outcome, count, duration });
    }
  }

  /** It includes this process's latest runs. */
  async read(from: number, until: number): Promise<Tally[]> {
    await this.write();
    return this.store.tallies(from, until);
  }

  /** Writes for the last time before the store is closed. It does not reject. */
  async finish(): Promise<void> {
    await this.write().catch(() => undefined);
    this.stopTimer();
  }

  private add(tally: Tally): void {
    mergeTally(this.unwritten, tally);
    // The dispatcher reports a store that is failing.
    const write = (): unknown => this.write().catch(() => undefined);
    this.timer ??= inBackground(() => (realClock.setTimeout(write, WRITE_AFTER) as NodeJS.Timeout).unref());
  }

  private stopTimer(): void {
    realClock.clearTimeout(this.timer);
    this.timer = null;
  }

  /** What cannot be written is kept for the next time. */
  private write(): Promise<void> {
    const written = this.writing.then(() => this.writeNow());
    this.writing = written.catch(() => undefined);
    return written;
  }

  private async writeNow(): Promise<void> {
    const dropBefore = startOfStep(this.store.clock.now() - KEEP_TALLIES_FOR, TALLY_STEP);
    const tallies = [...this.unwritten.values()].filter(({ step }) => step >= dropBefore);
    this.unwritten.clear();
    this.stopTimer();
    if (tallies.length === 0) return;
    try {
      await this.store.addTallies(tallies, dropBefore);
    } catch (error) {
      for (const tally of tallies) this.add(tally);
      throw error;
    }
  }
}
