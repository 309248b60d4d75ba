import { soon, systemClock } from '../time/clock.js';
import type { Backend, Eventually, Host, Seat, Wake } from './backend.js';
import { countDown } from '../time/alarm.js';
import { takeTurn } from './engine/turn.js';
import { type Limits, uniqueId, Workshop } from './engine/workshop.js';
import type { Edit } from './records/edits.js';
import type { Registration } from './registry.js';

const RETRY_DECLARING_AFTER = 500;

/** A scheduler's dealings with its backend: opening it, declaring jobs to it, starting and stopping. */
export class Coordinator {
  readonly workshop: Workshop;
  private undeclared = new Set<Registration>();
  private readonly withdrawn = new Set<string>();
  private opening: Promise<void> | null = null;
  private declaring: Promise<void> = Promise.resolve();
  private retryTimer: unknown = null;
  /** Starts and stops happen one at a time. */
  private transition: Promise<unknown> = Promise.resolve();
  private isStarted = false;
  /** How many times `stop` has been called. */
  stops = 0;
  private readonly abandoned = new Set<string>();
  private giveUpWaiting: (() => void) | null = null;

  constructor(
    readonly backend: Backend,
    limits: Limits,
  ) {
    const workshop = (this.workshop = new Workshop(limits, backend));
    const host: Host = {
      ...limits,
      takeTurn: (seat) => this.takeTurn(seat),
      interrupt(seat) {
        workshop.enquiries.get(seat)?.();
        workshop.cancelIfUnwanted(seat);
      },
      isAsking: (seat) => workshop.enquiries.has(seat),
      hasHandler: (name, handler) => workshop.registry.has(name, handler),
      isUnref: (name) => workshop.registry.jobs.get(name)?.unref ?? false,
      report: (error, name) => workshop.report(error, name),
      reportStorage: (error) => workshop.reportStorage(error),
      redeclare: () => workshop.registry.jobs.forEach((registration) => this.declare(registration)),
    };
    backend.bind(host);
  }

  /** Before `start`, a declaration waits for the first call that needs storage, so that a timer counts from then. */
  declare(registration: Registration): void {
    this.storeSoon();
    this.undeclared.add(registration);
  }

  /** Removes a job, before any that is declared under its name after this. */
  withdraw(name: string): void {
    this.storeSoon();
    this.withdrawn.add(name);
  }

  /** Opens the backend if need be, and waits until every job added so far is stored. */
  async flush(): Promise<void> {
    await this.open();
    await (this.declaring = this.declaring.catch(() => undefined).then(() => this.store()));
  }

  start(prepare: () => Promise<unknown>): Promise<void> {
    const { workshop, stops } = this;
    return this.inOrder(async () => {
      if (this.isStarted) return;
      try {
        await prepare();
        await this.open();
        await this.declareInBackground();
        if (stops !== this.stops) return;
        Object.assign(workshop, { id: uniqueId(), startedAt: workshop.now(), isOpen: true, isAbandoning: false });
        this.isStarted = true;
        workshop.emit('start');
        if (workshop.isOpen) await this.backend.start();
      } catch (error) {
        this.halt();
        await this.close();
        throw error;
      }
    });
  }

  /** The names of the jobs whose runs were aborted. */
  async stop(timeout: number | null): Promise<string[]> {
    const { workshop } = this;
    this.stops++;
    this.halt();
    const deadline =
      timeout === null || timeout === 0
        ? null
        : countDown({ clock: workshop.limits.clock, unref: false }, timeout, () => this.abandon());
    if (timeout === 0) this.abandon();
    try {
      return await this.inOrder(async () => {
        this.halt();
        await workshop.drained();
        const givenUp = new Promise<void>((resolve) => (this.giveUpWaiting = resolve));
        if (!workshop.isAbandoning) await Promise.race([Promise.all(workshop.sideWork), givenUp]);
        if (this.hasUnstored && this.opening !== null)
          await this.flush().catch((error: unknown) => workshop.reportStorage(error));
        const { isStarted } = this;
        await this.close();
        if (isStarted) workshop.emit('stop');
        const aborted = [...this.abandoned];
        this.abandoned.clear();
        return aborted;
      });
    } finally {
      deadline?.disarm();
    }
  }

  private get hasUnstored(): boolean {
    return this.undeclared.size + this.withdrawn.size > 0;
  }

  private storeSoon(): void {
    if (!this.hasUnstored && this.opening !== null) soon(() => void this.declareInBackground());
  }

  private takeTurn(seat: Seat): Eventually<Wake> {
    const wake = takeTurn(this.workshop, seat);
    return wake instanceof Promise ? this.workshop.keepInHand(wake) : wake;
  }

  private inOrder<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = this.transition.then(step);
    this.transition = result.catch(() => undefined);
    return result;
  }

  private open(): Promise<void> {
    return (this.opening ??= (async () => this.backend.open())().catch((error: unknown) => {
      this.opening = null;
      throw error;
    }));
  }

  private async close(): Promise<void> {
    const { opening } = this;
    this.isStarted = false;
    await opening?.catch(() => undefined);
    await this.declaring.catch(() => undefined);
    this.opening = null;
    systemClock.clearTimeout(this.retryTimer);
    await this.backend.close();
  }

  private halt(): void {
    this.workshop.isOpen = false;
    this.workshop.haltedAt = systemClock.now();
    this.backend.halt();
    for (const overtake of this.workshop.enquiries.values()) overtake();
  }

  private abandon(): void {
    const { workshop } = this;
    workshop.isAbandoning = true;
    this.giveUpWaiting?.();
    for (const [seat, flight] of workshop.flights) {
      this.abandoned.add(flight.view.name);
      workshop.cancelIfUnwanted(seat);
    }
  }

  /** Storage that is failing is reported, and tried again until it recovers. */
  private async declareInBackground(): Promise<void> {
    if (this.opening === null) return;
    try {
      await this.flush();
    } catch (error) {
      this.workshop.reportStorage(error);
      systemClock.clearTimeout(this.retryTimer);
      this.retryTimer = systemClock.setTimeout(() => void this.declareInBackground(), RETRY_DECLARING_AFTER);
    }
  }

  private async store(): Promise<void> {
    for (const name of this.withdrawn) {
      await this.workshop.editAll([{ name, change: { type: 'remove' } }]);
      this.withdrawn.delete(name);
    }
    const { workshop, undeclared } = this;
    if (undeclared.size === 0) return;
    this.undeclared = new Set();
    const edits: Edit[] = [];
    for (const registration of undeclared) {
      const { name, definition, restart } = registration;
      if (workshop.registry.jobs.get(name) === registration)
        edits.push({ name, change: { type: 'declare', definition, restart } });
    }
    try {
      await workshop.editAll(edits);
    } catch (error) {
      this.undeclared = new Set([...undeclared, ...this.undeclared]);
      throw error;
    }
    for (const registration of undeclared) registration.restart = false;
    this.backend.handlersChanged();
  }
}
