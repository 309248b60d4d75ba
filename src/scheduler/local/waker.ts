import { Alarm, type AlarmSettings } from '../../time/alarm.js';
import type { Host, Seat, Update, Wake } from '../backend.js';
import type { Stored } from '../records/progress.js';
import type { Spec } from '../records/spec.js';
import type { Store } from './store.js';

const RETRY_TURN_AFTER = 500;
const YIELD_AFTER = 20;

export interface WakerSettings extends AlarmSettings {
  readonly host: Host;
  readonly store: Store;
  /** Called when a job needs no timer. */
  readonly retire: (waker: Waker, wake: Wake) => void;
}

/** One job's timer. It gives one turn at a time, which is all the exclusion that a single process needs. */
export class Waker implements Seat {
  private readonly alarm: Alarm = new Alarm(this);
  setBack = 0;
  private phase: 'waiting' | 'busy' | 'nudged' | 'halted' = 'waiting';

  constructor(
    readonly name: string,
    readonly settings: WakerSettings,
  ) {}

  arm(due: number): void {
    this.alarm.arm(due, this.settings.clock.now());
  }

  get isLost(): boolean {
    return false;
  }

  get canHandBack(): boolean {
    return false;
  }

  get queuedSince(): null {
    return null;
  }

  load(): Stored | null {
    return this.settings.store.read(this.name);
  }

  specOf(name: string): Spec | null {
    return this.settings.store.specOf(name);
  }

  save(update: Update): Promise<void> | undefined {
    return this.settings.store.save(update);
  }

  /** Gives a turn now or, if one is under way, straight after it. */
  nudge(): void {
    if (this.phase === 'waiting') {
      this.alarm.disarm();
      this.giveTurn(null);
    } else if (this.phase !== 'halted') {
      this.phase = 'nudged';
      this.settings.host.interrupt(this);
    }
  }

  halt(): void {
    this.phase = 'halted';
    this.alarm.disarm();
  }

  ring(): void {
    this.nudge();
  }

  clockSetBack(step: number): void {
    this.setBack = step;
    this.nudge();
  }

  private giveTurn(busySince: number | null): void {
    this.phase = 'busy';
    try {
      const wake = this.settings.host.takeTurn(this);
      if (wake instanceof Promise) this.awaitTurn(wake, busySince);
      else this.turnEnded(wake, busySince);
    } catch (error) {
      this.turnFailed(error);
    }
  }

  private awaitTurn(turn: Promise<Wake>, busySince: number | null): void {
    turn.then(
      (wake) => this.turnEnded(wake, busySince),
      (error: unknown) => this.turnFailed(error),
    );
  }

  private turnFailed(error: unknown): void {
    this.settings.host.reportStorage(error);
    this.turnEnded(this.settings.clock.now() + RETRY_TURN_AFTER, null);
  }

  private turnEnded(wake: Wake, busySince: number | null): void {
    if (this.phase === 'halted') return;
    const isWanted = wake === 'again' || this.phase === 'nudged';
    this.phase = 'waiting';
    this.setBack = 0;
    if (isWanted) {
      // Turns that follow each other directly must still let the event loop run.
      const now = this.settings.clock.now();
      if (now - (busySince ?? now) > YIELD_AFTER) this.arm(now);
      else this.giveTurn(busySince ?? now);
    } else if (typeof wake === 'number') this.arm(wake);
    else this.settings.retire(this, wake);
  }
}
