import { checkFunction, checkName, checkOptions } from '../../errors/checks.js';
import { toDate } from '../../time/instant.js';
import { checkZoneName } from '../../time/zone-names.js';
import type { ISchedule } from '../interfaces.js';
import { toPolicyData } from '../json/plain-data.js';

export interface DefineScheduleOptions {
  /** What `describe` says, starting in lower case. */
  description?: string;
  /** The zone that wrappers such as `businessDays` take by default. */
  timeZone?: string;
}

/** Makes a schedule from its `nextAfter` alone: the first instant strictly after `time`, or null. It must keep no state. */
export function defineSchedule(
  nextAfter: (time: number) => number | null,
  options: DefineScheduleOptions = {},
): ISchedule {
  checkFunction('nextAfter', nextAfter);
  checkOptions('defineSchedule', options, ['description', 'timeZone']);
  const description = checkName('description', options.description ?? 'by a custom schedule');
  return Object.freeze({
    timeZone: checkZoneName(options.timeZone),
    nextAfter,
    calcNextTime: (_: number, lastTime: Date) => toDate(nextAfter(lastTime.getTime())),
    describe: () => description,
    toJSON: () => toPolicyData({}),
  });
}
