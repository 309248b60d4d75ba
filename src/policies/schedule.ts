import { invalid, isDate } from '../errors/checks.js';
import { toDate } from '../time/instant.js';
import type { ISchedule } from './interfaces.js';

/** The base of the built-in schedules. A subclass needs only `nextAfter`. */
export abstract class Schedule implements ISchedule {
  abstract nextAfter(time: number): number | null;

  calcNextTime(_triggerCount: number, lastTime: Date): Date | null {
    if (!isDate(lastTime)) throw invalid('lastTime', 'a Date', lastTime);
    return toDate(this.nextAfter(lastTime.getTime()));
  }
}

/** Without this, a bad argument would give null, which reads as "finished". */
export function checkTime(time: number): void {
  if (typeof time !== 'number' || Number.isNaN(time))
    throw invalid('The time for nextAfter', 'epoch milliseconds', time);
}
