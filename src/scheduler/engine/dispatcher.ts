import { Alarm, type AlarmOwner } from '../../time/alarm.js';
import type { Clock } from '../../time/clock.js';
import { type Claim, startReserved } from '../model/advance.js';
import type { Change } from '../model/change.js';
import type { ClaimResult } from '../store/store.js';
import { Claimer } from './claimer.js';
import type { Engine } from './engine.js';

// For a job that is due but is locked by another process.
const LOOK_AGAIN_AFTER = 10;
// Two claims smaller than this cost more than they gain by overlapping.
const SMALLEST_HALF = 250;
// A new process begins with small claims. Its code is still slow, so its first runs start sooner. And V8 then sees
// that a run's objects are short-lived, where a large first batch would have it put them all in the old generation.
const FIRST_CLAIM = 100;

/** One timer, set for the store's earliest wake time, and the loop that claims the jobs that are due. */
export class Dispatcher implements AlarmOwner, Claim {
  readonly settings: { readonly clock: Clock; unref: boolean };
  startedAt = 0;
  fullSince: number | null = null;
  private readonly alarm: Alarm = new Alarm(this);
  private alarmTime = Infinity;
  /** The earliest wake time heard of since the last claim began. */
  private heardOf = Infinity;
  private isWanted = false;
  private loop: Promise<void> | null = null;
  /** While there is a backlog, a second loop may claim beside the first. */
  private secondLoop: Promise<void> | null = null;
  private hasBacklog = false;
  private readonly claims = new Set<Promise<unknown>>();
  /** The places under `concurrency` that the claims under way may take. */
  private claiming = 0;
  /** How many jobs this process has ever claimed. */
  private claimed = 0;
  private readonly claimSize: number;
  /** Whether a claim may take the place of a run that has ended while its result is still being written. */
  private readonly overlapsWrites: boolean;
  private readonly claimer: Claimer;
  /** Jobs with a run that has crashed twice. They are started one at a time. */
  private readonly reserved = new Set<string>();

  constructor(private readonly engine: Engine) {
    const { clock, batchSize, takesTwoBatches } = engine.store;
    const half = Math.max(Math.floor(engine.settings.concurrency / 2), SMALLEST_HALF);
    this.overlapsWrites = takesTwoBatches === true && engine.settings.concurrency >= 2 * SMALLEST_HALF;
    this.settings = { clock, unref: false };
    this.claimer = new Claimer(engine, this);
    this.claimSize = takesTwoBatches ? Math.min(half, batchSize) : batchSize;
  }

  /** Resolves when the loop has nothing more to claim for now. */
  get idle(): Promise<void> | null {
    return this.secondLoop?.then(() => this.idle ?? undefined) ?? this.loop;
  }

  /** Resolves when the claims that are now under way have ended. Their runs have then been begun or given back. */
  async claimsEnded(): Promise<void> {
    await Promise.allSettled(this.claims);
  }

  hasReserved(name: string): boolean {
    return this.reserved.has(name);
  }

  private get room(): number {
    const { worker } = this.engine;
    return worker.room + (this.overlapsWrites ? worker.roomToCome : 0) - this.claiming;
  }

  private get nextClaimSize(): number {
    return Math.min(this.claimSize, Math.max(FIRST_CLAIM, Math.floor(this.claimed / 2)));
  }

  start(): void {
    this.startedAt = this.engine.now();
    this.fullSince = null;
    this.reserved.clear();
    this.codeChanged();
  }

  /** Has the store looked at again at this time, or at once. */
  wake(time = -Infinity): void {
    if (!this.engine.isStarted) return;
    this.heardOf = Math.min(this.heardOf, time);
    if (time >= this.alarmTime && this.alarm.isArmed && time > -Infinity) return;
    if (time > this.engine.now()) this.setAlarm(time);
    else {
      this.isWanted = true;
      this.loop ??= this.run();
    }
  }

  /** A run has ended, which may be what jobs are waiting for. */
  roomMade(): void {
    if (this.fullSince !== null || this.reserved.size > 0) this.wake();
    if (this.secondLoop === null && this.mayClaimBeside()) this.secondLoop = this.claimBeside();
  }

  codeChanged(): void {
    this.claimer.codeChanged();
    this.engine.codeWatch.changed();
    this.wake();
  }

  /** A job that this process could not run may have become one that it can. */
  edited(name: string): void {
    if (this.claimer.skips(name)) this.codeChanged();
  }

