import { RunInterruptedError } from '../../errors/errors.js';
import { messageOf, show } from '../../errors/show.js';
import { Emitter } from '../../runs/emitter.js';
import { type Clock, systemClock } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import type { Backend, Seat } from '../backend.js';
import { SCHEDULER_EVENT_NAMES, type SchedulerEvents } from '../events.js';
import type { JobRun } from '../handler.js';
import type { Change, Edit, EditResult } from '../records/edits.js';
import type { Spec } from '../records/spec.js';
import { Registry } from '../registry.js';
import type { Flight } from './flight.js';
import { Limiter } from './limiter.js';

const STORAGE_PATIENCE = 30 * SECOND;
const REPEAT_STORAGE_FAULT_AFTER = 10 * SECOND;

export interface Limits {
  readonly clock: Clock;
  readonly concurrency: number;
  readonly historyLimit: number;
  readonly retention: number;
}

export function uniqueId(): string {
  return process.getBuiltinModule('node:crypto').randomUUID();
}

/** What all of one scheduler's turns share: its code, its events, and the work in hand that `stop` waits for. */
export class Workshop {
  readonly registry = new Registry();
  readonly events = new Emitter<SchedulerEvents>(SCHEDULER_EVENT_NAMES);
  readonly limiter: Limiter;
  /** Changes with each start. */
  id = '';
  startedAt = 0;
  /** When it was last halted, in real time. */
  haltedAt = 0;
  /** Whether runs may begin. */
  isOpen = false;
  /** Whether a stop has run out of patience, so that nothing more is to be waited for. */
  isAbandoning = false;
  readonly flights = new Map<Seat, Flight>();
  /** For each turn that awaits an async policy, what makes it give up. */
  readonly enquiries = new Map<Seat, () => void>();
  readonly sideWork = new Set<Promise<void>>();
  private inHand = 0;
  private readonly drainWaiters: (() => void)[] = [];
  private readonly storageFaults = new Map<string, number>();

  constructor(
    readonly limits: Limits,
    private readonly backend: Backend,
  ) {
    this.limiter = new Limiter(limits.concurrency);
  }

  /** A stop with no timeout waits for runs for ever, but not for a store that stays broken. */
  get hasGivenUpOnStorage(): boolean {
    return this.isAbandoning || (!this.isOpen && systemClock.now() - this.haltedAt > STORAGE_PATIENCE);
  }

  now(): number {
    return this.limits.clock.now();
  }

  emit<Name extends keyof SchedulerEvents>(event: Name, ...args: SchedulerEvents[Name]): boolean {
    const isHeard = this.events.queue(event, ...args);
    this.events.deliver();
    return isHeard;
  }

  report(error: unknown, name: string | null, run: JobRun | null = null): void {
    if (this.emit('error', error, run, name)) return;
    console.error('tickwright: %s failed:', name === null ? 'the backend' : `job ${show(name)}`, error);
  }

  reportStorage(error: unknown): void {
    const now = systemClock.now();
    for (const [message, time] of this.storageFaults) {
      if (Math.abs(now - time) > REPEAT_STORAGE_FAULT_AFTER) this.storageFaults.delete(message);
    }
    if (this.storageFaults.has(messageOf(error))) return;
    this.storageFaults.set(messageOf(error), now);
    this.report(error, null);
  }

  editAll(edits: readonly Edit[], time = this.now()): Promise<EditResult[]> {
    return this.backend.edit({ id: uniqueId(), time, edits });
  }

  /** It leaves alone a job that has taken the name since. */
  async edit({ name, id }: Spec, change: Change): Promise<void> {
    await this.editAll([{ name, change, ifId: id }]);
  }

  /** Keeps hold of an attempt, so that it can be cancelled. */
  watch(seat: Seat, flight: Flight): void {
    this.flights.set(seat, flight);
    this.cancelIfUnwanted(seat);
  }

  cancelIfUnwanted(seat: Seat): void {
    const flight = this.flights.get(seat);
    if (flight === undefined || !(seat.isLost || this.isAbandoning)) return;
    const cause = seat.isLost
      ? 'its lock was lost, so another process may run it again'
      : 'the scheduler was stopped and could wait no longer';
    flight.cancel(new RunInterruptedError(`The run ${show(flight.view.id)} was aborted: ${cause}.`));
  }

  /** Has `stop` wait for code of the user's that no turn awaits. */
  track(work: Promise<void>): void {
    this.sideWork.add(work);
    void work.then(() => this.sideWork.delete(work));
  }

  /** Has `drained` wait for a turn. */
  async keepInHand<Result>(turn: Promise<Result>): Promise<Result> {
    this.inHand++;
    try {
      return await turn;
    } finally {
      if (--this.inHand === 0) for (const resolve of this.drainWaiters.splice(0)) resolve();
    }
  }

  async drained(): Promise<void> {
    if (this.inHand > 0) await new Promise<void>((resolve) => this.drainWaiters.push(resolve));
  }
}
