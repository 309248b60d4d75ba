import { type Clock, STILL_WAITING } from './clock.js';
import { MINUTE } from './units.js';

// Timers stand still while a machine sleeps and know nothing of the wall clock, so none is trusted for longer.
const LONGEST_WAIT = MINUTE;
// A timer that seems earlier than this did not fire early: the clock was set back.
export const TIMER_TOLERANCE = 250;
const UNARMED = Symbol('unarmed');

export interface AlarmSettings {
  readonly clock: Clock;
  readonly unref: boolean;
}

/** One re-armed timer that never rings early. It is a base class to save an object for each task. */
export abstract class Alarm<Settings extends AlarmSettings = AlarmSettings> {
  private handle: unknown = UNARMED;
  // Never null, so that V8 updates them in place and a wait leaves no boxed numbers behind.
  private due = NaN;
  private expectedWake = NaN;
  private readonly onTimer = this.wake.bind(this);

  constructor(readonly settings: Settings) {}

  protected abstract ring(now: number): void;

  /** The clock went back by `step` during the wait for `due`. The alarm is left unarmed. */
  protected abstract clockSetBack(step: number, due: number): void;

  protected get isArmed(): boolean {
    return this.handle !== UNARMED;
  }

  arm(due: number, now = this.settings.clock.now()): void {
    this.disarm();
    const delay = Math.min(Math.max(Math.ceil(due - now), 0), LONGEST_WAIT);
    this.due = due;
    this.expectedWake = now + delay;
    this.handle = this.settings.clock.setTimeout(this.onTimer, delay);
    if (this.settings.unref) (this.handle as { unref?: () => void } | undefined)?.unref?.();
  }

  disarm(): void {
    if (this.handle === UNARMED) return;
    this.settings.clock.clearTimeout(this.handle);
    this.handle = UNARMED;
  }

  private wake(): typeof STILL_WAITING | undefined {
    this.handle = UNARMED;
    const now = this.settings.clock.now();
    const { due } = this;
    const step = this.expectedWake - now;
    if (step > TIMER_TOLERANCE) this.clockSetBack(step, due);
    else if (now >= due) this.ring(now);
    else {
      this.arm(due, now);
      return STILL_WAITING;
    }
    return undefined;
  }
}
