import { Alarm, type AlarmOwner } from '../../time/alarm.js';
import type { Clock } from '../../time/clock.js';
import type { Change } from '../model/change.js';
import { queueOf } from '../model/job.js';
import { BATCH_SIZE, type QueueStatus, type Store } from '../store/store.js';
import { admit, type Places } from './admission.js';
import { Backlogs } from './backlogs.js';
import { inBackground } from './background.js';
import type { Pacer } from './pacer.js';

/** What one tick knows when it goes to claim. */
export interface Tick {
  /** The queues that have something due, and are not being passed over. */
  readonly statuses: readonly QueueStatus[];
  /** How many runs each of them may start. */
  readonly admitted: ReadonlyMap<string, number>;
  /** Whoever starts a run takes its place here. */
  readonly places: Places;
  readonly startedAt: number;
  /** How long a tick has lately taken. */
  readonly duration: number;
  wokenAt(queue: string, now: number): number;
  /** The queues that a claim has asked the store for, and whether it gave anything of each. */
  readonly foundWork: Map<string, boolean>;
}

/** Claims from the store, and gives the changes that are on record. Null if it had nothing to ask for. */
export type Claim = (tick: Tick) => Promise<readonly Change[]> | null;

export interface DispatcherParts {
  readonly store: Pick<Store, 'clock' | 'keepsProcessAlive'>;
  readonly pacer: Pacer;
  /** Whether the worker is fit to claim. Whoever makes it fit again calls `wake`. */
  prepare(): Promise<boolean>;
  peek(places: Places, workers: number): Promise<QueueStatus[]>;
  /** One claims jobs, and the other the lines of limits. */
  readonly claims: readonly Claim[];
  places(): Places;
  workerCount(): number;
  /** When the jobs that `peek` leaves out are to be looked at again. */
  skipsUntil(): number;
  /** Acts on a change of the claim's, and makes the attempt that it has started. */
  begin(change: Change): void;
  looked(statuses: readonly QueueStatus[], places: Places): void;
  retry(work: () => Promise<void>): Promise<void>;
  clockSetBack(step: number): void;
}

// A slow tick is remembered for several more, since the next may be slow too.
const DURATION_DECAY = 0.8;

/** One timer, set for the store's earliest wake time, and the loop that claims what is due. */
export class Dispatcher implements AlarmOwner {
  readonly settings: { readonly clock: Clock; unref: boolean };
  private readonly alarm: Alarm = new Alarm(this);
  private readonly backlogs = new Backlogs();
  private claims: readonly Claim[];
  private isStarted = false;
  private startedAt = 0;
  private alarmTime = Infinity;
  /** The earliest wake time that has been heard of since the last look at the store began. */
  private heardOf = Infinity;
  private isWanted = false;
  private loop: Promise<void> | null = null;
  private ticking: Promise<unknown> | null = null;
  private tickDuration = 0;

  constructor(private readonly parts: DispatcherParts) {
    this.settings = { clock: parts.store.clock, unref: false };
    this.claims = parts.claims;
  }

  /** Resolves when the loop has nothing more to claim for now. */
  get idle(): Promise<void> | null {
    return this.loop;
  }

  /** Whether anything was due at the last look. */
  get hasBacklog(): boolean {
    return this.isStarted && this.backlogs.hasAny;
  }

  /** A time that the clock is known to have reached. */
  get lastSeen(): number {
    return this.alarm.setNoEarlierThan;
  }

  /** Resolves when the runs of the claim that is now under way have been begun or given back. */
  async tickEnded(): Promise<void> {
    await this.ticking?.catch(() => undefined);
  }

  start(): void {
    this.isStarted = true;
    this.startedAt = this.now();
    this.backlogs.reset();
    this.wake();
  }

  stop(): void {
    this.isStarted = false;
    this.setAlarm(Infinity);
  }

