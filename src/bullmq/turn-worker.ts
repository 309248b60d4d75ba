// Each job or group is one permanent BullMQ job, which takes a turn and is then delayed until the next.
import type { Job, Worker } from 'bullmq';
import { RunInterruptedError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { Host, Wake } from '../scheduler/backend.js';
import { sleep, systemClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { JobSeat } from './job-seat.js';
import type { Link, LockTimings } from './link.js';
import { idOf, type Records, stampOf, type TurnData } from './records.js';

const FETCH_AHEAD = 32;
const MOST_AHEAD = 128;
const RETRY_AFTER = 500;
const OFFERS_IN_A_ROW = 4;
const STEP_ASIDE = 20;
const ROTATED_AT_ONCE = 200;
const BETWEEN_JOBS = 250;

/** How often, and since when, this worker has declined one turn of a job. */
interface Refusals {
  readonly turn: string;
  readonly since: number;
  count: number;
}

export class TurnWorker {
  readonly worker: Worker<TurnData>;
  /** Jobs that this process has declined for want of code. */
  readonly handedBack = new Map<string, Refusals>();
  private readonly seats = new Map<string, JobSeat>();
  private watchdog: unknown = null;
  private moved: Error | null = null;
  private isHalted = false;
  private drainedAt = systemClock.now();
  private isDrained = false;
  /** How many jobs BullMQ may hold or be fetching, if the limit allows. */
  private room = FETCH_AHEAD;
  /** Turns that are waiting for an async policy, and so take no place under the limit. */
  private asking = 0;
  /** The latest stretch in which this worker was at its limit. */
  private full = { from: 0, until: 0 };

  constructor(
    private readonly link: Link,
    private readonly records: Records,
    private readonly host: Host,
    private readonly timings: LockTimings,
  ) {
    this.worker = link.worker<TurnData>('jobs', Math.min(host.concurrency, FETCH_AHEAD), timings, (job) =>
      this.process(job),
    );
    this.worker.on('drained', () => {
      [this.isDrained, this.drainedAt, this.room] = [true, systemClock.now(), 0];
      this.fitConcurrency();
    });
    this.worker.on('active', () => (this.isDrained = false));
    this.worker.on('locksRenewed', ({ jobIds }) => jobIds.forEach((id) => this.seats.get(id)?.fence.renewed()));
    // The failure may be about an earlier turn of the same job, so the lock that is held now is asked after.
    this.worker.on('lockRenewalFailed', (ids) =>
      ids.forEach(
        (id) =>
          void this.seats
            .get(id)
            ?.fence.confirm()
            .catch(() => undefined),
      ),
    );
  }

  /** BullMQ goes on renewing the locks of the turns under way. */
  halt(): void {
    this.isHalted = true;
    for (const seat of this.seats.values()) seat.isHalted = true;
    this.worker.close().catch(() => undefined);
  }

  /**
   * On PostgreSQL, due jobs are taken in the order they were first added, so a worker that cannot keep up would never
   * reach the last. Called now and then, this brings those to the front.
   */
  async rotateIfBehind(): Promise<void> {
    if (this.link.address.server !== 'PostgreSQL' || this.isDrained || systemClock.now() - this.drainedAt < SECOND)
      return;
    const { turns } = this.records;
    const last = await turns.getRanges(['waiting'], 0, ROTATED_AT_ONCE - 1);
    // They go in reverse, so the one that was last ends up first. Any of them may have been removed since.
    await Promise.allSettled(last.reverse().map((id) => turns.getBackend().changePriority(id, 0, true)));
  }

  /**
   * BullMQ fills any new room one job at a time, and starts none until it has. So it is given room for only a few
   * more, and keeps what it has while jobs are due.
   */
  private fitConcurrency(): void {
    const { size } = this.seats;
    this.room = Math.min(Math.max(this.room, size + FETCH_AHEAD), size + MOST_AHEAD);
    this.worker.concurrency = Math.min(this.host.concurrency + this.asking, this.room);
    const now = systemClock.now();
    if (size - this.asking < this.host.concurrency) this.full.until = Math.min(this.full.until, now);
    else this.full = { from: now - this.full.until > BETWEEN_JOBS ? now : this.full.from, until: Infinity };
  }

  /** Nothing tells an active job of an edit, so one that may wait for ever is checked on. */
  private attendToAsking(): void {
    const asking = [...this.seats.values()].filter((seat) => this.host.isAsking(seat));
    for (const seat of asking)
      seat.isOutOfDate().then(
        (isEdited) => isEdited && this.host.interrupt(seat),
        () => undefined,
      );
    const hasMoreRoom = asking.length > this.asking;
    this.asking = asking.length;
    this.fitConcurrency();
    // A worker that was full does not look at its concurrency again until it is roused.
    if (hasMoreRoom && !this.isHalted) void this.worker.pause(true).then(() => this.worker.resume());
  }

  private watch(): void {
    for (const { fence } of this.seats.values()) fence.checkAge();
    this.attendToAsking();
    this.watchdog =
      this.seats.size === 0
        ? null
        : systemClock.setTimeout(() => this.watch(), Math.min(this.timings.lockDuration / 4, SECOND));
    (this.watchdog as NodeJS.Timeout | null)?.unref();
  }

  private async process(job: Job<TurnData>): Promise<void> {
    const id = idOf(job.name);
    const seat = new JobSeat(job, this.link, this.records, this.host, this.timings.lockDuration);
    const wakeAt = job.data.seen === undefined ? job.timestamp : job.data.wakeAt;
    // A wait for room is not lateness.
    if (typeof wakeAt === 'number' && wakeAt >= this.full.from && systemClock.now() - this.full.until < BETWEEN_JOBS)
      seat.queuedSince = wakeAt;
    const earlier = this.seats.get(id);
    if (earlier && !earlier.isReleased) earlier.fence.lose();
    this.seats.set(id, seat);
    this.fitConcurrency();
    if (this.watchdog === null) this.watch();
    try {
      const wake = await this.takeTurn(seat);
      if (wake !== 'unhandled') this.handedBack.delete(job.name);
      if (wake === 'gone') return;
      await this.release(job, seat, wake);
    } finally {
      if (this.seats.get(id) === seat) this.seats.delete(id);
      this.fitConcurrency();
    }
    // This tells BullMQ that the job has been moved. If that failed, it is recovered as stalled.
    throw (this.moved ??= new this.link.bull.DelayedError());
  }

  private async takeTurn(seat: JobSeat): Promise<Wake> {
    try {
      return this.isHalted ? 'again' : await this.host.takeTurn(seat);
    } catch (error) {
      const loss = `The lock on job ${show(seat.name)} was lost. Nothing more is recorded here, and another worker may run its slot again.`;
      if (seat.isLost) this.host.report(new RunInterruptedError(loss), seat.name);
      else this.host.reportStorage(error);
      return systemClock.now() + RETRY_AFTER;
    }
  }

  private async release(job: Job<TurnData>, seat: JobSeat, wake: Exclude<Wake, 'gone'>): Promise<void> {
    while (!seat.isLost) {
      try {
        await seat.call(() =>
          wake === 'unhandled' ? this.handBack(job, seat) : seat.delay(wake === 'again' ? 0 : (wake ?? Infinity)),
        );
        return;
      } catch (error) {
        this.host.reportStorage(error);
        if (this.isHalted) return;
        await sleep(RETRY_AFTER);
        await seat.fence.confirm().catch(() => undefined);
      }
    }
  }

  /** Nothing of the job is touched, so its slot is still there for a worker that has the code. */
  private async handBack(job: Job<TurnData>, seat: JobSeat): Promise<void> {
    const { spec } = seat;
    const now = systemClock.now();
    const { wakeAt = 0, seen, saves = 0 } = job.data;
    const dueAt = spec && seen !== stampOf(spec) ? Math.min(spec.changedAt, now) : (wakeAt ?? Infinity);
    // Only a turn that nobody takes backs off. One that is merely late, or looks so on this clock, starts afresh.
    const earlier = this.handedBack.get(job.name);
    const turn = `${saves} ${spec && stampOf(spec)}`;
    const refusals = earlier?.turn === turn && earlier.count > 0 ? earlier : { turn, since: now, count: 0 };
    this.handedBack.set(job.name, refusals);
    if (dueAt > now) return seat.delay(dueAt);
    if (++refusals.count % OFFERS_IN_A_ROW === 0)
      return seat.delay(now + Math.min(100 + (now - refusals.since) / 4, 30 * SECOND));
    // A delay alone would always end first for the worker whose clock is ahead, which may be this one.
    await this.records.turns.getBackend().moveJobFromActiveToWait(job.id ?? '', job.token);
    await sleep(STEP_ASIDE);
  }
}
