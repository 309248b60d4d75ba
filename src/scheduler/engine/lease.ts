import { afterThisTurn, realClock } from '../../time/clock.js';
import { monotonic } from '../../time/server-clock.js';
import { SECOND } from '../../time/units.js';
import type { WorkerStore } from '../store/worker-store.js';
import { inBackground } from './background.js';

const RENEWALS_TO_A_LEASE = 6;
const RETRY_AFTER = 250;
const LONGEST_WAIT_FOR_ANSWER = 2 * SECOND;
/** The most leases that one renewal asks for, however long the process is expected to be blocked. */
const MOST_LEASES = 10;

export interface LeaseParts {
  readonly store: Pick<WorkerStore, 'leaseDuration' | 'join' | 'renew' | 'leave'>;
  /** The lease holds again, or this process has become a new worker. */
  regained(): void;
  /** Other processes take this worker for dead, or may do. */
  lost(): void;
  report(error: unknown): void;
}

/**
 * This process's lease as a worker. It is counted from before each renewal was sent, so it ends here before it does in
 * the store. One that has run out is not yet lost: if no other worker has noticed, no run has been taken from this one.
 */
export class Lease {
  /** Its latest name, from `take` until `leave`. */
  worker: string | null = null;
  isLost = true;
  private expiresAt = 0;
  private confirmedAt = 0;
  private stalledUntil = -Infinity;
  private renewal: Promise<void> | null = null;
  private renewalDueAt = Infinity;
  /** How many attempts have ended since the renewal fell due. */
  private attemptsEnded = 0;
  private renewalTimer: unknown;
  private watchdog: unknown;

  constructor(private readonly parts: LeaseParts) {}

  get isHeld(): boolean {
    return !this.isLost && (this.expiresAt === Infinity || monotonic() < this.expiresAt);
  }

  /** A worker that has just been stalled judges no other, since what stalled it may have stalled them all. */
  get isSteady(): boolean {
    return this.isHeld && (this.duration === Infinity || monotonic() > this.stalledUntil + this.duration / 3);
  }

  private get duration(): number {
    return this.parts.store.leaseDuration;
  }

  /**
   * Becomes a new worker. After an outage, its earlier name is left to lapse, and it counts as stalled for a while. So
   * each worker has time to write the results that it is holding, before any run is taken back.
   */
  async take(): Promise<void> {
    const { store } = this.parts;
    const earlier = this.worker;
    // A lease with no end would never lapse.
    if (earlier !== null && this.duration === Infinity) await store.leave(earlier);
    const askedAt = monotonic();
    this.worker = await store.join();
    this.isLost = false;
    if (earlier === null) this.confirmedAt = monotonic();
    this.confirm(askedAt, this.duration);
    this.parts.regained();
  }

  /** It does not reject. If the store cannot be told, the lease runs out. */
  async leave(): Promise<void> {
    const { worker } = this;
    this.end();
    this.worker = null;
    if (worker !== null) await this.parts.store.leave(worker).catch(() => undefined);
  }

  lose(): void {
    if (this.isLost) return;
    this.end();
    this.parts.lost();
  }

  /**
   * Handlers that block one after another keep timers from firing, so the end of each attempt is a chance to renew. No
   * answer can be read until they are all done, so that one renewal must last as long as the rest are likely to take.
   */
  attemptEnded(attemptsLeft: number): void {
    if (this.renewalDueAt === Infinity || this.renewal !== null) return;
    const overdue = monotonic() - this.renewalDueAt;
    if (overdue <= 0) return;
    this.attemptsEnded++;
    if (overdue < this.duration / RENEWALS_TO_A_LEASE) return;
    const timeForRest = (overdue / this.attemptsEnded) * attemptsLeft;
    void this.renew(Math.min(this.duration + 2 * timeForRest, MOST_LEASES * this.duration));
  }

  /** It does not reject. */
  renew(duration = this.duration): Promise<void> {
    if (this.isLost) return Promise.resolve();
    this.renewal ??= inBackground(() => this.sendRenewal(Math.ceil(duration)));
    return this.renewal;
  }

  private async sendRenewal(duration: number): Promise<void> {
    const { worker } = this;
    const isCurrent = (): boolean => worker === this.worker && !this.isLost;
    const askedAt = monotonic();
    // It may shorten a long lease, and land though its answer is lost.
    this.expiresAt = Math.min(this.expiresAt, askedAt + duration);
    try {
      const isListed = await this.parts.store.renew(worker ?? '', duration);
      if (!isCurrent()) return;
      const wasHeld = this.isHeld;
      if (isListed) this.confirm(askedAt, duration);
      else this.lose();
      if (isListed && !wasHeld) this.parts.regained();
    } catch (error) {
      if (!isCurrent()) return;
      this.parts.report(error);
      this.renewAt(monotonic() + RETRY_AFTER);
    } finally {
      this.renewal = null;
    }
  }

  private confirm(askedAt: number, duration: number): void {
    const now = monotonic();
    this.expiresAt = askedAt + duration;
    if (duration === Infinity) return;
    if (now - this.confirmedAt > this.duration / 2) this.stalledUntil = now;
    this.confirmedAt = now;
    this.renewAt(askedAt + this.duration / RENEWALS_TO_A_LEASE);
    this.watchFrom(askedAt + this.duration - this.waitForAnswer, () => this.lastChance());
  }

  private renewAt(time: number): void {
    realClock.clearTimeout(this.renewalTimer);
    this.renewalDueAt = time;
    this.attemptsEnded = 0;
    this.renewalTimer = realClock.setTimeout(() => void this.renew(), Math.max(time - monotonic(), 0));
  }

  private get waitForAnswer(): number {
    return Math.min(this.duration / 3, LONGEST_WAIT_FOR_ANSWER);
  }

  /** A worker that is cut off gives up as its lease runs out. One that was blocked first finds out whether it must. */
  private lastChance(): void {
    const { confirmedAt } = this;
    const deadline = Math.max(monotonic() + this.waitForAnswer, this.expiresAt);
    void this.renew();
    // An answer that has come is read before the lease is given up.
    this.watchFrom(deadline, () =>
      afterThisTurn(() => {
        if (this.isLost || this.confirmedAt !== confirmedAt) return;
        const wasBlockedAgain = monotonic() > deadline + this.waitForAnswer;
        if (wasBlockedAgain) this.lastChance();
        else this.lose();
      }),
    );
  }

  private watchFrom(time: number, look: () => void): void {
    realClock.clearTimeout(this.watchdog);
    this.watchdog = realClock.setTimeout(look, Math.max(time - monotonic(), 0));
  }

  private end(): void {
    this.isLost = true;
    this.renewalDueAt = Infinity;
    realClock.clearTimeout(this.renewalTimer);
    realClock.clearTimeout(this.watchdog);
  }
}