  /** Has the store looked at again at this time, or at once. */
  wake(time = -Infinity): void {
    if (!this.isStarted) return;
    if (time <= this.now()) {
      this.isWanted = true;
      this.loop ??= inBackground(() => this.run());
      return;
    }
    this.heardOf = Math.min(this.heardOf, time);
    if (time < this.alarmTime || !this.alarm.isArmed) this.setAlarm(time);
  }

  /** A run has ended, which may be what due jobs are waiting for. */
  roomMade(): void {
    if (this.backlogs.hasAny) this.wake();
  }

  ring(): void {
    this.parts.pacer.rested();
    this.wake();
  }

  clockSetBack(step: number): void {
    this.parts.clockSetBack(step);
  }

  /** Moves the times that it remembers back with the clock, and looks at the store afresh. */
  shiftTimes(step: number): void {
    this.startedAt -= step;
    this.backlogs.clockSetBack(step);
    this.setAlarm(Infinity);
    this.wake();
  }

  private async run(): Promise<void> {
    while (this.isWanted && this.isStarted) {
      // The results in hand are sent first, so that a crash has few finished runs to make again.
      await this.parts.pacer.gather();
      this.isWanted = false;
      await this.parts.retry(async () => {
        const ticking = this.tick();
        this.ticking = ticking;
        if (await ticking) this.isWanted = true;
      });
    }
    this.loop = null;
  }

  /** Claims once, hands the runs over, and says whether more may be due. */
  private async tick(): Promise<boolean> {
    const { parts, backlogs } = this;
    backlogs.tickBegins(this.now());
    if (!(await parts.prepare())) return false;
    const began = this.now();
    this.heardOf = Infinity;
    const statuses = await parts.peek(parts.places(), parts.workerCount());
    if (!this.isStarted) return false;

    const places = parts.places();
    const demands = backlogs.update(statuses, parts.workerCount(), this.now());
    parts.looked(statuses, places);
    const tick: Tick = {
      statuses: statuses.filter((status) => demands.some(({ queue }) => queue === status.queue)),
      admitted: admit(demands, places, BATCH_SIZE),
      places,
      startedAt: this.startedAt,
      duration: this.tickDuration,
      wokenAt: (queue, now) => backlogs.wokenAt(queue, now),
      foundWork: new Map(),
    };
    let claimsMade = 0;
    for (const claim of this.claims) {
      const claiming = claim(tick);
      if (claiming === null) continue;
      claimsMade++;
      const changes = await claiming;
      // Jobs and lines take turns to go first, so that neither keeps the last free place from the other.
      if (changes.some(({ started }) => started))
        this.claims = [...this.claims.filter((each) => each !== claim), claim];
      await this.beginAll(changes);
    }
    backlogs.tickSucceeded();
    if (claimsMade === 0) {
      this.setAlarm(Math.min(backlogs.nextWake(places), parts.skipsUntil(), this.heardOf));
      return false;
    }

    for (const status of tick.statuses)
      if (tick.foundWork.get(status.queue) === false) backlogs.passOver(status, this.now());
    this.tickDuration = Math.max(this.now() - began, this.tickDuration * DURATION_DECAY);
    return true;
  }

  private async beginAll(changes: readonly Change[]): Promise<void> {
    for (const change of changes) {
      if (change.started) this.backlogs.served(queueOf(change.job));
      this.parts.begin(change);
      // Handlers may block, and the lease and the results need the event loop to turn.
      await this.parts.pacer.pause();
    }
  }

  private setAlarm(wakeAt: number): void {
    const time = this.isStarted ? wakeAt : Infinity;
    const unref = !this.parts.store.keepsProcessAlive;
    // An alarm that is left alone can still tell that the clock was set back.
    if (time === this.alarmTime && unref === this.settings.unref && this.alarm.isArmed) return;
    this.alarmTime = time;
    this.settings.unref = unref;
    if (time === Infinity) this.alarm.disarm();
    else inBackground(() => this.alarm.arm(time, this.now()));
  }

  private now(): number {
    return this.parts.store.clock.now();
  }
}
