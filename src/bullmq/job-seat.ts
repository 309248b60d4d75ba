import type { Job } from 'bullmq';
import type { Host, Seat, Update } from '../scheduler/backend.js';
import type { Stored } from '../scheduler/records/progress.js';
import type { Spec } from '../scheduler/records/spec.js';
import { sleep, systemClock } from '../time/clock.js';
import { DAY, SECOND } from '../time/units.js';
import { Fence } from './fence.js';
import type { Link } from './link.js';
import { progressIn, type Records, stampOf, type TurnData } from './records.js';

// A quick run need not read its spec twice: an edit that it misses brings another turn.
const SPEC_FRESH_FOR = 100;
const LONGEST_DELAY = DAY;
const RESEND_AFTER = 250;
const RESEND_FOR = 5 * SECOND;

/** A turn, held by BullMQ's lock on the job. */
export class JobSeat implements Seat {
  readonly name: string;
  readonly canHandBack = true;
  readonly setBack = 0;
  readonly fence: Fence;
  queuedSince: number | null = null;
  isReleased = false;
  isHalted = false;
  spec: Spec | null = null;
  private readAt = -Infinity;
  private data: TurnData;

  constructor(
    private readonly job: Job<TurnData>,
    private readonly link: Link,
    private readonly records: Records,
    private readonly host: Host,
    lockDuration: number,
  ) {
    this.name = job.name;
    this.data = job.data;
    this.fence = new Fence(link, records.turns, job, lockDuration, () => host.interrupt(this));
  }

  get isLost(): boolean {
    this.fence.checkAge();
    return this.fence.isLost;
  }

  async load(): Promise<Stored | null> {
    const spec = await this.specOf(this.name);
    return spec && { spec, progress: progressIn(this.data) };
  }

  async specOf(name: string): Promise<Spec | null> {
    const now = systemClock.now();
    if (name === this.name && now - this.readAt < SPEC_FRESH_FOR) return this.spec;
    const spec = (await this.call(() => this.records.record(name)))?.spec ?? null;
    if (name === this.name) [this.spec, this.readAt] = [spec, now];
    return spec;
  }

  /** Whether the job has been edited since the last save. */
  async isOutOfDate(): Promise<boolean> {
    const spec = await this.specOf(this.name);
    return spec === null || stampOf(spec) !== this.data.seen;
  }

  async save({ spec, progress, entries, wakeAt }: Update): Promise<void> {
    const saves = (this.data.saves ?? 0) + 1;
    const data = { saves, progress: JSON.stringify(progress), wakeAt, seen: stampOf(spec) };
    if (entries.length === 0 && data.progress === this.data.progress && data.seen === this.data.seen) return;
    await this.send(() => this.records.saveTurn(this.fence, data, entries, this.host.historyLimit));
    this.data = data;
  }

  /** Gives up the lock until this time. */
  async delay(until: number): Promise<void> {
    const { id = '', token } = this.job;
    const now = systemClock.now();
    const delay = Math.min(Math.max(Math.ceil(until - now), 0), LONGEST_DELAY);
    await this.records.turns.getBackend().moveToDelayed(id, now, delay, token, { skipAttempt: true });
    this.isReleased = true;
  }

  call<Result>(act: () => Promise<Result>): Promise<Result> {
    return this.link.backlog.count(() => this.link.call(act));
  }

  /** A save that got no answer may have landed. Left at that, a run that it opened would be taken for a crashed one. */
  private async send(save: () => Promise<void>): Promise<void> {
    for (let deadline: number | undefined; ;) {
      try {
        await this.call(save);
        return;
      } catch (error) {
        deadline ??= systemClock.now() + RESEND_FOR;
        if (this.isLost || this.isHalted || systemClock.now() > deadline) throw error;
        this.host.reportStorage(error);
        await sleep(RESEND_AFTER);
      }
    }
  }
}