  /** The clock is known to have been at least this far on, when the alarm was last set. */
  get lastSeen(): number {
    return this.alarm.setNoEarlierThan;
  }

  ring(): void {
    this.engine.pacer.rested();
    this.wake();
  }

  clockSetBack(step: number): void {
    this.engine.clockWatch.sawSetBack(step);
    this.wake();
  }

  shiftTimes(step: number): void {
    this.startedAt -= step;
    if (this.fullSince !== null) this.fullSince -= step;
  }

  setAlarm(time: number, unref = this.settings.unref): void {
    // An alarm that is left alone can still tell that the clock was set back.
    if (time === this.alarmTime && unref === this.settings.unref && this.alarm.isArmed) return;
    this.alarmTime = time;
    this.settings.unref = unref;
    if (time === Infinity) this.alarm.disarm();
    else this.alarm.arm(time, this.engine.now());
  }

  private async run(): Promise<void> {
    const { engine } = this;
    while (this.isWanted && engine.isStarted) {
      await (this.hasBacklog ? engine.pacer.gather() : engine.pacer.pause());
      this.isWanted = false;
      await engine.retry.whileStarted(() => this.dispatch());
    }
    this.loop = null;
  }

  private async dispatch(): Promise<void> {
    const { engine } = this;
    await engine.clockWatch.check();
    if (this.reserved.size > 0) await this.startReserved();
    const { room } = this;
    if (!engine.isStarted) return;
    if (room === 0) {
      this.fullSince ??= engine.now();
      return;
    }
    const limit = Math.min(room, this.nextClaimSize);
    const askedAt = engine.now();
    this.heardOf = Infinity;
    const changes: (Change | undefined)[] = [];
    const { nextWake, unref = false, lost = [] } = await this.claimAndBegin(limit, changes);

    const now = engine.now();
    // Jobs that a claim has lost may still be waiting, so only the next claim can tell that nothing is.
    if (changes.length === limit) this.fullSince ??= askedAt;
    else if (lost.length === 0) this.fullSince = null;
    const wakeAt = Math.min(nextWake ?? Infinity, this.heardOf, this.claimer.skipsUntil);
    if (changes.length === limit || lost.length > 0 || (wakeAt <= now && changes.length > 0)) this.isWanted = true;
    else if (engine.isStarted as boolean)
      this.setAlarm(wakeAt > now || engine.store.isLocal ? wakeAt : now + LOOK_AGAIN_AFTER, unref);
  }

  private mayClaimBeside(): boolean {
    const { store, isStarted } = this.engine;
    if (!store.takesTwoBatches || !isStarted || !this.hasBacklog || this.nextClaimSize < this.claimSize) return false;
    return this.claiming > 0 && this.room >= this.claimSize && this.reserved.size === 0;
  }

  /** It takes only whole batches, and only while the first loop is claiming. The timer is left to that one. */
  private async claimBeside(): Promise<void> {
    try {
      do await this.claimAndBegin(this.claimSize, []);
      while (this.mayClaimBeside());
    } catch (error) {
      this.engine.reporter.storageFault(error);
    }
    this.secondLoop = null;
    this.wake();
  }

  private async claimAndBegin(limit: number, changes: (Change | undefined)[]): Promise<ClaimResult> {
    this.claiming += limit;
    const claim = this.claimer.claim(limit, changes);
    this.claims.add(claim);
    try {
      const result = await claim;
      this.claimed += changes.length;
      this.hasBacklog = changes.length === limit;
      for (const change of changes) if (change) this.begin(change);
      return result;
    } finally {
      this.claiming -= limit;
      this.claims.delete(claim);
    }
  }

  private begin(change: Change): void {
    this.engine.committed(change);
    if (change.started) this.engine.worker.start(change);
    else if (change.hasReserved) {
      this.reserved.add(change.job.name);
      this.isWanted = true;
    }
    if (change.wakeAt !== null) this.heardOf = Math.min(this.heardOf, change.wakeAt);
  }

  private async startReserved(): Promise<void> {
    const { worker, results } = this.engine;
    for (const name of this.reserved) {
      if (worker.isRunningAlone || this.room === 0 || !this.engine.isStarted) return;
      const change = await results.apply(name, (change) => (startReserved(change), change));
      if (change.started) worker.start(change);
      else this.reserved.delete(name);
    }
  }
}
