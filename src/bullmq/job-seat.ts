import type { Job } from 'bullmq';
import type { Host, Seat, Update } from '../scheduler/backend.js';
import type { Stored } from '../scheduler/records/progress.js';
import type { Spec } from '../scheduler/records/spec.js';
import { systemClock } from '../time/clock.js';
import { DAY } from '../time/units.js';
import { Fence } from './fence.js';
import type { Link } from './link.js';
import { idOf, progressIn, type Records, stampOf, type TurnData } from './records.js';

// A quick run need not read its spec twice: an edit that it misses brings another turn.
const SPEC_FRESH_FOR = 100;
const LONGEST_DELAY = DAY;

/** A turn, held by BullMQ's lock on the job. */
export class JobSeat implements Seat {
  readonly name: string;
  readonly canHandBack = true;
  readonly setBack = 0;
  readonly fence: Fence;
  queuedSince: number | null = null;
  isReleased = false;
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

  save({ spec, progress, entries, wakeAt, isLast }: Update): Promise<void> {
    const { records, fence } = this;
    const data = { progress: JSON.stringify(progress), wakeAt, seen: stampOf(spec) };
    return this.call(async () => {
      for (const [owner, entry, number] of entries) {
        await fence.pass();
        await records.append(owner, number, entry, this.host.historyLimit);
      }
      if (data.progress === this.data.progress && data.seen === this.data.seen) return;
      // On Redis one call can do both, and it checks the lock itself.
      if (isLast && this.link.address.server === 'Redis' && !this.isLost) return this.delay(wakeAt ?? Infinity, data);
      await fence.pass();
      await records.turns.getBackend().updateData({ id: idOf(this.name) } as never, data);
      this.data = data;
    });
  }

  /** Gives up the lock until this time. */
  async delay(until: number, data?: TurnData): Promise<void> {
    const { id = '', token } = this.job;
    const now = systemClock.now();
    const options = { skipAttempt: true, fieldsToUpdate: data && { data: JSON.stringify(data) } };
    await this.records.turns
      .getBackend()
      .moveToDelayed(id, now, Math.min(Math.max(until - now, 0), LONGEST_DELAY), token, options);
    this.isReleased = true;
  }

  call<Result>(act: () => Promise<Result>): Promise<Result> {
    return this.link.backlog.count(() => this.link.call(act));
  }
}
