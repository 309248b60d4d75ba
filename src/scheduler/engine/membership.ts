import { StoreLostError } from '../../errors/errors.js';
import { realClock, within } from '../../time/clock.js';
import { monotonic } from '../../time/server-clock.js';
import { SECOND } from '../../time/units.js';
import { rescue } from '../model/complete.js';
import { BATCH_SIZE, type Store } from '../store/store.js';
import type { Chores } from './background.js';
import type { Committer } from './committer.js';
import type { Lease } from './lease.js';

const LEAVE_WITHIN = SECOND;
const LONGEST_SWEEP_INTERVAL = 30 * SECOND;

export interface MembershipParts {
  readonly store: Pick<
    Store,
    'leaseDuration' | 'rosterInterval' | 'roster' | 'removeLapsed' | 'departedHolders' | 'watched'
  >;
  readonly lease: Lease;
  readonly edits: Pick<Committer, 'applyToUnlocked'>;
  readonly chores: Pick<Chores, 'want'>;
  /** Whether the scheduler is beginning runs. One that is stopping only keeps its lease. */
  isStarted(): boolean;
  workerLeft(): void;
  /** The server may have crashed or failed over. That can pass unseen, so this is also called now and then. */
  writesMayBeLost(isAfterOutage: boolean): void;
  report(error: unknown): void;
}

/** Keeps this process among the workers, and takes back the runs of those that have died. */
export class Membership {
  /** How many workers were alive at the last look. */
  workerCount = 1;
  private departures = 0;
  private sweptAt = 0;
  private hasLostContact = false;
  private isJoined = false;
  private timer: unknown;
  private looking: Promise<void> = Promise.resolve();

  constructor(private readonly parts: MembershipParts) {}

  async join(): Promise<void> {
    if (this.isJoined) return;
    if (this.parts.lease.isLost) await this.parts.lease.take();
    const { alive, hasLapsed, departures } = await this.parts.store.roster();
    if (hasLapsed) await this.parts.store.removeLapsed();
    this.workerCount = Math.max(alive.length, 1);
    this.departures = departures;
    this.sweptAt = monotonic();
    this.isJoined = true;
    this.lookLater();
  }

  /** Stops being a worker, in a way that others notice soon. It does not reject. */
  async leave(): Promise<void> {
    const { lease } = this.parts;
    this.isJoined = false;
    realClock.clearTimeout(this.timer);
    // A look that is under way may be taking a new lease.
    await within(LEAVE_WITHIN, this.looking);
    await within(LEAVE_WITHIN, lease.leave());
  }

  connectionLost(): void {
    this.hasLostContact = true;
  }

  /** Takes back what is held by workers that are no longer listed. */
  readonly rescueAll = async (): Promise<void> => {
    const { store, edits } = this.parts;
    for (const worker of await store.departedHolders()) {
      for (let first: string | undefined; ;) {
        const names = await store.watched({ kind: 'heldBy', worker }, BATCH_SIZE);
        await edits.applyToUnlocked(names, (change) => rescue(change, worker));
        // Jobs that are locked come back, and are left for the next sweep.
        if (names.length < BATCH_SIZE || names[0] === first) break;
        first = names[0];
      }
    }
  };

  private lookLater(): void {
    const { rosterInterval } = this.parts.store;
    if (!this.isJoined || rosterInterval === Infinity) return;
    this.timer = realClock.setTimeout(() => {
      this.looking = this.look()
        .catch((error: unknown) => this.lookFailed(error))
        .then(() => this.lookLater());
    }, rosterInterval);
  }

  private async look(): Promise<void> {
    const { store, lease, chores } = this.parts;
    if (lease.isLost) await lease.take();
    if (!this.isJoined) return lease.leave();
    const { worker } = lease;
    const { alive, hasLapsed, departures } = await store.roster();
    this.workerCount = Math.max(alive.length, 1);
    const isAlive = alive.includes(worker ?? '');
    if (!isAlive) await lease.renew();
    if (!this.parts.isStarted()) return;

    const removesLapsed = hasLapsed && isAlive && lease.isSteady;
    if (removesLapsed) await store.removeLapsed();
    // The sweep is for a claim that landed after its worker had been dealt with.
    const isSweepDue = monotonic() - this.sweptAt > Math.min(store.leaseDuration, LONGEST_SWEEP_INTERVAL);
    const hasAnyLeft = departures !== this.departures;
    if (removesLapsed || isSweepDue || hasAnyLeft) chores.want(this.rescueAll);
    if (hasAnyLeft) this.parts.workerLeft();
    if (isSweepDue || this.hasLostContact) this.parts.writesMayBeLost(this.hasLostContact);
    if (isSweepDue) this.sweptAt = monotonic();
    this.departures = departures;
    this.hasLostContact = false;
  }

  private lookFailed(error: unknown): void {
    if (!this.isJoined) return;
    this.hasLostContact = true;
    // Other processes know nothing of this one any more, and may run its jobs.
    if (error instanceof StoreLostError) this.parts.lease.lose();
    this.parts.report(error);
  }
}
