import { isFromWrongClock } from '../../runs/position.js';
import { TIMER_TOLERANCE } from '../../time/alarm.js';
import { formatDuration } from '../../time/duration.js';
import { MINUTE } from '../../time/units.js';
import type { Logger } from '../logger.js';
import type { Process } from '../model/change.js';
import { followClockBack } from '../model/set-back.js';
import { namePages } from '../store/read-all.js';
import type { Store } from '../store/store.js';
import type { Committer } from './committer.js';
import type { Failure, WriteRequest } from './job-edit.js';

const MARK_EVERY = 10 * MINUTE;
// Every process on a machine sees its clock go back within a minute, and only the first must act on it.
const SAME_STEP_WITHIN = 2 * MINUTE;

/** What the store keeps about the clock. */
interface Mark {
  /** The latest time that a process has written under, near enough. */
  readonly latest: number;
  readonly setBack?: { readonly time: number; readonly seenBy: string } | undefined;
}

export interface ClockWatchParts {
  readonly store: Pick<Store, 'clock' | 'isLocal' | 'names' | 'updateClockMark'>;
  readonly edits: Pick<Committer, 'writeNow'>;
  readonly process: Pick<Process, 'id' | 'isWorker'>;
  readonly logger: Logger;
  isStarted(): boolean;
  /** A time that the clock is known to have reached. */
  lastSeen(): number;
  setBack(step: number): void;
}

/** Notices a clock that is set back, while this process runs or before it started, and has the jobs follow it. */
export class ClockWatch {
  private lastSeen = -Infinity;
  private markedAt = -Infinity;
  /** Until the clock is back here, a further step is part of the stretch that has been warned of. */
  private warnedUntil = -Infinity;
  private step: number | null = null;
  private working: Promise<void> | null = null;

  constructor(private readonly parts: ClockWatchParts) {}

  sawSetBack(step: number): void {
    this.lastSeen = this.parts.store.clock.now();
    this.warn(step, this.lastSeen);
    if (this.parts.store.isLocal) this.step = step;
    this.parts.setBack(step);
  }

  /** The next check reads the store's mark. */
  reset(): void {
    this.markedAt = -Infinity;
  }

  /** Called before each transaction. It gives a promise only if there is something to wait for. */
  check(): Promise<void> | null {
    const { parts } = this;
    const now = parts.store.clock.now();
    const step = Math.max(this.lastSeen, parts.lastSeen()) - now;
    if (step > TIMER_TOLERANCE && parts.isStarted()) this.sawSetBack(step);
    this.lastSeen = now;
    if (this.step === null && Math.abs(now - this.markedAt) < MARK_EVERY) return this.working;
    this.working ??= this.updateMark(now).finally(() => {
      this.working = null;
    });
    return this.working;
  }

  private warn(step: number, now: number): void {
    if (now < this.warnedUntil) return;
    this.warnedUntil = now + step;
    const message = `the clock was set back by ${formatDuration(Math.round(step))}`;
    this.parts.logger.warn({ kind: 'clockSetBack', step }, message);
  }

  private async updateMark(now: number): Promise<void> {
    const { store, process } = this.parts;
    const found = { step: this.step, isAhead: false };
    let mark: Mark = { latest: now };
    await store.updateClockMark((text) => {
      const { latest, setBack } = text === null ? mark : (JSON.parse(text) as Mark);
      if (setBack && setBack.seenBy !== process.id && Math.abs(now - setBack.time) < SAME_STEP_WITHIN)
        found.step = null;
      found.isAhead = isFromWrongClock(latest, now);
      mark = {
        latest: Math.max(latest, now),
        setBack: found.step === null ? setBack : { time: now, seenBy: process.id },
      };
      return JSON.stringify(mark);
    });
    this.step = null;
    if (process.isWorker && (found.step !== null || found.isAhead)) {
      if (found.isAhead) this.warn(mark.latest - now, now);
      await this.sweep(found.step);
      await store.updateClockMark(() => JSON.stringify({ ...mark, latest: now }));
    }
    this.markedAt = now;
  }

  private async sweep(step: number | null): Promise<void> {
    const { store, edits } = this.parts;
    const failures: Failure[] = [];
    const each: Omit<WriteRequest, 'name'> = {
      step: (change) => followClockBack(change, step),
      settle: (failure) => failure && failures.push(failure),
    };
    for await (const names of namePages(store, {})) {
      await edits.writeNow(names.map((name) => ({ ...each, name })));
      if (failures[0]) throw failures[0].error;
    }
  }
}
