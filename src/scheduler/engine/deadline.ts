import { Alarm } from '../../time/alarm.js';
import type { Clock } from '../../time/clock.js';

/** Calls back once after a wait of any length, which keeps its pace if the clock is set back. */
export class Deadline extends Alarm {
  constructor(
    clock: Clock,
    wait: number,
    private readonly onReached: () => void,
  ) {
    super({ clock, unref: false });
    this.arm(clock.now() + wait);
  }

  protected ring(): void {
    this.onReached();
  }

  protected clockSetBack(step: number, due: number): void {
    this.arm(due - step);
  }
}
