// One look at one limit: which of its lines to read, and what to write when they have been read. It does no I/O.
import { totalOf } from '../../time/maps.js';
import { MINUTE, SECOND } from '../../time/units.js';
import { startAfterWait } from '../model/advance.js';
import { Change, type Process } from '../model/change.js';
import { type Job, newToken, type OpenRun, queueOf, tenantOf } from '../model/job.js';
import { leaveLine, runInLine } from '../model/line.js';
import {
  type LimitState,
  mostStarts,
  rateSpentAt,
  readLimitState,
  type Stop,
  takeTurns,
  type Timing,
  type Waiter,
} from '../model/turns.js';
import type { LimitWrite, LineWake, LineWrite } from '../store/commit.js';
import type { LimitRecord, LineQuery, LineRecord } from '../store/limit-store.js';
import type { Places } from './admission.js';

/** A line that has been due for this long has no worker with its code and with room, so it loses its turn. */
const UNATTENDED_AFTER = SECOND;
/** A place that comes free wakes the line. This is for a wake that a server has lost. */
const LONGEST_REST = MINUTE;
/** How long a run that has been sent out of the line has, to be put back by a worker with its code. */
const TIME_TO_RETURN = 250;
/** A job that another transaction has locked keeps its turn, and those behind it go ahead for this long. */
export const LOCKED_FOR = 250;
/** A look that finds the clock this far behind an earlier look takes it that the clock was set back. */
const FURTHEST_AHEAD = 5 * SECOND;

/** What every pass of one tick shares. */
export interface PassContext {
  readonly process: Process;
  readonly places: Places;
  /** The queues that this process has code for. */
  readonly queues: ReadonlySet<string>;
  readonly startedAt: number;
  /** How long before a run's time under a rate its line must be looked at. */
  readonly lookAhead: number;
  readonly hasOtherWorkers: boolean;
  readonly isSkipping: boolean;
}

export interface PassResult {
  readonly changes: readonly Change[];
  readonly limit: LimitWrite | null;
  readonly lines: readonly LineWrite[];
  readonly wake: LineWake | null;
}

interface JobInLine extends Waiter {
  readonly job: Job;
}

/** It is refused if the limit has been written since, as it is when a later turn has been given. */
function undoing({ key, version }: LimitWrite, before: LimitState): LimitWrite {
  return { key, oldVersion: version, version: newToken(), state: JSON.stringify(before) };
}

export class LimitPass {
  readonly queries: readonly LineQuery[];
  private readonly state: LimitState;
  private readonly running: number;

  /** @param share - The most runs that it is worth reading for. */
  constructor(
    private readonly limit: LimitRecord,
    share: number,
    timing: Timing,
    private readonly context: PassContext,
  ) {
    const state = readLimitState(limit.state);
    const isSetBack = (state.lastStartAt ?? 0) > timing.latest + FURTHEST_AHEAD;
    this.state = isSetBack ? { ...state, lastStartAt: timing.earliest } : state;
    this.running = totalOf(limit.running);
    // The first run is always read, since its caps may not be those that were last seen.
    const worthReading = this.state.isSendingOut ? share : mostStarts(this.state, this.running, timing);
    const count = Math.max(Math.min(share, worthReading), 1);
    const perTenant = this.state.caps?.perTenant ?? Infinity;
    const query = {
      key: limit.key,
      afterTenant: this.state.lastTenant,
      exceptTenants: [...limit.running].filter(([, running]) => running >= perTenant).map(([tenant]) => tenant),
      count,
      perTenant: Math.min(perTenant, count),
    };
    const lines = limit.lines.filter((line) => this.hasTurns(line, timing.now));
    this.queries = lines.map(({ queue }) => ({ ...query, queue }));
  }

  /** Leaves the limit to the next tick. */
  postpone(now: number): PassResult {
    return { changes: [], limit: null, lines: this.lineWrites(() => now), wake: null };
  }

  /** @param fronts - The answer to each of the queries. */
  finish(fronts: readonly (readonly Job[])[], timing: Timing): PassResult {
    const { limit, context } = this;
    const { now } = timing;
    const { waiters, sentOut } = this.sift(fronts.flat(), now);
    if (sentOut.length > 0) return this.sendOut(sentOut, now);
    if (limit.pausedUntil > now) return this.waitOutPause(now);
    if (this.queries.length === 0) return this.postpone(now);

    const takePlace = ({ queue }: Waiter): boolean => {
      if (context.places.free(queue) === 0) return false;
      context.places.take(queue);
      return true;
    };
    const { starts, state, stop } = takeTurns(
      { ...this.state, isSendingOut: undefined },
      limit.running,
      waiters,
      timing,
      takePlace,
    );
    const started = starts.map(({ waiter, window }) => {
      const change = this.changeOf(waiter.job, now);
      change.startWindow = window;
      startAfterWait(change, runInLine(change.job) as OpenRun, context.startedAt, this.state.heldBy);
      return change;
    });

    const freeAt = rateSpentAt(state);
    const isAtRest = this.running + starts.length === 0 && freeAt <= now;
    const wakeOf = ({ queue }: LineRecord): number | null => {
      const front = fronts[this.queries.findIndex((query) => query.queue === queue)];
      if (front === undefined) return now;
      if (front.length === 0 && context.isSkipping) return now + LOCKED_FOR;
      if (front.length > 0) return this.wakeAfter(stop, now);
      // An empty line is kept until the limit is at rest, so that a last look deletes the limit's record.
      if (isAtRest) return null;
      return this.running + starts.length > 0 ? now + LONGEST_REST : freeAt;
    };
    const isUnused = isAtRest && waiters.length === 0;
    const limitWrite = this.limitWrite(isUnused ? null : state, started.length > 0);
    const lastStart = starts.at(-1);
    const lastChange = started.at(-1);
    if (limitWrite && lastChange && lastStart?.window)
      lastChange.undoesTurn = undoing(limitWrite, lastStart.stateBefore);
    return {
      changes: started,
      limit: limitWrite,
      lines: this.lineWrites(wakeOf),
      wake: stop.reason === 'othersTurn' ? this.wakeFor(stop.waiter, now) : null,
    };
  }

