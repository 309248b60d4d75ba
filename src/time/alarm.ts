import { node } from '../runtime/node.js';
import { afterThisTurn, type Clock, isRealTime, STILL_WAITING, systemClock } from './clock.js';
import { MINUTE } from './units.js';

// Timers stand still while a machine sleeps and know nothing of the wall clock, so none is trusted for longer.
const LONGEST_WAIT = MINUTE;
// A timer that seems earlier than this did not fire early: the clock was set back.
export const TIMER_TOLERANCE = 250;

export interface AlarmSettings {
  readonly clock: Clock;
  readonly unref: boolean;
}

export interface AlarmOwner {
  readonly settings: AlarmSettings;
  /** Whether it enters an async context of its own when it is called, so that any code may set its timer. */
  readonly hasOwnContext?: boolean;
  ring(now: number): void;
  /** The clock went back by `step` during the wait for `due`. The alarm is left unarmed. */
  clockSetBack(step: number, due: number): void;
}

/**
 * The alarms that have been armed while others were ringing, or null at other times. Setting a timer takes as long as
 * a short run, so theirs are set when the rest have rung.
 */
let postponed: Alarm[] | null = null;

/** One re-armed timer that never rings early, however long the wait. */
export class Alarm {
  private handle: unknown = null;
  /** Null while the alarm is not armed. */
  private due: number | null = null;
  /** When the timer that is set should fire. A wake long before this shows that the clock was set back. */
  private expectedWake = NaN;
  private readonly onTimer = this.wake.bind(this);

  constructor(private readonly owner: AlarmOwner) {}

  get isArmed(): boolean {
    return this.due !== null;
  }

  /** A time that the clock had reached when the timer was last set. */
  get setNoEarlierThan(): number {
    return this.handle === null ? -Infinity : this.expectedWake - LONGEST_WAIT;
  }

  arm(due: number, now: number): void {
    this.disarm();
    this.due = due;
    if (postponed !== null && this.owner.hasOwnContext && this.owner.settings.clock === systemClock)
      postponed.push(this);
    else this.setTimer(due, now);
  }

  disarm(): void {
    if (this.handle !== null) this.owner.settings.clock.clearTimeout(this.handle);
    this.due = this.handle = null;
  }

  private setTimer(due: number, now: number): void {
    const { clock, unref } = this.owner.settings;
    const delay = Math.min(Math.max(Math.ceil(due - now), 0), LONGEST_WAIT);
    this.handle = clock.setTimeout(this.onTimer, delay);
    this.expectedWake = now + delay;
    if (unref) (this.handle as { unref?: () => void } | undefined)?.unref?.();
  }

  private static readonly setPostponed = (): void => {
    const alarms = postponed ?? [];
    postponed = null;
    for (const alarm of alarms)
      if (alarm.due !== null && alarm.handle === null) alarm.setTimer(alarm.due, systemClock.now());
  };

  private wake(): typeof STILL_WAITING | undefined {
    const { due, owner } = this;
    if (due === null) return undefined;
    this.due = this.handle = null;
    // Only in Node.js: an edge runtime drops a request's timers when it ends, and the postponed would never be set.
    if (node && postponed === null && owner.hasOwnContext && isRealTime(owner.settings.clock)) {
      postponed = [];
      afterThisTurn(Alarm.setPostponed);
    }
    const now = owner.settings.clock.now();
    const step = this.expectedWake - now;
    if (step > TIMER_TOLERANCE) owner.clockSetBack(step, due);
    else if (now >= due) owner.ring(now);
    else {
      this.arm(due, now);
      return STILL_WAITING;
    }
    return undefined;
  }
}

/** Calls back once after a wait, which keeps its length if the clock is set back. */
export function countDown(settings: AlarmSettings, wait: number, ring: () => void): Alarm {
  const alarm: Alarm = new Alarm({
    settings,
    ring,
    clockSetBack: (step, due) => alarm.arm(due - step, settings.clock.now()),
  });
  const now = settings.clock.now();
  alarm.arm(now + wait, now);
  return alarm;
}