  /** Whether the line's runs have their turns in this pass, be they for this worker or for another. */
  private hasTurns({ queue, wakeAt }: LineRecord, now: number): boolean {
    const { queues, places, hasOtherWorkers } = this.context;
    if (queues.has(queue)) return places.free(queue) > 0;
    return hasOtherWorkers && now - wakeAt < UNATTENDED_AFTER;
  }

  /** A job that this process cannot run, or whose limit is now another, is sent out of the line to be claimed afresh. */
  private sift(jobs: readonly Job[], now: number): { waiters: JobInLine[]; sentOut: Change[] } {
    const { process, queues } = this.context;
    const waiters: JobInLine[] = [];
    const sentOut: Change[] = [];
    for (const job of jobs) {
      const queue = queueOf(job);
      const waiter = { job, queue, tenant: tenantOf(job), queuedAt: runInLine(job)?.queuedAt ?? now, caps: null };
      const { limit } = process.rulesOf(job);
      if (!queues.has(queue)) waiters.push(waiter);
      else if (limit?.key === this.limit.key && process.canRun(job)) {
        const { concurrency, perTenant, rate } = limit;
        waiters.push({ ...waiter, caps: { concurrency, perTenant, rate } });
      } else {
        const change = this.changeOf(job, now);
        leaveLine(change.job);
        sentOut.push(change);
      }
    }
    return { waiters, sentOut };
  }

  private changeOf(job: Job, now: number): Change {
    const change = new Change(job.name, job, now, this.context.process);
    change.isDirty = true;
    return change;
  }

  private sendOut(changes: Change[], now: number): PassResult {
    const { process, hasOtherWorkers } = this.context;
    // A run whose code is in another worker may be next, so it is given time to come back before its place is taken.
    const waitsForReturn = hasOtherWorkers && changes.some(({ job }) => !process.canRun(job));
    const limit = this.limitWrite({ ...this.state, isSendingOut: true }, false);
    return { changes, limit, lines: this.lineWrites(() => (waitsForReturn ? now + TIME_TO_RETURN : now)), wake: null };
  }

  private waitOutPause(now: number): PassResult {
    // A pause must not last longer for the clock having been set back. If it is still needed, a handler will say so.
    if (now < (this.state.pauseSeenAt ?? now) - FURTHEST_AHEAD)
      return { ...this.postpone(now), limit: this.limitWrite(null, false) };
    const limit = this.limitWrite({ ...this.state, heldBy: 'rate', pauseSeenAt: now, isSendingOut: undefined }, false);
    return { changes: [], limit, lines: this.lineWrites(() => Math.max(this.limit.pausedUntil, now)), wake: null };
  }

  private wakeAfter(stop: Stop<JobInLine>, now: number): number {
    switch (stop.reason) {
      case 'full':
        return now + (this.context.isSkipping ? LOCKED_FOR : LONGEST_REST);
      case 'rate':
        return stop.until - this.context.lookAhead;
      case 'othersTurn':
        return Math.min(this.lineOf(stop.waiter).wakeAt, now) + UNATTENDED_AFTER;
      default:
        return now;
    }
  }

  private wakeFor(waiter: Waiter, now: number): LineWake | null {
    return this.lineOf(waiter).wakeAt > now ? { key: this.limit.key, queue: waiter.queue } : null;
  }

  private lineOf(waiter: Waiter): LineRecord {
    return this.limit.lines.find(({ queue }) => queue === waiter.queue) as LineRecord;
  }

  /** Starting a run always takes a new version, so that two passes cannot both give away the last place. */
  private limitWrite(state: LimitState | null, hasStarted: boolean): LimitWrite | null {
    const { key, version: oldVersion } = this.limit;
    const text = state && JSON.stringify(state);
    const isUnchanged = state === null ? oldVersion === 0 : text === this.limit.state;
    return isUnchanged && !hasStarted ? null : { key, oldVersion, version: newToken(), state: text };
  }

  private lineWrites(wakeOf: (line: LineRecord) => number | null): LineWrite[] {
    return this.limit.lines
      .filter(({ isClaimed }) => isClaimed)
      .map((line) => {
        const wakeAt = wakeOf(line);
        const { queue, version } = line;
        return { key: this.limit.key, queue, version, wakeAt: wakeAt === null ? null : Math.ceil(wakeAt) };
      });
  }
}
